"""The samples that water reaches from one of them."""

import numpy as np

from .basins import roots_of


def joined_to(is_open: np.ndarray, row: int, column: int) -> np.ndarray:
    """Of the true samples, those that a path through eight neighbours joins to this one."""
    if not is_open[row, column]:
        return np.zeros_like(is_open)
    width = is_open.shape[1] + 2
    flat = np.pad(is_open, ((0, 0), (1, 1))).ravel()
    changes = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    starts, stops = changes[::2], changes[1::2]
    # Each run of samples in a row touches a range of the runs in the next.
    first = np.searchsorted(stops, starts + width)
    counts = np.searchsorted(starts, stops + width, "right") - first
    roots = np.arange(len(starts), dtype=np.int64)
    one = roots.repeat(counts)
    other = np.arange(len(one), dtype=np.int64)
    other += (first + counts - np.cumsum(counts, dtype=np.int64)).repeat(counts)
    while (apart := one != other).any():
        one, other = one[apart], other[apart]
        roots[np.maximum(one, other)] = np.minimum(one, other)
        roots = roots_of(roots)
        one, other = roots[one], roots[other]
    is_joined = roots == roots[np.searchsorted(stops, row * width + column + 1, "right")]
    values = np.zeros(len(changes) + 1, bool)
    values[1::2] = is_joined
    return values.repeat(np.diff(np.r_[0, changes, len(flat)])).reshape(-1, width)[:, 1:-1]
