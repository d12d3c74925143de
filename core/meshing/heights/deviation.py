"""How far triangles lie from the samples under them, measured at every sample.

Triangles are cut into spans, one for each row that they cross, and spans into samples. Both
steps go in batches that fit the processor's cache, so memory does not grow with the input.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .patch import GridMesh, Patch

BATCH = 1 << 16
"""About this many spans, or samples, are held at a time."""


class Spans(NamedTuple):
    """Runs of samples along rows, none empty, in order of triangle. Each field is (s,) intp."""

    triangle: np.ndarray
    row: np.ndarray
    column: np.ndarray
    """Of the run's first sample."""
    length: np.ndarray

    def samples(self) -> tuple[np.ndarray, np.ndarray]:
        """For each sample covered: its span, and how many columns along that span it lies."""
        return expand(self.length)


def expand(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Items with counts (2, 0, 3) give owners (0, 0, 2, 2, 2) and places (0, 1, 0, 1, 2)."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts).take(owner)


def triangle_spans(
    columns: np.ndarray, rows: np.ndarray, shape: tuple[int, ...]
) -> Iterator[Spans]:
    """Batches of the spans that lie inside or on triangles, clipped to a grid of `shape`.

    `columns` and `rows` are (3, m) integers: the corners, counter-clockwise, which may lie far
    outside the grid. A triangle's spans may be spread over consecutive batches. Flat and
    clockwise triangles have none.
    """
    for start in range(0, columns.shape[1], BATCH // 4):
        x = columns[:, start : start + BATCH // 4].astype(np.float64, order="C")
        y = rows[:, start : start + BATCH // 4].astype(np.float64, order="C")
        for spans in _spans(x, y, shape):
            yield spans._replace(triangle=spans.triangle + start)


def _spans(x: np.ndarray, y: np.ndarray, shape: tuple[int, ...]) -> Iterator[Spans]:
    bottom: np.ndarray = np.maximum(y.min(axis=0), 0)
    rows: np.ndarray = np.maximum(np.minimum(y.max(axis=0), shape[0] - 1) - bottom + 1, 0)
    rows *= (doubled_areas(x, y) > 0) & (x.max(axis=0) >= 0) & (x.min(axis=0) < shape[1])
    row_counts, first_rows = rows.astype(np.intp), bottom.astype(np.intp)
    sides = _sides(x, y, bottom)
    for part in _batches(row_counts):
        spans = _cut(sides[:, :, part], first_rows[part], row_counts[part], shape[1])
        for run in _batches(spans.length):
            triangle, row, column, length = (field[run] for field in spans)
            yield Spans(triangle + part.start, row, column, length)


def _cut(sides: np.ndarray, first_rows: np.ndarray, row_counts: np.ndarray, width: int) -> Spans:
    triangle, up = expand(row_counts)
    first, last = _crossings(sides.take(triangle, axis=2), up, width)
    kept = np.flatnonzero(last >= first)
    triangle, first = triangle.take(kept), first.take(kept)
    row = first_rows.take(triangle) + up.take(kept)
    return Spans(triangle, row, first, last.take(kept) - first + 1)


def triangle_errors(
    heights: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    z: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """(m,) float32: the largest |sample - plane| × weight inside or on each triangle.

    `heights` and `weights` are indexed [row, column]; NaN heights are ignored. `columns`, `rows`
    and `z` are (3, m), as for `triangle_spans`. A triangle that covers no sample gives 0.
    """
    errors = np.zeros(columns.shape[1], np.float32)
    heights = np.ascontiguousarray(heights)
    weights = None if weights is None else np.ascontiguousarray(weights)
    for spans in triangle_spans(columns, rows, heights.shape):
        measured, worst = _span_errors(spans, heights, columns, rows, z, weights)
        errors[measured] = np.fmax(errors[measured], worst)
    return errors


def _span_errors(
    spans: Spans,
    heights: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    z: np.ndarray,
    weights: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The triangles that `spans` belong to, and the largest error of each on them."""
    part = slice(spans.triangle[0], spans.triangle[-1] + 1)
    triangle = spans.triangle - part.start
    area, along, up, origin = _planes(columns[:, part], rows[:, part], z[:, part])
    along = along.take(triangle)
    at_start = origin.take(triangle) + up.take(triangle) * spans.row + along * spans.column

    starts = np.cumsum(spans.length) - spans.length
    index = (spans.row * heights.shape[1] + spans.column - starts).repeat(spans.length)
    steps, real_steps = (ramp[: len(index)] for ramp in _ramps(len(index).bit_length()))
    index += steps
    gap = area.take(triangle).repeat(spans.length)
    gap *= heights.take(index, mode="wrap")
    gap -= (at_start - along * starts).repeat(spans.length)
    rise = along.repeat(spans.length)
    rise *= real_steps
    gap -= rise
    np.abs(gap, out=gap)
    if weights is not None:
        gap *= weights.take(index)

    firsts = np.flatnonzero(np.concatenate([[True], triangle[1:] != triangle[:-1]]))
    worst = np.fmax.reduceat(gap, starts.take(firsts))
    return spans.triangle.take(firsts), worst / area.take(triangle.take(firsts))


@lru_cache(maxsize=20)
def _ramps(bits: int) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(1 << bits), np.arange(1 << bits, dtype=np.float64)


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


def doubled_areas(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])


def _planes(columns: np.ndarray, rows: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, ...]:
    """Four (m,) float64 with area × height = along × column + up × row + origin.

    Nothing is divided, so a sample that lies on a plane is off by exactly 0.
    """
    x, y, z = (corners.astype(np.float64, order="C") for corners in (columns, rows, z))
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    area, along, up = ux * vy - uy * vx, uz * vy - vz * uy, vz * ux - uz * vx
    return area, along, up, area * z[0] - along * x[0] - up * y[0]


def _sides(x: np.ndarray, y: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """(2, 4, m): column at row `bottom`, and slope, of two left edges and then two right edges.

    A side with one edge has it twice. Edges are moved outwards by less than their distance to
    the nearest sample outside, so that rounding cannot lose a sample that lies on one.
    """
    dx, dy = x[[1, 2, 0]] - x, y[[1, 2, 0]] - y
    per_row = 1 / (dy + (dy == 0))
    slope = dx * per_row
    column = x + (bottom - y) * slope + 0.5 * per_row
    edges = np.stack([*_first_and_last(dy < 0), *_first_and_last(dy > 0)])
    chosen = edges * len(bottom) + np.arange(len(bottom))
    return np.stack([column.take(chosen), slope.take(chosen)])


def _first_and_last(marked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last true row in each column of (3, m) bool."""
    return ~marked[0] * (2 - marked[1]), 2 * marked[2] + (marked[1] & ~marked[2])


def _crossings(sides: np.ndarray, up: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last column between (2, 4, s) sides, `up` rows above their bottom row."""
    at: np.ndarray = sides[1]
    at *= up.astype(np.float64)
    at += sides[0]
    first: np.ndarray = at[:2].max(axis=0, initial=0)
    last: np.ndarray = at[2:].min(axis=0, initial=width - 1)
    return np.ceil(first).astype(np.intp), np.floor(last).astype(np.intp)


def _batches(counts: np.ndarray) -> list[slice]:
    """Consecutive slices of `counts` that each add up to about BATCH, and to more than 0."""
    ends = np.cumsum(counts)
    total = ends[-1] if len(ends) else 0
    cuts = np.searchsorted(ends, np.arange(0, total, BATCH), side="right").tolist()
    return [slice(a, b) for a, b in pairwise([*cuts, len(counts)]) if a < b]
