"""Whether a polygon can be filled by a fan of triangles round one centre, and at what height.

A sample under a fan moves with the centre's height by its barycentric weight, so it
allows an interval of heights. The fan fits if all those intervals overlap.

This is the mesher's inner loop. Unlike `tree.scanlines`, it visits each sample once, leaves out
the fan's rim, and counts from the centre in float32.
"""

from typing import NamedTuple

import numpy as np

from ..patch import Patch

MAX_AREA = 1 << 19
"""Twice a triangle's area, in cells. Up to here float32 is exact on products of its corners."""
ROUNDING = 2.0**-17
"""The share of a triangle's rise, and of the tolerance, that float32 may misjudge an error by."""
BATCH, FEW = 1 << 15, 1 << 10
"""The most spans that are compared at once, and too few for a call of numpy's to pay."""


class FanTriangles(NamedTuple):
    """The triangles (centre, a, b) of fans: counter-clockwise, not thin, and in order of fan."""

    fan: np.ndarray
    """(m,) intp"""
    a: np.ndarray
    """(3, m) float32: columns, rows and metres from the sample at the centre."""
    b: np.ndarray


class _FanSpans(NamedTuple):
    """Samples along a row of a triangle. Each field is (s,); the steps are per column."""

    first: np.ndarray
    """Flat index in the patch."""
    length: np.ndarray
    ground: np.ndarray
    """The sample at the centre."""
    level: np.ndarray
    """The triangle's height over `ground` while the centre is not lifted."""
    level_step: np.ndarray
    share: np.ndarray
    """The centre's barycentric weight, times twice the triangle's area: a whole number above 0."""
    share_step: np.ndarray
    area: np.ndarray
    """Twice the triangle's."""
    rounding: np.ndarray
    """Metres that rounding may hide."""


