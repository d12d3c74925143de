"""What every mesher returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    """Indexed triangles in metres: x east, y north, z up, counter-clockwise from outside."""

    positions: np.ndarray
    """(n, 3) float32"""
    triangles: np.ndarray
    """(m, 3) int32"""
    error: float
    """The measured distance from the source, in metres."""
    normals: np.ndarray | None = None
    """(n, 3) float32 of unit length; None where faces are flat."""
    materials: np.ndarray | None = None
    """(m,) uint16: the palette index of each triangle of a voxel mesh."""
    vertex_materials: np.ndarray | None = None
    """(n,) uint16: the palette index at each vertex of a height mesh that has no texture."""
    uvs: np.ndarray | None = None
    """(n, 2) float32; as in glTF, (0, 0) is the image's top left corner."""
    tangents: np.ndarray | None = None
    """(n, 4) float32, as in glTF, where there is a normal map."""
    skirt_count: int = 0
    """How many of the last triangles only close seams between depths."""

    @property
    def surface(self) -> np.ndarray:
        """The triangles that are not skirts."""
        return self.triangles[: len(self.triangles) - self.skirt_count]


NO_MESH = Mesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int32), 0.0)
