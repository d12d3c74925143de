"""Standing water by priority flood, one sample at a time, and hills to erode."""

import heapq

import numpy as np


def flooded(heights, outlets=False):
    rows, columns = heights.shape
    done = np.isnan(heights) | outlets
    done[[0, -1]] = done[:, [0, -1]] = True
    level = np.where(np.isnan(heights), -np.inf, heights).tolist()
    queue = [(level[y][x], y, x) for y, x in np.argwhere(done).tolist()]
    heapq.heapify(queue)
    done = done.tolist()
    while queue:
        height, row, column = heapq.heappop(queue)
        for y in range(max(row - 1, 0), min(row + 2, rows)):
            for x in range(max(column - 1, 0), min(column + 2, columns)):
                if not done[y][x]:
                    done[y][x], level[y][x] = True, max(level[y][x], height)
                    heapq.heappush(queue, (level[y][x], y, x))
    return np.where(np.isnan(heights), np.nan, level)


def pooled(heights):
    """The samples under more than a millimetre of standing water."""
    return np.count_nonzero(flooded(heights) - heights > 1e-3)


def blobs(rows, columns=None):
    """Round hills up to 300 m high on a gently tilted plain, for a square of 2 km."""
    y, x = np.linspace(0, 1, rows)[:, None], np.linspace(0, 1, columns or rows)
    heights = 20 + 4 * x + 2 * y
    for east, south, radius, top in (0.36, 0.4, 0.33, 300), (0.66, 0.6, 0.28, 230):
        t = np.clip(1 - np.hypot(x - east, y - south) / radius, 0, 1)
        heights = heights + top * t * t * (3 - 2 * t)
    return heights.astype(np.float32)
