"""The colours of height tiles: a draped image, else the palette, else a tint by relief."""

import math
from collections.abc import Collection

import numpy as np

from ...sources.rasters.drape import Drape
from ...support.steps import Steps
from ...tree import Node
from ..runner import Runner
from .jobs import color_tile
from .sampling import Sampler

MAX_TEXELS = 4096
"""Along a side. Every graphics card takes this."""


class Colorist:
    def __init__(self, sampler: Sampler) -> None:
        self.sampler = sampler
        settings, terrain = sampler.settings, sampler.terrain
        self.drape = (
            Drape(settings.drape, terrain) if settings.drape and settings.textures else None
        )
        self.density = 1
        """Texels to a cell of the tile's own level."""
        if self.drape:
            wanted = math.ceil(1 / self.drape.pixel_size - 0.05)
            samples = min(sampler.grid.size, max(sampler.grid.cells.shape)) + 1
            self.density = max(1, min(wanted, MAX_TEXELS // samples))
            notice = (
                f"The draped image is shown at {self.density / wanted:.0%} of its resolution;"
                " a smaller tile size shows more"
            )
            if self.density < wanted and notice not in terrain.notices:
                terrain.notices.append(notice)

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
        terrain = self.sampler.terrain
        ends = terrain.defaults.setdefault("tint range", list(terrain.height_range() or (0, 0)))
        colors = (terrain.palette.colors * 255).round().astype(np.uint8)

        def arguments(key: Node) -> tuple:
            image = self._draped(key, self.density) if self.drape else None
            if image is not None and image[..., 3].min() == 255:
                return None, ends, None, image
            indices = self.sampler.materials(key, key.level)
            paint = None if indices is None else colors.take(indices[1:-1, 1:-1], 0, mode="clip")
            is_painted = paint is not None and paint[..., 3].all()
            return None if is_painted else self.sampler.samples(key, key.level), ends, paint, image

        return runner.run("Colouring", color_tile, keys, arguments)

    def _draped(self, key: Node, density: int) -> np.ndarray:
        assert self.drape
        span, (rows, columns) = self.sampler.span(key), self.sampler.shape(key)

        def places(first: int, last: int, count: int) -> np.ndarray:
            texels = (np.arange(count * density) + 0.5) / density - 0.5
            return first + texels * ((last - first) / (count - 1))

        return self.drape.window(
            places(span.x0, span.x1 - 1, columns), places(span.y0, span.y1 - 1, rows)
        )
