"""What the height meshers take and give."""

from dataclasses import dataclass

import numpy as np

MAX_THINNESS = 8.0
"""No triangle's longest edge, squared, exceeds this many times twice its area, in plan."""


@dataclass(frozen=True, eq=False)
class Patch:
    """A grid of samples to be meshed within a tolerance.

    Meshers work in grid indices: a vertex is a (column, row) pair, and errors are interpolated
    in those. `xs` and `ys` say where columns and rows really lie, which decides only whether a
    triangle is too thin. They are evenly spaced but for the last step of a coarse patch.
    """

    heights: np.ndarray
    """(rows, columns) float32, row 0 to the south, NaN where void."""
    xs: np.ndarray
    """(columns,) float64 metres"""
    ys: np.ndarray
    """(rows,) float64 metres"""
    tolerance: float
    weights: np.ndarray | None = None
    """(rows, columns) float32, at least 1: a sample may be off by tolerance / weight."""


@dataclass(frozen=True, eq=False)
class GridMesh:
    """Counter-clockwise triangles whose vertices stand on a patch's columns and rows."""

    columns: np.ndarray
    """(n,) int32"""
    rows: np.ndarray
    """(n,) int32"""
    z: np.ndarray
    """(n,) float32 metres; on the patch's outline and round holes, the sample itself."""
    triangles: np.ndarray
    """(m, 3) int32"""


def too_thin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(m,) bool for corners x and y, each (3, m): is a triangle flipped, flat or a sliver?"""
    ux, uy, vx, vy = x[1] - x[0], y[1] - y[0], x[2] - x[0], y[2] - y[0]
    longest = np.maximum(ux * ux + uy * uy, vx * vx + vy * vy)
    np.maximum(longest, (vx - ux) ** 2 + (vy - uy) ** 2, out=longest)
    return longest > MAX_THINNESS * (ux * vy - uy * vx)
