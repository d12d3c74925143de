"""The colours of height tiles: a draped image, else the palette, else a tint by relief."""

import math
from collections.abc import Collection

import numpy as np

from ..meshing.parts import BARE
from ..sources.rasters.drape import Drape
from ..steps import Steps
from ..tree import Node
from .height_jobs import color_image, color_relief
from .runner import Runner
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
            self.density = max(1, min(wanted, MAX_TEXELS // (max(sampler.shape(self._first)))))
            if self.density < wanted:
                terrain.notices.append(
                    f"The draped image is shown at {self.density / wanted:.0%} of its"
                    " resolution; a smaller tile size shows more"
                )

    @property
    def _first(self) -> Node:
        return self.sampler.grid.keys(0)[0]

    def blur(self, key: Node) -> float:
        """In metres, the width of a tile's texels if finer tiles would show more; else 0."""
        texel = (1 << key.level) / self.density
        if self.drape:
            sharp = texel <= self.drape.pixel_size * 1.05 or not self._draped(key, 1)[..., 3].any()
        else:
            sharp = self.sampler.finest(key) == key.level or len(self.materials(key)) <= 1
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
        if (
            self.drape
            or self.sampler.materials(self.sampler.grid.root, self.sampler.grid.root.level)
            is not None
        ):
            return runner.run("Colouring", color_image, keys, self._pixels)
        low, high = terrain.defaults.setdefault(
            "tint range", list(terrain.height_range() or (0, 0))
        )
        return runner.run(
            "Colouring", color_relief, keys, lambda k: (self.sampler.samples(k, k.level), low, high)
        )

    def _pixels(self, key: Node) -> tuple[np.ndarray, str]:
        indices = self.sampler.materials(key, key.level)
        if indices is None:
            indices = np.zeros(np.add(self.sampler.shape(key), 2), np.uint16)
        colors = (self.sampler.terrain.palette.colors[:, :3] * 255).round().astype(np.uint8)
        colors[0] = BARE
        pixels = colors.take(indices[1:-1, 1:-1], axis=0, mode="clip")
        if not self.drape:
            return pixels, "png"
        image = self._draped(key, self.density)
        if image[..., 3].min() < 255:
            under = pixels.repeat(self.density, axis=0).repeat(self.density, axis=1)
            alpha = image[..., 3:] / np.float32(255)
            return (image[..., :3] * alpha + under * (1 - alpha)).astype(np.uint8), "jpg"
        return image[..., :3], "jpg"

    def _draped(self, key: Node, density: int) -> np.ndarray:
        assert self.drape
        span, (rows, columns) = self.sampler.span(key), self.sampler.shape(key)

        def places(first: int, last: int, count: int) -> np.ndarray:
            texels = (np.arange(count * density) + 0.5) / density - 0.5
            return first + texels * ((last - first) / (count - 1))

        return self.drape.window(
            places(span.x0, span.x1 - 1, columns), places(span.y0, span.y1 - 1, rows)
        )
