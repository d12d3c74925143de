"""Which edges to try to collapse, and where to.

Costs are quadrics (Garland and Heckbert, "Surface simplification using quadric error metrics",
1997) of vertical distance, taken afresh from the mesh in each pass. They only rank the edges:
what may be collapsed is decided by the samples.
"""

from typing import NamedTuple

import numpy as np

from .fans import gather

NEXT, PREVIOUS = [1, 2, 0], [2, 0, 1]
MAX_COST = 0.6
"""In tolerances squared. Few edges that cost more would collapse."""
ROUGH = 0.1
"""Where slopes vary by more, in tolerances per cell, squared, any edge is worth a try: much of
its cost lies between the samples, as on a wall."""
RETRY_PENALTIES = 4 ** np.minimum(np.arange(256, dtype=np.float32), 10)
"""What an edge's cost is multiplied by, for each number of times it has been tried."""
MATCHING_ROUNDS = 5
COLUMN, ROW, PINNED = 1, 2, 7
"""The bits of a vertex's lock: it keeps its column, its row, or both and its height."""


class Pairs(NamedTuple):
    """Vertices to merge, best first, and the column and row to merge them at. Each is (k,) intp."""

    kept: np.ndarray
    dropped: np.ndarray
    column: np.ndarray
    row: np.ndarray


