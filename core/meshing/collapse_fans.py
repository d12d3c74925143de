"""Whether a polygon can be filled by a fan of triangles round one vertex, and at what height.

A sample under a fan moves with the hub's height in proportion to its share of the hub, so it
allows an interval of heights. The fan fits if all those intervals overlap.
"""

from typing import NamedTuple

import numpy as np

from .deviation import batches, expand
from .patch import Patch

ROUNDING = np.float32(2.0**-17)
"""The share of a triangle's rise, and of the tolerance, that float32 may misjudge an error by."""


class Blades(NamedTuple):
    """The triangles (hub, a, b) of fans, counter-clockwise and in order of fan.

    Corners are (m,) float32 columns, rows and metres, measured from the sample at the hub.
    """

    fan: np.ndarray
    ax: np.ndarray
    ay: np.ndarray
    az: np.ndarray
    bx: np.ndarray
    by: np.ndarray
    bz: np.ndarray


class Leeway(NamedTuple):
    """Heights for hubs above their samples, each (k,) float32. None fits where low > high."""

    low: np.ndarray
    high: np.ndarray
    best: np.ndarray
    """By least squares; it may lie outside the interval."""


def leeway(patch: Patch, hubs: np.ndarray, blades: Blades) -> Leeway:
    """The heights that keep fans in tolerance. `hubs` are (k,) flat indices of samples.

    Samples on a fan's rim do not depend on the hub, and are not looked at.
    """
    heights = patch.heights.ravel()
    weights = None if patch.weights is None else patch.weights.ravel()
    tolerance = np.float32(min(patch.tolerance, 1e20)) * (1 - ROUNDING)
    high = np.full(len(hubs), tolerance, np.float32)
    if weights is not None:
        high /= weights.take(hubs)
    low, pull, mass = -high, np.zeros_like(high), np.ones_like(high)
    ground = heights.take(hubs)

    fan, ax, ay, az, bx, by, bz = blades
    per_area = 1 / (ax * by - ay * bx)
    # Over a blade, the hub's share is 1 + share_x × x + share_y × y, and likewise the surface.
    share_x, share_y = (ay - by) * per_area, (bx - ax) * per_area
    slope_x, slope_y = (az * by - bz * ay) * per_area, (bz * ax - az * bx) * per_area
    doubt = np.zeros_like(high)
    if len(fan):
        firsts = _firsts(fan)
        doubt[fan.take(firsts)] = np.maximum.reduceat(np.abs(az) + np.abs(bz), firsts) * ROUNDING

    blade, y, x, length = _spans(ax, ay, bx, by)
    fan = fan.take(blade)
    start = hubs.take(fan) + y.astype(np.intp) * patch.heights.shape[1] + x.astype(np.intp)
    share_x, slope_x = share_x.take(blade), slope_x.take(blade)
    share_start = 1 + share_x * x + share_y.take(blade) * y
    level_start = slope_x * x + slope_y.take(blade) * y

    for part in batches(length):
        span, step = expand(length[part])
        index = start[part].take(span) + step
        step = step.astype(np.float32)
        owner = fan[part].take(span)
        share = share_start[part].take(span) + share_x[part].take(span) * step
        gap = heights.take(index) - ground.take(owner)
        gap -= level_start[part].take(span) + slope_x[part].take(span) * step
        allowed = tolerance if weights is None else tolerance / weights.take(index)
        allowed = allowed - doubt.take(owner)
        np.maximum(share, np.float32(1e-9), out=share)

        firsts = _firsts(owner)
        fans = owner.take(firsts)
        low[fans] = np.maximum(low[fans], np.maximum.reduceat((gap - allowed) / share, firsts))
        high[fans] = np.minimum(high[fans], np.minimum.reduceat((gap + allowed) / share, firsts))
        pull[fans] += np.add.reduceat(gap * share, firsts)
        mass[fans] += np.add.reduceat(share * share, firsts)
    return Leeway(low, high, pull / mass)


def _spans(
    ax: np.ndarray, ay: np.ndarray, bx: np.ndarray, by: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The runs of samples inside blades or on their edge to a: blade, y, first x and length."""
    level = ay == 0
    bottom = np.minimum(np.minimum(ay, by), 0) + 1 - (level & (by > 0))
    top = np.maximum(np.maximum(ay, by), 0) + (level & (by < 0))
    blade, up = expand((top - bottom).astype(np.intp))
    y = bottom.take(blade) + up.astype(np.float32)
    ax, ay, bx, by = ax.take(blade), ay.take(blade), bx.take(blade), by.take(blade)

    # Each edge asks for rate × x > need. Halves keep rounding from moving a sample across it.
    first, last = np.float32(-np.inf), np.float32(np.inf)
    for rate, need in (
        (by, bx * y + 0.5),
        (-ay, -0.5 - ax * y),
        (ay - by, (ax - bx) * y - (ax * by - ay * bx) + 0.5),
    ):
        rate = rate + np.float32(1e-12)
        crossing, side = need / rate, rate * np.float32(1e30)
        first = np.maximum(first, np.minimum(crossing, side))
        last = np.minimum(last, np.maximum(crossing, side))
    first = np.ceil(first)
    length = np.floor(last) - first + 1
    kept = np.flatnonzero(length > 0)
    return blade.take(kept), y.take(kept), first.take(kept), length.take(kept).astype(np.intp)


def _firsts(owners: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    changed = np.ones(len(owners), bool)
    np.not_equal(owners[1:], owners[:-1], out=changed[1:])
    return np.flatnonzero(changed)
