"""What a player stands on: the finest tiles without their skirts, or what can be walked through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..materials.traits import NO_COLLISION
from ..meshing.mesh import Mesh
from ..terrain.voxels import VoxelTerrain
from ..tiles.tileset import Tile
from ..tiles.voxel_jobs import Window, voxel_tile
from .writing import Writing


@dataclass(eq=False)
class Collider:
    writing: Writing

    def mesh(self, tile: Tile) -> Mesh | None:
        """None where nothing collides."""
        tiles = self.writing.tiles
        if isinstance(tiles.terrain, VoxelTerrain) and tile.key.level == 0:
            return self._solid_cells(tiles.terrain, tile)
        mesh = tiles.mesh(tile)
        triangles = mesh.surface
        if mesh.materials is not None:
            # An opaque coarse cell may hold ground, whatever it looks like.
            passable = ~self._collides[: len(tiles.palette) + 1] & tiles.palette.transparent
            triangles = triangles[~passable.take(mesh.materials[: len(triangles)], mode="clip")]
        return Mesh(mesh.positions, triangles, tile.error) if len(triangles) else None

    def _solid_cells(self, terrain: VoxelTerrain, tile: Tile) -> Mesh | None:
        """Meshed anew: a flower hides the face under it, which would be a hole without it."""
        grid = self.writing.grid
        square = grid.square(tile.key).grown(1)
        cells = terrain.runs(square).mapped(self._collides.astype(np.uint16))
        if not len(cells.cropped(1, 1, grid.size + 1, grid.size + 1).keys):
            return None
        none = np.zeros((2, 0), np.int64)
        window = Window(grid.size, (square.x0, square.y0), terrain.voxel_size, 0, cells, none)
        return Mesh.from_arrays(voxel_tile(window, "draft", has_parent=False))

    @cached_property
    def _collides(self) -> np.ndarray:
        """By palette index."""
        table, palette = np.arange(1 << 16) > 0, self.writing.tiles.palette
        table[1 : len(palette) + 1] = [NO_COLLISION not in m.traits for m in palette]
        return table
