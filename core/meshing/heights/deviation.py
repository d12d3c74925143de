"""How far triangles lie from the samples under them, measured at every sample."""

from functools import lru_cache

import numpy as np

from ...tree.scanlines import BATCH, Spans, triangle_spans
from .patch import GridMesh, Patch


def triangle_errors(
    heights: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    z: np.ndarray,
    weights: np.ndarray | None = None,
    spreads: np.ndarray | None = None,
) -> np.ndarray:
    """(m,) float32: the largest (|sample - plane| + spread) × weight inside or on each triangle.

    The grids are indexed [row, column]; NaN heights are ignored. `columns`, `rows` and
    `z` are (3, m) corners, counter-clockwise. A triangle that covers no sample gives 0.
    """
    errors = np.zeros(columns.shape[1], np.float32)
    heights = np.ascontiguousarray(heights)
    weights = None if weights is None else np.ascontiguousarray(weights)
    for spans in triangle_spans(columns, rows, heights.shape):
        measured, worst = _span_errors(spans, heights, columns, rows, z, weights, spreads)
        errors[measured] = np.fmax(errors[measured], worst)
    return errors


def _span_errors(
    spans: Spans,
    heights: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    z: np.ndarray,
    weights: np.ndarray | None,
    spreads: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles that `spans` belong to, and the largest error of each on them."""
    part = slice(spans.triangle[0], spans.triangle[-1] + 1)
    triangle = spans.triangle - part.start
    area, along, up, origin = _planes(columns[:, part], rows[:, part], z[:, part])
    along = along.take(triangle)
    at_start = origin.take(triangle) + up.take(triangle) * spans.row + along * spans.column

    starts = np.cumsum(spans.length, dtype=np.intp) - spans.length
    index = (spans.row * heights.shape[1] + spans.column - starts).repeat(spans.length)
    steps, real_steps = (ramp[: len(index)] for ramp in _ramps(len(index).bit_length()))
    index += steps
    areas = area.take(triangle).repeat(spans.length)
    gap = areas * heights.take(index, mode="wrap")
    gap -= (at_start - along * starts).repeat(spans.length)
    rise = along.repeat(spans.length)
    rise *= real_steps
    gap -= rise
    np.abs(gap, out=gap)
    if spreads is not None:
        gap += areas * spreads.take(index, mode="wrap")
    if weights is not None:
        gap *= weights.take(index)

    firsts = np.flatnonzero(np.concatenate([[True], triangle[1:] != triangle[:-1]]))
    worst = np.fmax.reduceat(gap, starts.take(firsts))
    return spans.triangle.take(firsts), worst / area.take(triangle.take(firsts))


@lru_cache(maxsize=20)
def _ramps(bits: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(1 << bits, dtype=np.intp), np.arange(1 << bits, dtype=np.float64)


def measured_error(patch: Patch, mesh: GridMesh, excess: float = 0.001) -> float:
    """The error of a mesh that is within the patch's tolerance, too high by at most that share.

    A mesh that uses its tolerance to the full shows that early, and the rest is not measured.
    """
    largest, start, count = 0.0, 0, 128
    while start < len(mesh.triangles):
        corners: np.ndarray = mesh.triangles[start : start + count].T
        x, y, z = mesh.columns[corners], mesh.rows[corners], mesh.z[corners]
        largest = max(largest, float(triangle_errors(patch.heights, x, y, z).max()))
        if largest * (1 + excess) >= patch.tolerance:
            return patch.tolerance
        start, count = start + count, min(4 * count, BATCH)
    # Errors come rounded to float32.
    return min(largest * (1 + 2.0**-23), patch.tolerance)


def _planes(columns: np.ndarray, rows: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, ...]:
    """Four (m,) float64 with area × height = along × column + up × row + origin.

    Nothing is divided, so a sample that lies on a plane is off by exactly 0.
    """
    x, y, z = (corners.astype(np.float64, order="C") for corners in (columns, rows, z))
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    area, along, up = ux * vy - uy * vx, uz * vy - vz * uy, vz * ux - uz * vx
    return area, along, up, area * z[0] - along * x[0] - up * y[0]
