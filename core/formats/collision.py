"""What a player stands on: the finest tiles without their skirts and what can be walked through."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..materials.traits import NO_COLLISION
from ..meshing.mesh import Mesh
from ..meshing.parts import GROUND, Part
from ..meshing.voxels.faces import STEPS, Faces, cut
from ..meshing.voxels.mesher import rectangles
from ..terrain.voxels.runs import Runs, unpack
from ..terrain.voxels.terrain import VoxelTerrain
from ..tiles.tileset import Tile
from .output import Writing


@dataclass(eq=False)
class Collider:
    writing: Writing

    def solid(self, tile: Tile, part: Part) -> np.ndarray:
        """The triangles of a drawn part that collide."""
        triangles, materials = part.mesh.surface, part.mesh.vertex_materials
        if part.shading is GROUND or materials is None:
            return triangles
        passable = self._passable
        if not self._has_cells(tile):
            # An opaque coarse cell may hold ground, whatever it looks like.
            passable = passable & ~self._hiding
        return triangles.compress(~passable.take(materials.take(triangles[:, 0])), axis=0)

    def hidden(self, tile: Tile) -> Mesh | None:
        """The faces that collide and are not drawn, such as the one under a flower."""
        terrain = self.writing.tiles.terrain
        if not (isinstance(terrain, VoxelTerrain) and self._has_cells(tile) and self._hiding.any()):
            return None
        grid = self.writing.grid
        square = grid.square(tile.key).grown(1)
        points, triangles, _ = rectangles(self._hidden_faces(terrain.runs(square), grid.size))
        points = (points + np.array([square.x0, square.y0, 0])) * terrain.voxel_size
        return Mesh(points.astype(np.float32), triangles, 0.0) if len(triangles) else None

    def _hidden_faces(self, cells: Runs, size: int) -> list[Faces]:
        """`cells` has a halo of one column."""
        hiding = np.flatnonzero(self._hiding.take(cells.values))
        lows, highs = cells.keys[hiding], cells.keys[hiding + 1]
        # So that `cut` can take intervals beyond the first and the last run.
        endless = Runs(np.r_[-1, cells.keys, 1 << 62], np.pad(cells.values, 1))
        found = []
        for axis, step in enumerate(STEPS):
            for positive, shift in (False, step), (True, -step):
                x, y, _ = unpack(lows + shift)
                own = (np.minimum(x, y) > 0) & (np.maximum(x, y) <= size)
                starts, ends, values = cut(endless, lows[own] + shift, highs[own] + shift)
                faces = Faces(axis, positive, starts, ends, np.ones_like(values))
                found.append(faces.where((values > 0) & ~self._passable.take(values)))
        return found

    def _has_cells(self, tile: Tile) -> bool:
        return tile.key.level == 0 and self.writing.tiles.terrain is not None

    @cached_property
    def _passable(self) -> np.ndarray:
        """For each of the 65,536 indices."""
        marked = [NO_COLLISION in material.traits for material in self.writing.tiles.palette]
        return np.pad(np.array(marked, bool), (1, 0xFFFF - len(marked)))

    @cached_property
    def _hiding(self) -> np.ndarray:
        """The same for what does not collide and is opaque."""
        hiding = self._passable.copy()
        hiding[np.flatnonzero(self.writing.tiles.palette.transparent)] = False
        return hiding
