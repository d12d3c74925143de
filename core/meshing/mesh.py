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
    """(m,) uint16: the palette index of each triangle; None where there is no palette."""