class Attempts:
    """How often edges have been tried, by where their ends stand: one that moves starts afresh.

    It is a hash table that ignores collisions, which only put an edge back in the queue.
    """

    def __init__(self, vertices: int) -> None:
        self.counts = np.zeros(8 << vertices.bit_length(), np.uint8)

    def slots(self, x: np.ndarray, y: np.ndarray, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        labels = hashed(x.astype(np.uint32) + (y.astype(np.uint32) << np.uint32(16)))
        return (gather(labels, u) + gather(labels, v)) & np.uint32(len(self.counts) - 1)


def hashed(numbers: np.ndarray) -> np.ndarray:
    """uint32 that look random, and are the same everywhere."""
    bits = numbers.astype(np.uint32) * np.uint32(0x9E3779B1)
    bits ^= bits >> np.uint32(15)
    bits *= np.uint32(0x85EBCA77)
    return bits ^ (bits >> np.uint32(13))


def choose_pairs(
    points: np.ndarray, corners: np.ndarray, locks: np.ndarray, attempts: Attempts
) -> Pairs:
    """Cheap edges that share no vertex. Of the two ends, the more tightly locked one is kept.

    `points` is (3, n) float32: columns, rows, and heights in tolerances. `corners` is (3, m).
    """
    x, y, _ = points
    quadrics, areas = _quadrics(points, corners)
    u, v = corners.ravel(), corners[NEXT].ravel()
    once = np.flatnonzero(u < v)
    u, v = gather(u, once), gather(v, once)

    slots = attempts.slots(x, y, u, v)
    dx, dy = gather(x, v) - gather(x, u), gather(y, v) - gather(y, u)
    cost = _costs(quadrics, u, v, dx, dy)
    cost /= gather(areas, u) + gather(areas, v)
    cost *= RETRY_PENALTIES.take(attempts.counts.take(slots))
    rough = quadrics[0] + quadrics[2] > ROUGH * areas
    likely = (cost < MAX_COST) | gather(rough, u) | gather(rough, v)
    likely = np.flatnonzero(likely & _can_meet(gather(locks, u), gather(locks, v), dx, dy))
    likely = likely.take(_rough_order(cost.take(likely))[::-1])
    chosen = likely.take(_matching(u.take(likely), v.take(likely), len(x)))
    tried = attempts.counts.take(slots.take(chosen))
    attempts.counts[slots.take(chosen)] += 1

    u, v = u.take(chosen), v.take(chosen)
    kept, dropped = np.where(locks.take(v) > locks.take(u), (v, u), (u, v))
    start = gather(points[:2], kept)
    edge = gather(points[:2], dropped) - start
    way = _best_position(gather(quadrics, kept), gather(quadrics, dropped), edge)
    way = np.where(tried % 2, edge / 2, way)  # The best place has just failed.
    free = locks.take(kept) & np.array([[COLUMN], [ROW]], np.uint8) == 0
    column, row = (start + np.rint(way) * free).astype(np.intp)
    return Pairs(kept, dropped, column, row)


def _can_meet(one: np.ndarray, other: np.ndarray, dx: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """(e,) bool from the locks of edges' ends: has one end all the other's, on the same lines?"""
    shared, crossed = one & other, (dx != 0) * np.uint8(COLUMN) + (dy != 0) * np.uint8(ROW)
    return (shared == np.minimum(one, other)) & (shared & crossed == 0)


def _rough_order(costs: np.ndarray) -> np.ndarray:
    """Sort float32 of 0 or more by their upper 16 bits, which numpy does 14 times as fast."""
    return (costs.view(np.uint32) >> np.uint32(16)).astype(np.uint16).argsort(kind="stable")


def _quadrics(points: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the slopes round each vertex vary, and the (n,) doubled area that they cover.

    The first is (3, n): xx, xy and yy of their covariance, times that area. Sliding a vertex
    by (x, y) on its mean plane sweeps a squared height of xx x² + 2 xy x y + yy y².
    """
    x, y, z = gather(points, corners)
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    area, rise_x, rise_y = ux * vy - uy * vx, uz * vy - vz * uy, vz * ux - uz * vx
    at_corners = np.empty(corners.shape)

    def total(values: np.ndarray) -> np.ndarray:
        at_corners[:] = values
        return np.bincount(corners.ravel(), at_corners.ravel(), points.shape[1])

    areas, sum_x, sum_y = total(area), total(rise_x), total(rise_y)
    xx = total(rise_x * rise_x / area) - sum_x * sum_x / areas
    xy = total(rise_x * rise_y / area) - sum_x * sum_y / areas
    yy = total(rise_y * rise_y / area) - sum_y * sum_y / areas
    # On a plane only this trace is left, which puts short edges first.
    trace = 0.1
    quadrics = np.array([np.abs(xx) + trace, xy, np.abs(yy) + trace], np.float32)
    return quadrics, areas.astype(np.float32)


def _costs(
    quadrics: np.ndarray, u: np.ndarray, v: np.ndarray, dx: np.ndarray, dy: np.ndarray
) -> np.ndarray:
    """(e,) the squared height swept when the ends of edges meet at the best place between them."""
    squares = np.array([dx * dx, 2 * dx * dy, dy * dy])
    at_u, at_v = (np.abs((gather(quadrics, end) * squares).sum(axis=0)) for end in (u, v))
    both = at_u + at_v + np.float32(1e-30)
    # Meeting at a sharp end is not quite free.
    return at_u / both * at_v + np.float32(0.03) * both


def _best_position(at_start: np.ndarray, at_end: np.ndarray, edge: np.ndarray) -> np.ndarray:
    """(2, k) from the starts of (2, k) edges to where their ends' (3, k) quadrics cost least."""
    both = at_start + at_end
    scale = 1 / (both[0] + both[2])
    (xx, xy, yy), (end_xx, end_xy, end_yy) = both * scale, at_end * scale
    # A weak spring to the edge's middle settles what a straight ridge leaves open.
    spring = 0.02
    xx, yy = xx + spring, yy + spring
    pull_x = (end_xx + spring / 2) * edge[0] + end_xy * edge[1]
    pull_y = (end_yy + spring / 2) * edge[1] + end_xy * edge[0]
    determinant = np.maximum(xx * yy - xy * xy, spring)
    return np.array([yy * pull_x - xy * pull_y, xx * pull_y - xy * pull_x]) / determinant


def _matching(u: np.ndarray, v: np.ndarray, vertices: int) -> np.ndarray:
    """The indices, falling, of edges that share no vertex. Later edges have the first choice."""
    edges = np.arange(len(u), dtype=np.int32)
    taken, chosen = np.zeros(vertices, bool), np.zeros(len(u), bool)
    for _ in range(MATCHING_ROUNDS):
        # Of the values assigned to one place, the last stays.
        wish, other = np.zeros((2, vertices), np.int32)
        wish[u], other[v] = edges, edges
        np.maximum(wish, other, out=wish)
        mutual = np.flatnonzero((gather(wish, u) == edges) & (gather(wish, v) == edges))
        chosen[edges.take(mutual)] = taken[u.take(mutual)] = taken[v.take(mutual)] = True
        left = np.flatnonzero(~(gather(taken, u) | gather(taken, v)))
        edges, u, v = gather(edges, left), gather(u, left), gather(v, left)
    return np.flatnonzero(chosen)[::-1]
