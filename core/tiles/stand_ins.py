"""Stand-ins for edited tiles, quick enough to follow a brush until the next build."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..meshing.heights.normals import slopes
from ..meshing.heights.textures import relief_colors
from ..meshing.mesh import Mesh
from ..meshing.voxels.faces import CLEAR, media_of
from ..sources.rasters import Drape
from ..tree import Node, Rect
from .tileset import TileSet
from .voxels.jobs import Window, voxel_tile

MAX_CELLS = 256
"""Along the side of a sketch of heights."""


@dataclass(eq=False)
class Sketcher:
    terrain: Any
    tiles: TileSet

    def square(self, key: Node) -> Rect:
        """A tile's cells of level 0."""
        ends = np.divide(self.tiles.square(key), self.terrain.cell_size * 2)
        return Rect(*ends.round().astype(int).tolist())

    def keys(self, level: int, cells: Rect) -> list[Node]:
        """The tiles of a level that have some of these cells, whether they were built or not."""
        x, y, end, _ = self.square(Node(level, 0, 0))
        shifted = Rect(cells.x0 - x, cells.y0 - y, cells.x1 - x, cells.y1 - y)
        return [Node(level, east, north) for east, north, _ in shifted.blocks(end - x)]

    def voxels(self, key: Node) -> Mesh:
        """A tile of level 0, at draft quality."""
        square, media = self.square(key).grown(1), media_of(self.terrain.palette)
        transparent = np.flatnonzero(media >= CLEAR)
        cells = self.terrain.runs(square)
        if not len(cells.cropped(1, 1, square.shape[1] - 1, square.shape[0] - 1).keys):
            return Mesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32), 0.0)
        window = Window(
            self.tiles.settings.tile_size,
            (square.x0, square.y0),
            self.terrain.voxel_size,
            0,
            cells,
            np.stack([transparent, media[transparent]]),
        )
        return Mesh.from_arrays(voxel_tile(window, "draft", False))

    def heights(self, key: Node) -> tuple[np.ndarray, np.ndarray]:
        """(rows, columns, 3) each: a tile's samples as points, NaN where void, and their sRGB."""
        rect, level = self.lattice(key)
        x0, y0, x1, y1 = self.terrain.bounds
        around = self.terrain.window(rect.grown(1), level)
        columns, rows = (np.arange(rect[n] - 1, rect[n + 2] + 1) * 2.0**level for n in (0, 1))
        dx, dy = self.terrain.cell_size
        points = np.empty((*rect.shape, 3), np.float32)
        points[..., 0] = columns[1:-1].clip(x0, x1 - 1) * dx
        points[..., 1] = rows[1:-1, None].clip(y0, y1 - 1) * dy
        points[..., 2] = around[1:-1, 1:-1]

        east, north = slopes(around, columns * dx, rows * dy, None)
        ends = self.terrain.defaults.get("tint range") or self.terrain.height_range() or (0, 0)
        colors = relief_colors(points[..., 2], east * east + north * north, *ends)
        if (indices := self.terrain.material_window(rect, level)) is not None:
            paint = self._colors.take(indices, axis=0, mode="clip")
            colors = np.where(paint[..., 3:], paint[..., :3], colors)
        if self._drape:
            image = self._drape.window(columns[1:-1], rows[1:-1])
            colors = np.where(image[..., 3:] > 127, image[..., :3], colors)
        return points, colors

    def lattice(self, key: Node) -> tuple[Rect, int]:
        """The samples that stand for a tile, and their level."""
        level = key.level + ((self.tiles.settings.tile_size - 1) // MAX_CELLS).bit_length()
        square, (*_, east, north) = self.square(key), self.terrain.bounds
        cells = square._replace(x1=min(square.x1, east - 1), y1=min(square.y1, north - 1))
        x0, y0, x1, y1 = cells.at_level(level)
        return Rect(x0, y0, max(x1, x0) + 1, max(y1, y0) + 1), level

    @cached_property
    def _colors(self) -> np.ndarray:
        return (self.terrain.palette.colors * 255).round().astype(np.uint8)

    @cached_property
    def _drape(self) -> Drape | None:
        path = self.tiles.settings.textures and self.tiles.settings.drape
        return Drape(path, self.terrain) if path and path.is_file() else None
