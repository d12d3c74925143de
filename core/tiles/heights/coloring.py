"""The colours of height tiles: a draped image, else the palette, else a tint by relief."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...sources.rasters.drape import Drape
from ...support.steps import Steps
from ...terrain.heights.terrain import HeightTerrain
from ...tree import Node, Rect
from ..content import GridStandIn
from ..runner import Runner, digest, keys_in
from .colors import color_tiles, tile_colors
from .samples import TileSamples
from .sampling import Sampler
from .splats import Paint

MAX_TEXELS = 4096
"""Along a side. Every graphics card takes this."""


def tint_range(terrain: HeightTerrain) -> list[float]:
    """The lowest and the highest ground, widened by at most an eighth at each end."""
    low, high = terrain.height_range() or (0, 0)
    step = 2.0 ** (math.frexp(high - low)[1] - 4)
    return [math.floor(low / step) * step, math.ceil(high / step) * step]


class Colorist:
    def __init__(self, sampler: Sampler, tint_range: list[float], drape: Path | None) -> None:
        self.sampler, self.tint_range = sampler, tint_range
        self.notices: list[str] = []
        self.drape = Drape(drape, sampler.terrain) if drape else None
        self.density = 1
        """Texels to a cell of the tile's own level."""
        if self.drape:
            wanted = math.ceil(1 / self.drape.pixel_size - 0.05)
            samples = min(sampler.grid.size, max(sampler.grid.cells.shape)) + 1
            self.density = max(1, min(wanted, MAX_TEXELS // samples))
            if self.density < wanted:
                self.notices.append(
                    f"The draped image is shown at {self.density / wanted:.0%} of its resolution;"
                    " a smaller tile size shows more"
                )

    def texel_level(self, key: Node, is_mixed: bool) -> int:
        """The level of the samples that a tile's textures show, if it has children.

        Materials count as an error of a texel's width. Where they mix, texels are half as wide,
        or a viewer on the ground would never leave the finest tiles.
        """
        is_finer = is_mixed and self.sampler.settings.textures and not self.drape
        return max(key.level - is_finer, self.sampler.finest(key) or 0)

    def blur(self, key: Node, level: int, is_mixed: bool) -> float:
        """In metres, the width of a tile's texels of this level if finer ones show more; else 0."""
        texel = (1 << level) / self.density
        if self.drape:
            sharp = texel <= self.drape.pixel_size * 1.05
            sharp = sharp or key.level == 0 or not self._draped(key, level, 1)[..., 3].any()
        else:
            sharp = not is_mixed or level <= (self.sampler.finest(key) or 0)
        return 0.0 if sharp else texel * max(self.sampler.terrain.cell_size)

    def bake(self, texel_levels: Mapping[Node, int], runner: Runner) -> Steps[dict[Node, str]]:
        """The store's key for the colours of each tile."""
        sampler, ends, palette = self.sampler, self.tint_range, self.sampler.terrain.palette
        looks = digest(ends, palette.colors, np.array([bool(m.textures) for m in palette]))
        batches: defaultdict[tuple[Node, int], list[Node]] = defaultdict(list)
        for key in texel_levels:
            batches[key if self.drape else sampler.block_of(key), key.level].append(key)

        def inputs(key: Node) -> tuple:
            level = texel_levels[key]
            density = max(min(self.density, MAX_TEXELS // max(sampler.shape(key, level))), 1)
            image = self._draped(key, level, density) if self.drape else None
            if image is not None and image[..., 3].min() == 255:
                return None, ends, None, image
            blend = sampler.read(key, level, sampler.terrain.material_blend)
            paint = Paint.of(None if blend is None else blend[:, 1:-1, 1:-1], palette)
            is_painted = paint and paint.covers_all
            return None if is_painted else sampler.samples(key, level), ends, paint, image

        def fingerprint(label: tuple[Node, int]) -> tuple | None:
            # An image and its sidecars have no checksum.
            tiles = str([(*key, texel_levels[key]) for key in batches[label]])
            return None if self.drape else (looks, tiles, sampler.fingerprint(label[0]))

        names = yield from runner.run(
            "Colouring",
            color_tiles,
            batches,
            lambda label: tuple(map(inputs, batches[label])),
            fingerprint,
            lambda label: len(batches[label]),
        )
        return {
            key: name
            for label, keys in batches.items()
            for key, name in zip(keys, keys_in(names[label], len(keys)), strict=True)
        }

    def stand_in(self, rect: Rect, level: int) -> GridStandIn:
        terrain = self.sampler.terrain
        columns, rows = (
            np.arange(rect[n] - 1, rect[n + 2] + 1, dtype=float) * 2**level for n in (0, 1)
        )
        heights = terrain.window(rect.grown(1), level)
        samples = TileSamples(heights, columns, rows, terrain.cell_size, max(rect.shape), 0.0)
        (x0, y0, x1, y1), (dx, dy) = terrain.cell_rect, terrain.cell_size
        points = np.empty((*rect.shape, 3), np.float32)
        points[..., 0] = columns[1:-1].clip(x0, x1) * dx
        points[..., 1] = rows[1:-1, None].clip(y0, y1) * dy
        points[..., 2] = heights[1:-1, 1:-1]
        paint = Paint.of(terrain.material_blend(rect, level), terrain.palette)
        image = self.drape and self.drape.window(columns[1:-1], rows[1:-1])
        colors = tile_colors(samples, self.tint_range, paint, image)
        return GridStandIn(points, colors, *(paint.layers(image) if paint else ((), ())))

    def _draped(self, key: Node, level: int, density: int) -> np.ndarray:
        assert self.drape
        span, (rows, columns) = self.sampler.span(key), self.sampler.shape(key, level)

        def places(first: int, last: int, count: int) -> np.ndarray:
            texels = (np.arange(count * density, dtype=np.int64) + 0.5) / density - 0.5
            return first + texels * ((last - first) / (count - 1))

        return self.drape.window(
            places(span.x0, span.x1 - 1, columns), places(span.y0, span.y1 - 1, rows)
        )
