"""The faces of voxels that collide and are not drawn, because a passable voxel hides them."""

import numpy as np

from ...meshing.mesh import Mesh
from ...meshing.voxels.faces import STEPS, Faces, cut
from ...meshing.voxels.mesher import rectangles
from ...terrain.voxels.drawn import DrawRules
from ...terrain.voxels.runs import Runs, unpack
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Rect


def hidden_faces(terrain: VoxelTerrain, square: Rect, passable: np.ndarray) -> Mesh | None:
    """`passable` has an entry for each of the 65,536 materials."""
    hides = passable.copy()
    hides[np.flatnonzero(terrain.palette.transparent)] = False
    if not hides.any():
        return None
    cells = terrain.drawn_runs(square.grown(1), DrawRules.of(terrain.palette))
    hiding = np.flatnonzero(hides.take(cells.values))
    lows, highs = cells.keys[hiding], cells.keys[hiding + 1]
    # So that `cut` can take intervals beyond the first and the last run.
    endless = Runs(np.r_[-1, cells.keys, 1 << 62], np.pad(cells.values, 1))
    found = []
    for axis, step in enumerate(STEPS):
        for positive, shift in (False, step), (True, -step):
            x, y, _ = unpack(lows + shift)
            own = (np.minimum(x, y) > 0) & (np.maximum(x, y) <= square.shape[0])
            starts, ends, values = cut(endless, lows[own] + shift, highs[own] + shift)
            faces = Faces(axis, positive, starts, ends, np.ones_like(values))
            found.append(faces.where((values > 0) & ~passable.take(values)))
    points, triangles, _ = rectangles(found)
    points = (points + np.array([square.x0 - 1, square.y0 - 1, 0])) * terrain.voxel_size
    return Mesh(points.astype(np.float32), triangles, 0.0) if len(triangles) else None
