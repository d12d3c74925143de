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
    """(rows, columns) float32: a sample may be off by tolerance / weight."""
    pinned: np.ndarray | None = None
    """(rows, columns) bool: samples that must be vertices."""
    tile_size: int | None = None
    """A power of two: no triangle crosses a column or a row that is a multiple of it."""

    @property
    def squeeze(self) -> float:
        """Scales `ys` before thinness is judged: 1, unless half a cell is itself too thin."""
        aspect = float((self.xs[1] - self.xs[0]) / (self.ys[1] - self.ys[0]))
        return 1.0 if max(aspect, 1 / aspect) <= MAX_THINNESS / 2 else aspect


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

    def with_triangles(self, triangles: np.ndarray) -> "GridMesh":
        """The mesh of other `triangles` on these vertices, less the vertices they do not use."""
        used, triangles = renumbered(triangles)
        return GridMesh(self.columns.take(used), self.rows.take(used), self.z.take(used), triangles)


def renumbered(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vertices that (m, 3) triangles use, in order, and the triangles counted in those."""
    first, last = (int(triangles.min()), int(triangles.max())) if len(triangles) else (0, 0)
    triangles = np.subtract(triangles, first, dtype=np.intp)
    used = np.zeros(last + 1 - first, bool)
    used[triangles.ravel()] = True
    numbers = np.cumsum(used, dtype=np.int32) - np.int32(1)
    return np.flatnonzero(used) + first, numbers.take(triangles)


def too_thin(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(m,) bool for corners x and y, each (3, m): is a triangle flipped, flat or a sliver?"""
    return spans_sliver(x[1] - x[0], y[1] - y[0], x[2] - x[0], y[2] - y[0], MAX_THINNESS)


def spans_sliver(
    ux: np.ndarray, uy: np.ndarray, vx: np.ndarray, vy: np.ndarray, thinness: float
) -> np.ndarray:
    """As `too_thin`, for the two edges u and v, each (m,), that leave one corner."""
    longest = np.maximum(ux * ux + uy * uy, vx * vx + vy * vy)
    np.maximum(longest, (vx - ux) ** 2 + (vy - uy) ** 2, out=longest)
    return longest > thinness * (ux * vy - uy * vx)
