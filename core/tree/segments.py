"""Many points against a line of many segments, without trying every pair."""

import numpy as np

from .scanlines import expand

_PAIRS = 1 << 15


def nearest(line: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance to a line (n, 2), and where on it: a segment's index and a fraction."""
    x, y = np.broadcast_arrays(x, y)
    shape, x, y = x.shape, x.ravel(), y.ravel()
    distance, along = np.empty(x.size), np.empty(x.size)
    groups = [(np.arange(x.size, dtype=np.intp), np.arange(len(line) - 1, dtype=np.intp))]
    while x.size and groups:
        points, segments = groups.pop()
        px, py = x[points], y[points]
        width, height = np.ptp(px), np.ptp(py)
        # A segment matters only if, seen from one point, it is nearly as close as the closest.
        seen = np.sqrt(_projected(line, segments, px[:1], py[:1])[0][:, 0])
        segments = segments[seen <= seen.min() + 2.001 * np.hypot(width, height) + 1e-6]
        if len(points) > 1 and len(points) * len(segments) > _PAIRS:
            order = points[np.argpartition(px if width > height else py, len(points) // 2)]
            groups += [(half, segments) for half in np.split(order, [len(points) // 2])]
            continue
        squared, fraction = _projected(line, segments, px, py)
        best = squared.argmin(axis=0), np.arange(len(points), dtype=np.intp)
        distance[points], along[points] = np.sqrt(squared[best]), segments[best[0]] + fraction[best]
    return distance.reshape(shape), along.reshape(shape)


def encloses(ring: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Does a closed line cross the ray west of each point an odd number of times?"""
    x, y = np.broadcast_arrays(x, y)
    rows, row = np.unique(y, return_inverse=True)
    ends = np.searchsorted(rows, ring[:, 1])
    first, counts = np.minimum(ends[:-1], ends[1:]), abs(np.diff(ends))
    edge, step = expand(counts)
    crossed = first[edge] + step
    (ax, ay), (bx, by) = ring[edge].T, ring[edge + 1].T
    # Complex numbers sort by row, then by x. Each earlier row adds an even count.
    crossings = np.sort(crossed + 1j * (ax + (rows[crossed] - ay) * (bx - ax) / (by - ay)))
    return np.searchsorted(crossings, row.reshape(x.shape) + 1j * x) % 2 == 1


def _projected(
    line: np.ndarray, segments: np.ndarray, x: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(segments, points): the squared distance, and the fraction of the segment where it is."""
    ax, ay = line[segments].T[..., None]
    dx, dy = (line[segments + 1] - line[segments]).T[..., None]
    x, y = x - ax, y - ay
    fraction = np.clip((x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-30), 0, 1)
    return (x - fraction * dx) ** 2 + (y - fraction * dy) ** 2, fraction
