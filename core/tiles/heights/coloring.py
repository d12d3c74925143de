"""The colours of height tiles: a draped image, else the palette, else a tint by relief."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ...sources.rasters.drape import Drape
from ...support.steps import Steps
from ...tree import Node, Rect
from ..content import GridStandIn
from ..runner import Runner, digest
from .jobs import TileSamples, color_tile, tile_colors
from .sampling import Sampler

MAX_TEXELS = 4096
"""Along a side. Every graphics card takes this."""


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

    def blur(self, key: Node) -> float:
        """In metres, the width of a tile's texels if finer tiles would show more; else 0."""
        texel = (1 << key.level) / self.density
        if self.drape:
            sharp = texel <= self.drape.pixel_size * 1.05 or not self._draped(key, 1)[..., 3].any()
        else:
            sharp = self.sampler.is_complete(key) or len(self.materials(key)) <= 1
        return 0.0 if sharp or key.level == 0 else texel * max(self.sampler.terrain.cell_size)

    def materials(self, key: Node) -> set[int]:
        """Palette indices in a tile: all of them, or at least two."""
        found: set[int] = set()
        for block in ((key, key.level), *self.sampler.blocks(key)):
            indices = self.sampler.materials(*block)
            if indices is not None:
                present = ~np.isnan(self.sampler.samples(*block).heights[1:-1, 1:-1])
                found.update(np.flatnonzero(np.bincount(indices[1:-1, 1:-1][present])).tolist())
            if indices is None or len(found) > 1:
                break
        return found

    def bake(self, keys: Collection[Node], runner: Runner) -> Steps[dict[Node, str]]:
        ends, colors = self.tint_range, self._colors()
        looks = digest(ends, colors)

        def arguments(key: Node) -> tuple:
            image = self._draped(key, self.density) if self.drape else None
            if image is not None and image[..., 3].min() == 255:
                return None, ends, None, image
            indices = self.sampler.materials(key, key.level)
            paint = None if indices is None else colors.take(indices[1:-1, 1:-1], 0, mode="clip")
            is_painted = paint is not None and paint[..., 3].all()
            return None if is_painted else self.sampler.samples(key, key.level), ends, paint, image

        def fingerprint(key: Node) -> tuple | None:
            # An image and its sidecars have no checksum.
            mark = self.sampler.fingerprint(key, key.level, materials=True)
            return None if self.drape else (looks, mark)

        return runner.run("Colouring", color_tile, keys, arguments, fingerprint)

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
        indices = terrain.material_window(rect, level)
        paint = None if indices is None else self._colors().take(indices, 0, mode="clip")
        image = self.drape and self.drape.window(columns[1:-1], rows[1:-1])
        return GridStandIn(points, tile_colors(samples, self.tint_range, paint, image))

    def _colors(self) -> np.ndarray:
        return (self.sampler.terrain.palette.colors * 255).round().astype(np.uint8)

    def _draped(self, key: Node, density: int) -> np.ndarray:
        assert self.drape
        span, (rows, columns) = self.sampler.span(key), self.sampler.shape(key)

        def places(first: int, last: int, count: int) -> np.ndarray:
            texels = (np.arange(count * density, dtype=np.int64) + 0.5) / density - 0.5
            return first + texels * ((last - first) / (count - 1))

        return self.drape.window(
            places(span.x0, span.x1 - 1, columns), places(span.y0, span.y1 - 1, rows)
        )
