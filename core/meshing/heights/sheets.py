"""Few triangles for a nearly flat surface: the squares of a quadtree, with no T-junctions."""

from functools import reduce

import numpy as np


def flat_squares(
    z: np.ndarray, needed: np.ndarray, columns: np.ndarray, rows: np.ndarray, tolerance: float
) -> np.ndarray:
    """(n, 4): west, south, east and north of the largest squares that cover the needed cells.

    `z` is [row, column], NaN where no square may lie, and `needed` has a row and a column less.
    The samples lie at `columns` and `rows`, and each square keeps within `tolerance` of them.
    """
    side = 1 << (max(needed.shape) - 1).bit_length()
    more = [(0, side - count) for count in needed.shape]
    z, needed = np.pad(z, more, "edge"), np.pad(needed, more)
    rows, columns = np.pad(rows, more[0], "edge"), np.pad(columns, more[1], "edge")
    error, found = np.zeros(needed.shape, np.float32), []

    def keep(chosen: np.ndarray) -> None:
        y, x = np.nonzero(chosen)
        found.append(np.c_[columns[x], rows[y], columns[x + 1], rows[y + 1]])

    while len(needed) > 1:
        error = reduce(np.maximum, _quarters(error)) + _bulge(z, columns, rows)
        merges = error <= tolerance
        keep(needed & ~merges.repeat(2, axis=0).repeat(2, axis=1))
        needed = reduce(np.logical_or, _quarters(needed)) & merges
        z, columns, rows = z[::2, ::2], columns[::2], rows[::2]
    keep(needed)
    return np.concatenate(found)


def _quarters(cells: np.ndarray) -> list[np.ndarray]:
    return [cells[y::2, x::2] for y in (0, 1) for x in (0, 1)]


def _bulge(z: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each square of four cells, how far its nine samples may lie from its own triangles."""
    misses = []
    for lines, places in (z, columns), (z.T, rows):
        share = (places[1::2] - places[:-1:2]) / np.diff(places[::2]).clip(1)
        first, middle, last = lines[:, :-1:2], lines[:, 1::2], lines[:, 2::2]
        off = abs(first - middle + (last - first) * share.astype(np.float32))
        misses.append(np.maximum(np.maximum(off[:-1:2], off[1::2]), off[2::2]))
    twist = np.diff(np.diff(z[::2, ::2], axis=0), axis=1)
    return misses[0] + misses[1].T + abs(twist) / 4


def triangulated(squares: np.ndarray, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points (n, 2) and triangles (m, 3) that fill squares with whole corners.

    A square with further points on its sides, be they `extra` (k, 2) or its neighbours' corners,
    becomes a fan about its middle.
    """
    corners = squares[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
    points = np.concatenate([corners.reshape(-1, 2), extra])
    low, size = points.min(axis=0), np.ptp(points, axis=0) + 1
    by_row, by_column = np.array([1, size[0]], np.int64), np.array([size[1], 1], np.int64)
    points = points[np.unique((points - low) @ by_row, return_index=True)[1]]
    sides = []
    for side, weights in enumerate((by_row, by_column) * 2):
        order = np.argsort(keys := (points - low) @ weights)
        start, stop = (
            np.searchsorted(keys[order], (corners[:, n % 4] - low) @ weights)
            for n in (side, side + 1)
        )
        sides.append((order, start, abs(stop - start), 1 if side < 2 else -1))
    is_plain = sum(counts for _, _, counts, _ in sides) == 4
    quads = np.stack([order[start[is_plain]] for order, start, _, _ in sides], axis=1)
    triangles = [quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
    middles = corners[~is_plain].mean(axis=1)
    for order, start, counts, step in sides:
        start, counts = start[~is_plain], counts[~is_plain]
        fan = np.arange(len(counts), dtype=np.int64).repeat(counts)
        along = np.arange(len(fan), dtype=np.int64) - np.searchsorted(fan, fan)
        at = start[fan] + step * along
        triangles.append(np.c_[len(points) + fan, order[at], order[at + step]])
    used, numbers = np.unique(np.concatenate(triangles), return_inverse=True)
    return np.concatenate([points, middles])[used], numbers.reshape(-1, 3).astype(np.int32)