def gather(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[..., indices]`, in the quickest way numpy has."""
    return values.take(indices, axis=-1, mode="wrap")


def lift_range(
    patch: Patch, centres: np.ndarray, triangles: FanTriangles
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most, each (k,), that centres can be lifted off their samples, in metres.

    `centres` are (k,) flat indices. Where the least exceeds the most, the fan does not fit.
    Samples on a fan's rim do not depend on the centre, and are not looked at.
    """
    tolerance = np.float32(min(patch.tolerance, 1e20) * (1 - ROUNDING))
    most = np.full(len(centres), tolerance, np.float32)
    if patch.weights is not None:
        most /= patch.weights.take(centres)
    least = -most

    triangle, y, starts = _rows(triangles)
    x, length = _crossings(triangles, triangle, y)
    order = _longest_first(length)
    spans = _spans(
        patch, centres, triangles, *(gather(values, order) for values in (triangle, x, y, length))
    )
    low, high = (np.full(len(y), end, np.float32) for end in (-np.inf, np.inf))
    for part in (slice(start, start + BATCH) for start in range(0, len(order), BATCH)):
        batch = _FanSpans(*(field[part] for field in spans))
        low[order[part]], high[order[part]] = _lifts(patch, tolerance, batch)

    starts = starts.take(np.searchsorted(triangles.fan, np.arange(len(centres) + 1, dtype=np.intp)))
    fans = np.flatnonzero(starts[1:] > starts[:-1])
    least[fans] = np.maximum(least[fans], np.maximum.reduceat(low, starts[fans]))
    most[fans] = np.minimum(most[fans], np.minimum.reduceat(high, starts[fans]))
    return least, most


def _rows(triangles: FanTriangles) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The triangle and the y of each row that a triangle crosses, and (m + 1,) where each starts.

    A triangle owns its inside and its edge to a, without the ends. So its lowest and highest rows
    count only if that edge runs along one.
    """
    ay, by = triangles.a[1], triangles.b[1]
    level = ay == 0
    bottom = np.minimum(np.minimum(ay, by), 0) + 1 - (level & (by > 0))
    top = np.maximum(np.maximum(ay, by), 0) + (level & (by < 0))
    counts = (top - bottom).astype(np.intp)
    starts = np.zeros(len(counts) + 1, np.intp)
    np.cumsum(counts, dtype=np.intp, out=starts[1:])
    triangle = np.arange(len(counts), dtype=np.intp).repeat(counts)
    y = np.arange(len(triangle), dtype=np.intp) - gather(
        starts[:-1] - bottom.astype(np.intp), triangle
    )
    return triangle, y.astype(np.float32), starts


def _crossings(
    triangles: FanTriangles, triangle: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first x and the number of samples, each (s,) float32, of triangles in the rows `y`."""
    (ax, ay), (bx, by) = gather(triangles.a[:2], triangle), gather(triangles.b[:2], triangle)
    # The halves keep rounding from moving a sample across an edge.
    first, last = _beyond(by, bx * y + 0.5)
    first_a, last_a = _beyond(-ay, -0.5 - ax * y)
    first_rim, last_rim = _beyond(ay - by, (ax - bx) * y - (ax * by - ay * bx) + 0.5)
    for later, earlier in ((first_a, last_a), (first_rim, last_rim)):
        np.maximum(first, later, out=first)
        np.minimum(last, earlier, out=last)
    np.ceil(first, out=first)
    return first, np.floor(last) - first + 1


def _beyond(rate: np.ndarray, need: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest x with rate × x > need. One of the two is as good as infinite."""
    rate = rate + 1e-12  # A level edge becomes a left one, far away.
    crossing, side = need / rate, rate * 1e30
    return np.minimum(crossing, side), np.maximum(crossing, side)


def _longest_first(length: np.ndarray) -> np.ndarray:
    """An order of the spans that are not empty."""
    longest = int(length.max(initial=0))
    # The smallest type, because numpy sorts it byte by byte.
    shorter = np.minimum(longest - length, longest).astype(np.min_scalar_type(longest))
    return shorter.argsort(kind="stable")[: np.count_nonzero(length > 0)]


def _spans(
    patch: Patch,
    centres: np.ndarray,
    triangles: FanTriangles,
    triangle: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    length: np.ndarray,
) -> _FanSpans:
    """The spans of `length` samples that start at (x, y) in the triangles numbered `triangle`."""
    (ax, ay, az), (bx, by, bz) = triangles.a, triangles.b
    centre = centres.take(triangles.fan)
    area = ax * by - ay * bx
    level_step = gather((az * by - bz * ay) / area, triangle)
    level = level_step * x + gather((bz * ax - az * bx) / area, triangle) * y
    share_step, area = gather(ay - by, triangle), gather(area, triangle)
    return _FanSpans(
        first=gather(centre, triangle)
        + y.astype(np.intp) * patch.heights.shape[1]
        + x.astype(np.intp),
        length=length,
        ground=gather(patch.heights.take(centre), triangle),
        level=level,
        level_step=level_step,
        share=area + share_step * x + gather(bx - ax, triangle) * y,
        share_step=share_step,
        area=area,
        rounding=gather((np.abs(az) + np.abs(bz)) * ROUNDING, triangle),
    )


def _lifts(patch: Patch, tolerance: np.float32, spans: _FanSpans) -> tuple[np.ndarray, np.ndarray]:
    """The least and most lift, each (s,), that spans allow. The longest come first.

    All take a step at a time, and drop out at their ends. The last few take many steps at once.
    """
    heights, longest, done = patch.heights.ravel(), int(spans.length[0]), 0
    counts = np.searchsorted(-spans.length, -np.arange(longest, dtype=np.float32)).tolist()
    least, most = (np.full(counts[0], end, np.float32) for end in (-np.inf, np.inf))
    room = tolerance - spans.rounding
    while done < longest:
        n = counts[done]
        width = 1 if n > FEW else min(8 * FEW // n, longest - done, done + 2)
        step, index, start = np.float32(done), spans.first[:n], done
        if width > 1:
            steps = np.arange(done, done + width, dtype=np.float32)[:, None]
            step = np.minimum(steps, spans.length[:n] - 1)
            index, start = index + step.astype(np.intp), 0
        gap = gather(heights[start:], index)
        gap -= spans.ground[:n]
        gap -= spans.level[:n]
        share = spans.share[:n]
        if done or width > 1:
            gap -= step * spans.level_step[:n]
            share = step * spans.share_step[:n] + share
        allowed = room[:n]
        if patch.weights is not None:
            allowed = tolerance / gather(patch.weights.ravel()[start:], index) - spans.rounding[:n]
        low = gap - allowed
        low /= share
        gap += allowed
        gap /= share
        np.maximum(least[:n], low.max(axis=0) if width > 1 else low, out=least[:n])
        np.minimum(most[:n], gap.min(axis=0) if width > 1 else gap, out=most[:n])
        done += width
    return least * spans.area, most * spans.area
