"""The nearest of many colours to each of many others, by the sum of the channels' differences.

After the filtering algorithm of Kanungo et al., "An Efficient k-Means Clustering Algorithm"
(2002): halve the queries again and again, and drop the candidates that cannot win in their box.
"""

import numpy as np
from numpy.typing import ArrayLike

# Colours are compared as integers, in which 8-bit colours are exact, so that ties are true ties.
SCALE = 255 << 14

_DIRECT_PAIRS = 1 << 15


def fixed_point(colors: ArrayLike) -> np.ndarray:
    """Int32 in units of 1 / SCALE, of colours from 0 to 1."""
    return np.rint(np.asarray(colors, np.float32).astype(np.float64) * SCALE).astype(np.int32)


def distances(candidates: np.ndarray, color: np.ndarray) -> np.ndarray:
    """(n,) from (4, n) candidates to one (4,) colour."""
    return np.abs(candidates - color[:, None]).sum(axis=0, dtype=np.int32)


def nearest(candidates: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """For each of (4, m) queries the nearest of (4, n) candidates, the first on a tie."""
    result = np.zeros(queries.shape[1], np.intp)
    pending = [
        (
            queries,
            np.arange(len(result), dtype=np.int64),
            np.arange(candidates.shape[1], dtype=np.int64),
        )
    ]
    while pending and len(result):
        group, places, alive = pending.pop()
        low, high = group.min(axis=1), group.max(axis=1)
        alive = alive[_may_win(candidates.take(alive, axis=1), low, high)]
        if len(alive) == 1 or (low == high).all():
            result[places] = alive[0]
        elif len(places) * len(alive) <= _DIRECT_PAIRS:
            total = np.zeros((len(places), len(alive)), np.int32)
            for asked, offered in zip(group, candidates.take(alive, axis=1), strict=True):
                total += np.abs(asked[:, None] - offered)
            result[places] = alive[total.argmin(axis=1)]
        else:
            axis = (high - low).argmax()
            lower = group[axis] <= (low[axis] + high[axis]) // 2
            for half in np.flatnonzero(lower), np.flatnonzero(~lower):
                pending.append((group.take(half, axis=1), places[half], alive))
    return result


def _may_win(candidates: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Which candidates are, somewhere in the box, as near as the one nearest to its middle."""
    best = distances(candidates, (low + high) // 2).argmin()
    # Along an axis the difference of two distances is monotonic, so it is least at an end.
    at_low, at_high = np.abs(candidates - low[:, None]), np.abs(candidates - high[:, None])
    behind = np.minimum(at_low - at_low[:, best, None], at_high - at_high[:, best, None])
    return behind.sum(axis=0) <= 0
