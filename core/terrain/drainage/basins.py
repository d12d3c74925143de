"""The passes by which hollows overflow.

They are the minimum spanning tree of the graph of basins (Cordonnier and others, 2019), found by
Borůvka's method, each of whose rounds is a few operations on arrays.
"""

import numpy as np


def roots_of(parents: np.ndarray) -> np.ndarray:
    """Where each chain of indices ends, at one that is its own parent."""
    while not np.array_equal(further := parents[parents], parents):
        parents = further
    return parents


def lowest_passes(one: np.ndarray, other: np.ndarray, height: np.ndarray, count: int) -> np.ndarray:
    """The indices of the passes that join all `count` basins to basin 0, as low as can be.

    Pass i lies between the basins `one[i]` and `other[i]`.
    """
    passes = np.arange(len(height), dtype=np.int64)
    chosen = [passes[:0]]
    while len(passes):
        best = _lowest_of_each(one, other, height, count)[1:]
        own = np.arange(count, dtype=np.int64)
        into = np.append(0, one[best] + other[best] - own[1:])
        # Two basins that overflow into each other become one lake.
        is_root = (into[into] == own) & (own <= into)
        chosen.append(passes[best[~is_root[1:]]])
        numbers = np.cumsum(is_root, dtype=np.int64) - 1
        merged, count = numbers[roots_of(np.where(is_root, own, into))], int(numbers[-1]) + 1
        one, other = merged[one], merged[other]
        apart = np.flatnonzero(one != other)
        one, other, height, passes = (a[apart] for a in (one, other, height, passes))
    return np.concatenate(chosen)


def _lowest_of_each(
    one: np.ndarray, other: np.ndarray, height: np.ndarray, count: int
) -> np.ndarray:
    """Each basin's lowest pass. Of equal ones all take the last, so that no ring can form."""
    lowest = np.full(count, np.inf, height.dtype)
    near = []
    for side in one, other:
        # `minimum.at` is slow in numpy 1.24, so a few of the passes first rule out most others.
        np.minimum.at(lowest, side[::8], height[::8])
    for side in one, other:
        near.append(low := np.flatnonzero(height <= lowest[side]))
        np.minimum.at(lowest, side[low], height[low])
    best = np.zeros((2, count), np.int64)
    for side, low, last in zip((one, other), near, best, strict=True):
        low = low[height[low] == lowest[side[low]]]
        last[side[low]] = low
    return best.max(axis=0)
