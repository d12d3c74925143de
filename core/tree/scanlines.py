"""The scanline rasteriser: which samples of a grid lie under triangles.

Triangles are cut into spans, one for each row that they cross. Spans come in batches that fit
the processor's cache, so memory does not grow with the input.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

BATCH = 1 << 16
"""About this many spans, or samples, are held at a time."""
EDGE_MARGIN = 2.0**-26
"""More than rounding moves an edge between whole corners, and less than it misses a sample by."""


class Spans(NamedTuple):
    """Runs of samples along rows, none empty, in order of triangle. Each field is (s,) intp."""

    triangle: np.ndarray
    row: np.ndarray
    column: np.ndarray
    """Of the run's first sample."""
    length: np.ndarray

    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The triangle, the row and the column of each sample covered."""
        span, step = expand(self.length)
        return self.triangle.take(span), self.row.take(span), self.column.take(span) + step


def expand(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Items with counts (2, 0, 3) give owners (0, 0, 2, 2, 2) and places (0, 1, 0, 1, 2)."""
    owner = np.arange(len(counts), dtype=np.intp).repeat(counts)
    starts = np.cumsum(counts, dtype=np.intp) - counts
    return owner, np.arange(len(owner), dtype=np.intp) - starts.take(owner)


def doubled_areas(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(m,) from (3, m) corners; negative where they run clockwise."""
    return (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])


def triangle_spans(
    columns: np.ndarray, rows: np.ndarray, shape: tuple[int, ...], closed: bool = True
) -> Iterator[Spans]:
    """Batches of the spans under triangles with these (3, m) corners, within a grid of `shape`.

    A `closed` triangle covers the samples on its edges. Otherwise a sample on an edge belongs to
    just one of the triangles that meet there.
    A triangle without area has no spans, and those of a large one spread over several batches.
    """
    for start in range(0, columns.shape[1], BATCH // 4):
        x = columns[:, start : start + BATCH // 4].astype(np.float64, order="C")
        y = rows[:, start : start + BATCH // 4].astype(np.float64, order="C")
        shown = (doubled_areas(x, y) != 0) & (x.max(axis=0) >= 0) & (x.min(axis=0) < shape[1])
        _sort_northwards(x, y)
        bottom, top = np.ceil([y[0], y[2] + closed * EDGE_MARGIN]).clip(0, shape[0]).astype(np.intp)
        row_counts, edges = (top - bottom) * shown, _edges(x, y)
        for part in _batches(row_counts):
            triangle, up = expand(row_counts[part])
            triangle += part.start
            row = bottom.take(triangle) + up
            first, stop = _crossings(edges, triangle, row, shape[1], closed)
            kept = np.flatnonzero(stop > first)
            spans = Spans(*(v.take(kept) for v in (triangle + start, row, first, stop - first)))
            for run in _batches(spans.length):
                yield Spans(*(field[run] for field in spans))


def _sort_northwards(x: np.ndarray, y: np.ndarray) -> None:
    """So that two triangles work out the edge that they share with the same arithmetic."""
    for a, b in (0, 1), (1, 2), (0, 1):
        swap = y[a] > y[b]
        x[a], x[b] = np.where(swap, x[b], x[a]), np.where(swap, x[a], x[b])
        y[a], y[b] = np.minimum(y[a], y[b]), np.maximum(y[a], y[b])


def _edges(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(3, 3, m): start x, start y and columns per row of the long, lower and upper edges."""
    start, end = [0, 0, 1], [2, 1, 2]
    rise = y[end] - y[start]
    return np.stack([x[start], y[start], (x[end] - x[start]) / (rise + (rise == 0))])


def _crossings(
    edges: np.ndarray, triangle: np.ndarray, row: np.ndarray, width: int, closed: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The first column of triangles in these rows, and the column past their last."""
    y = row.astype(np.float64)
    short = triangle + edges.shape[2] * ((y >= edges[1, 2].take(triangle)) + np.intp(1))
    x0, y0, slope = edges.reshape(3, -1)
    one, other = (x0.take(e) + (y - y0.take(e)) * slope.take(e) for e in (triangle, short))
    first, stop = np.minimum(one, other), np.maximum(one, other)
    if closed:
        first -= EDGE_MARGIN
        stop += EDGE_MARGIN
    first, stop = (np.ceil(ends).clip(0, width).astype(np.intp) for ends in (first, stop))
    return first, stop


def _batches(counts: np.ndarray) -> list[slice]:
    """Consecutive slices of `counts` that each add up to about BATCH, and to more than 0."""
    ends = np.cumsum(counts, dtype=np.int64)
    marks = np.arange(0, ends[-1] if len(ends) else 0, BATCH, dtype=np.int64)
    cuts = np.searchsorted(ends, marks, side="right").tolist()
    return [slice(a, b) for a, b in pairwise([*cuts, len(counts)]) if a < b]
