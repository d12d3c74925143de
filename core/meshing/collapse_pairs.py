"""Which edges to try to collapse, where to, and which of them can be tried at the same time.

Costs are quadrics (Garland and Heckbert, "Surface simplification using quadric error metrics",
1997) of vertical distance, taken afresh from the mesh in each pass. They only rank the edges.
"""

from typing import NamedTuple

import numpy as np

P = dict(
    limit=4.0, noise=2, hand=3, turns=8, reg=0.05, passes=5, luby=2, mid=1.0, relax=0, shift=0.0
)


class Pairs(NamedTuple):
    """Vertices to merge, and the column and row to merge them at. Each is (k,)."""

    kept: np.ndarray
    dropped: np.ndarray
    x: np.ndarray
    y: np.ndarray


def scrambled(numbers: np.ndarray) -> np.ndarray:
    """uint32 that look random, and are the same everywhere."""
    bits = numbers.astype(np.uint32) * np.uint32(0x9E3779B1)
    bits ^= bits >> np.uint32(15)
    bits *= np.uint32(0x85EBCA77)
    return bits ^ (bits >> np.uint32(13))


def choose_pairs(points, corners, pinned, tolerance, salt):
    x, y, z = points
    xx, xy, yy, area = _bends(points, corners)
    u, v = corners.ravel(), corners[[1, 2, 0]].ravel()
    once = np.flatnonzero((u < v) & ~(pinned.take(u) & pinned.take(v)))
    u, v = u.take(once), v.take(once)
    dx, dy = x.take(v) - x.take(u), y.take(v) - y.take(u)
    dxx, dxy, dyy = dx * dx, 2 * dx * dy, dy * dy
    tiny = np.float32(1e-4 * tolerance**2)
    at_u = xx.take(u) * dxx + xy.take(u) * dxy + yy.take(u) * dyy
    at_v = xx.take(v) * dxx + xy.take(v) * dxy + yy.take(v) * dyy
    at_u, at_v = np.abs(at_u) + tiny * (dxx + dyy), np.abs(at_v) + tiny * (dxx + dyy)
    cost = at_u * at_v / (at_u + at_v) / (area.take(u) + area.take(v)) / np.float32(tolerance**2)
    cost *= 1 + (scrambled(once + salt * 7919) >> 24).astype(np.float32) * np.float32(
        P["noise"] / 256
    )
    likely = np.flatnonzero(cost < P["limit"])
    rank = (cost.take(likely).view(np.uint32) >> 16).astype(np.uint16)
    likely = likely.take(rank.argsort(kind="stable")[::-1])
    chosen = likely.take(_matching(u.take(likely), v.take(likely), len(x)))
    u, v, dx, dy = u.take(chosen), v.take(chosen), dx.take(chosen), dy.take(chosen)
    # Solve for the point
    reg = (xx.take(u) + yy.take(u) + xx.take(v) + yy.take(v)) * np.float32(P["reg"]) + tiny
    a, b, c = xx.take(u) + xx.take(v) + reg, xy.take(u) + xy.take(v), yy.take(u) + yy.take(v) + reg
    rx = (xx.take(v) + reg / 2) * dx + xy.take(v) * dy
    ry = (yy.take(v) + reg / 2) * dy + xy.take(v) * dx
    a, b, c, rx, ry = a / reg, b / reg, c / reg, rx / reg, ry / reg
    det = a * c - b * b
    px, py = (
        np.rint(x.take(u) + (c * rx - b * ry) / det),
        np.rint(y.take(u) + (a * ry - b * rx) / det),
    )
    swap = pinned.take(v)
    u, v = np.where(swap, v, u), np.where(swap, u, v)
    stay = pinned.take(u)
    return Pairs(u, v, np.where(stay, x.take(u), px), np.where(stay, y.take(u), py))


def _bends(points, corners):
    x, y, z = points.take(corners, axis=1)
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    area, gx, gy = ux * vy - uy * vx, uz * vy - vz * uy, vz * ux - uz * vx
    flat = corners.ravel()

    def total(values):
        return np.bincount(flat, np.tile(values, 3), points.shape[1])

    a, sx, sy = total(area) + 1e-9, total(gx), total(gy)
    xx = total(gx * gx / area) - sx * sx / a
    xy = total(gx * gy / area) - sx * sy / a
    yy = total(gy * gy / area) - sy * sy / a
    return [v.astype(np.float32) for v in (np.abs(xx), xy, np.abs(yy), a)]


def _matching(u, v, count):
    """Indices of edges that share no vertex, later edges first."""
    edges = np.arange(len(u))
    taken, wish, chosen = np.zeros(count, bool), np.empty(count, np.intp), []
    for _ in range(P["hand"]):
        wish[np.stack([u, v], axis=1).ravel()] = np.repeat(edges, 2)
        mutual = np.flatnonzero((wish.take(u) == edges) & (wish.take(v) == edges))
        chosen.append(edges.take(mutual))
        taken[u.take(mutual)] = taken[v.take(mutual)] = True
        left = np.flatnonzero(~(taken.take(u) | taken.take(v)))
        edges, u, v = edges.take(left), u.take(left), v.take(left)
    return np.sort(np.concatenate(chosen))[::-1]


def take_turns(first, second, count):
    """(count,) uint8: a turn for each item, so that no two rivals share one. first < second"""
    turn = np.full(count, P["turns"], np.uint8)
    waiting = np.ones(count, bool)
    for now in range(P["turns"]):
        free, a, b = waiting.copy(), first, second
        for _ in range(P["luby"]):
            go = free.copy()
            go[b] = False
            turn[go] = now
            free &= ~go
            waiting &= ~go
            free[b.compress(go.take(a))] = False
            left = np.flatnonzero(free.take(a) & free.take(b))
            a, b = a.take(left), b.take(left)
        left = np.flatnonzero(waiting.take(first) & waiting.take(second))
        first, second = first.take(left), second.take(left)
    return turn
