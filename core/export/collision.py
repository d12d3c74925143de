"""What a player stands on: the finest tiles without their skirts and what can be walked through."""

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
        if isinstance(tiles.terrain, VoxelTerrain) and tile.key.level == 0 and self._hides:
            return self._solid_cells(tiles.terrain, tile)
        mesh = tiles.mesh(tile)
        triangles = mesh.surface
        if mesh.materials is not None:
            # An opaque coarse cell may hold ground, whatever it looks like.
            passable = self._passable & tiles.palette.transparent
            triangles = triangles[~passable.take(mesh.materials[: len(triangles)], mode="clip")]
        return Mesh(mesh.positions, triangles, tile.error) if len(triangles) else None

    def _solid_cells(self, terrain: VoxelTerrain, tile: Tile) -> Mesh | None:
        """Meshed anew: a flower hides the face under it, which would be a hole without it."""
        grid = self.writing.grid
        square = grid.square(tile.key).grown(1)
        solid = np.ones(1 << 16, np.uint16)
        solid[: len(self._passable)] = ~self._passable
        cells = terrain.runs(square).mapped(solid)
        if not len(cells.cropped(1, 1, grid.size + 1, grid.size + 1).keys):
            return None
        none = np.zeros((2, 0), np.int64)
        window = Window(grid.size, (square.x0, square.y0), terrain.voxel_size, 0, cells, none)
        return Mesh.from_arrays(voxel_tile(window, "draft", has_parent=False))

    @cached_property
    def _passable(self) -> np.ndarray:
        """By palette index."""
        return np.array([True, *(NO_COLLISION in m.traits for m in self.writing.tiles.palette)])

    @cached_property
    def _hides(self) -> bool:
        """Can the faces of the ground be hidden by something that does not collide?"""
        terrain = self.writing.tiles.terrain
        assert terrain
        return any(NO_COLLISION in m.traits and not m.is_transparent for m in terrain.palette)
