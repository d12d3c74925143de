"""Whether a polygon can be filled by a fan of triangles round one hub, and at what height.

A sample under a fan moves with the hub's height in proportion to its share of the hub, so it
allows an interval of heights. The fan fits if all those intervals overlap.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..patch import Patch

MAX_AREA = 1 << 19
"""Twice a blade's area, in cells. Up to here float32 is exact on products of its corners."""
ROUNDING = 2.0**-17
"""The share of a blade's rise, and of the tolerance, that float32 may misjudge an error by."""
BATCH = 1 << 16
"""Samples compared at once."""


class Blades(NamedTuple):
    """The triangles (hub, a, b) of fans: counter-clockwise, not thin, and in order of fan."""

    fan: np.ndarray
    """(m,) intp"""
    a: np.ndarray
    """(3, m) float32: columns, rows and metres from the sample at the hub."""
    b: np.ndarray


class _Runs(NamedTuple):
    """Samples along a row of a blade. Each field is (s,); the steps are per column."""

    first: np.ndarray
    """Flat index in the patch."""
    length: np.ndarray
    ground: np.ndarray
    """The sample at the hub."""
    level: np.ndarray
    """The blade's height over `ground` while the hub is not lifted."""
    level_step: np.ndarray
    share: np.ndarray
    """The hub's barycentric weight, times twice the blade's area: a whole number above 0."""
    share_step: np.ndarray
    area: np.ndarray
    """Twice the blade's."""
    doubt: np.ndarray
    """Metres that rounding may hide."""


def gather(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`values[..., indices]`, in the quickest way numpy has."""
    return values.take(indices, axis=-1, mode="wrap")


def leeway(patch: Patch, hubs: np.ndarray, blades: Blades) -> tuple[np.ndarray, np.ndarray]:
    """The least and most, each (k,), that hubs can be lifted off their samples, in metres.

    `hubs` are (k,) flat indices. Where the least exceeds the most, the fan does not fit.
    Samples on a fan's rim do not depend on the hub, and are not looked at.
    """
    tolerance = np.float32(min(patch.tolerance, 1e20) * (1 - ROUNDING))
    most = np.full(len(hubs), tolerance, np.float32)
    if patch.weights is not None:
        most /= patch.weights.take(hubs)
    least = -most

    blade, y, starts = _rows(blades)
    x, length = _crossings(blades, blade, y)
    order, batches = _by_length(length)
    runs = _runs(patch, hubs, blades, *(values.take(order) for values in (blade, x, y, length)))
    low, high = (np.full(len(y), end, np.float32) for end in (-np.inf, np.inf))
    for width, part in batches:
        batch = _Runs(*(field[part] for field in runs))
        low[order[part]], high[order[part]] = _lifts(patch, tolerance, batch, width)

    starts = starts.take(np.searchsorted(blades.fan, np.arange(len(hubs) + 1)))
    fans = np.flatnonzero(starts[1:] > starts[:-1])
    least[fans] = np.maximum(least[fans], np.maximum.reduceat(low, starts[fans]))
    most[fans] = np.minimum(most[fans], np.minimum.reduceat(high, starts[fans]))
    return least, most


def _rows(blades: Blades) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The blade and the y of each row that a blade crosses, and (m + 1,) where each starts.

    A blade owns its inside and its edge to a, without the ends. So its lowest and highest rows
    count only if that edge runs along one.
    """
    ay, by = blades.a[1], blades.b[1]
    level = ay == 0
    bottom = np.minimum(np.minimum(ay, by), 0) + 1 - (level & (by > 0))
    top = np.maximum(np.maximum(ay, by), 0) + (level & (by < 0))
    counts = (top - bottom).astype(np.intp)
    starts = np.zeros(len(counts) + 1, np.intp)
    np.cumsum(counts, out=starts[1:])
    blade = np.repeat(np.arange(len(counts)), counts)
    y = np.arange(len(blade)) - gather(starts[:-1] - bottom.astype(np.intp), blade)
    return blade, y.astype(np.float32), starts


def _crossings(blades: Blades, blade: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first x and the number of samples, each (s,) float32, of blades in the rows `y`."""
    (ax, ay), (bx, by) = gather(blades.a[:2], blade), gather(blades.b[:2], blade)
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


def _by_length(length: np.ndarray) -> tuple[np.ndarray, Iterator[tuple[int, slice]]]:
    """An order of the runs that are not empty, and batches of it with their greatest length."""
    # The exponent of a float32 is its logarithm: 0 for none, then 1, 2, 3 to 4, 5 to 8 ...
    size = ((np.maximum(2 * length - 1, 0.5).view(np.int32) >> 23) - 126).astype(np.uint8)
    order = size.argsort(kind="stable")
    sizes = np.arange(int(size.max(initial=0)) + 1, dtype=np.uint8)
    ends = np.searchsorted(size, sizes, side="right", sorter=order)
    batches = (
        (1 << power, slice(start, min(start + (BATCH >> power), end)))
        for power, (begin, end) in enumerate(pairwise((ends - ends[0]).tolist()))
        for start in range(begin, end, BATCH >> power)
    )
    return order[ends[0] :], batches


def _runs(
    patch: Patch,
    hubs: np.ndarray,
    blades: Blades,
    blade: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    length: np.ndarray,
) -> _Runs:
    """The runs of `length` samples that start at (x, y) in the blades numbered `blade`."""
    (ax, ay, az), (bx, by, bz) = blades.a, blades.b
    hub = hubs.take(blades.fan)
    area = ax * by - ay * bx
    level_step = gather((az * by - bz * ay) / area, blade)
    level = level_step * x + gather((bz * ax - az * bx) / area, blade) * y
    share_step, area = gather(ay - by, blade), gather(area, blade)
    return _Runs(
        first=gather(hub, blade) + y.astype(np.intp) * patch.heights.shape[1] + x.astype(np.intp),
        length=length,
        ground=gather(patch.heights.take(hub), blade),
        level=level,
        level_step=level_step,
        share=area + share_step * x + gather(bx - ax, blade) * y,
        share_step=share_step,
        area=area,
        doubt=gather((np.abs(az) + np.abs(bz)) * ROUNDING, blade),
    )


def _lifts(
    patch: Patch, tolerance: np.float32, runs: _Runs, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most lift, each (s,), that runs of up to `width` samples allow.

    Each run is longer than half of that, so two windows of half the width cover it, one at
    either end. The arrays are (window, step, s).
    """
    skip = np.zeros((min(width, 2), 1, len(runs.first)), np.float32)
    width //= len(skip)
    skip[1:] = runs.length - width
    index = np.arange(width)[:, None] + (runs.first + skip.astype(np.intp))
    step = np.arange(width, dtype=np.float32)[:, None]

    gap = gather(patch.heights.ravel(), index)
    gap -= runs.ground
    gap -= runs.level + skip * runs.level_step
    gap -= step * runs.level_step
    share = step * runs.share_step + (runs.share + skip * runs.share_step)
    allowed = tolerance if patch.weights is None else tolerance / patch.weights.take(index)
    allowed = allowed - runs.doubt
    low = gap - allowed
    low /= share
    gap += allowed
    gap /= share
    return low.max(axis=(0, 1)) * runs.area, gap.min(axis=(0, 1)) * runs.area
