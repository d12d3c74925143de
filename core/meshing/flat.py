"""A 2D tree as a flat mesh, straight from its leaves."""

import numpy as np

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..tree import QuadTree
from .mesh import Mesh


@checked
def mesh_tree(tree: QuadTree, cell_size: float = 1.0) -> Mesh:
    """Two triangles for each leaf that is not 0, in the plane z = 0, facing up.

    A leaf's value becomes the material of its triangles. Leaves share the corners they have in
    common, and where their sizes differ they meet in T-junctions.
    """
    corners, materials = [], []
    east, north = np.array([[0, 1, 1, 0], [0, 0, 1, 1]], np.int64)
    for level, x, y, values in tree.leaves():
        held = values != 0
        corners.append((y[held, None] + (north << level) << 32) + x[held, None] + (east << level))
        materials.append(values[held])
    values = np.concatenate(materials)
    with np.errstate(invalid="ignore"):
        indices = values.astype(np.uint16)
    if (indices != values).any():
        raise QuadTerraError(f"A leaf holds {values[indices != values][0]}", "0 to 65535")
    keys, vertices = np.unique(np.concatenate(corners).ravel(), return_inverse=True)
    positions = np.column_stack([keys & 0xFFFFFFFF, keys >> 32, np.zeros(len(keys))]) * cell_size
    triangles = vertices.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Mesh(
        positions.astype(np.float32), triangles.astype(np.int32), 0.0, materials=indices.repeat(2)
    )
