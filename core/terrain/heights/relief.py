"""How steep and how hollow the ground is, measured on its finest data at whatever level it is read.

Thinned heights would flatten every cliff. So a coarse sample keeps the mean and the spread of the
angles under it, as in LEAN mapping (Olano and Baker, 2010), a byte for each.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...tree import Rect
from ..base import Terrain
from ..storage import channels
from ..storage.regions import Regions
from ..storage.resampling import interpolated, tent_halved
from .slopes import slopes

HOLLOW_LEVEL = 2
"""A hollow is measured against the samples around it at this level."""
_VOID = np.uint16(0xFFFF)
_STEP = np.float32(90 / 254)
_DEEPEST = 8.0
"""Degrees: the ground rises by this on all sides of a full hollow."""

Angles = Callable[[np.ndarray, tuple[float, float]], np.ndarray]
"""0 to 90 degrees (n, m), from heights (n + 2, m + 2) and the metres between them."""


class Measure(NamedTuple):
    mean: np.ndarray
    spread: np.ndarray | float = 0.0
    """The standard deviation of the finer samples that each stands for."""


def height(terrain: Terrain, rect: Rect, level: int) -> Measure:
    """In metres. Its spread keeps a narrow beach from breaking into dots."""
    if not level:
        return Measure(terrain.window(rect))
    around = terrain.window(rect.grown(1), level)
    east, north = slopes(around, (1, 1))
    return Measure(around[1:-1, 1:-1], np.sqrt((east * east + north * north) / 6))


def steepness(terrain: Terrain, rect: Rect, level: int) -> Measure:
    """In degrees."""
    return _measured(terrain, _slope, 0, rect, level)


def hollowness(terrain: Terrain, rect: Rect, level: int) -> Measure:
    """1 in a deep gully, 0 on an even slope, and -1 on a sharp ridge."""
    if level < HOLLOW_LEVEL:
        around = rect.at_level(HOLLOW_LEVEL - level).grown(1)
        coarse = np.nan_to_num(hollowness(terrain, around, HOLLOW_LEVEL).mean)
        return Measure(refined(coarse, around, rect, HOLLOW_LEVEL - level))
    mean, spread = _measured(terrain, _hollow, HOLLOW_LEVEL, rect, level)
    return Measure(mean / 22.5 - 2, spread / 22.5)


def refined(coarse: np.ndarray, around: Rect, rect: Rect, up: int) -> np.ndarray:
    """The samples of `rect`, between those of `around`, which is this many levels coarser."""
    x, y = (
        (np.arange(rect[n], rect[n + 2], dtype=np.int64) - (around[n] << up)) / (1 << up)
        for n in (0, 1)
    )
    return interpolated(coarse, x[None], y[:, None], _mixed)


def _mixed(one: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    return one + (other - one) * share.astype(np.float32)


def _slope(heights: np.ndarray, spacing: tuple[float, float]) -> np.ndarray:
    east, north = slopes(heights, spacing)
    angles = np.arctan(np.sqrt(east * east + north * north)) * np.float32(180 / np.pi)
    return angles + 0 * heights[1:-1, 1:-1]


def _hollow(heights: np.ndarray, spacing: tuple[float, float]) -> np.ndarray:
    middle = heights[1:-1, 1:-1]
    east = np.nan_to_num((heights[1:-1, 2:] + heights[1:-1, :-2]) / 2 - middle) / spacing[0]
    north = np.nan_to_num((heights[2:, 1:-1] + heights[:-2, 1:-1]) / 2 - middle) / spacing[1]
    depth = np.degrees(np.arctan((east + north) / 2)) / _DEEPEST
    return (depth.clip(-2, 2) + 2) * 22.5 + 0 * middle


def _measured(terrain: Terrain, angles: Angles, finest: int, rect: Rect, level: int) -> Measure:
    """NaN where void."""

    def direct(rect: Rect, level: int) -> np.ndarray:
        east, north = (side * 2**level for side in terrain.cell_size)
        return angles(terrain.window(rect.grown(1), level), (east, north))

    def given(_: Regions, rect: Rect, level: int) -> np.ndarray:
        return _coded(direct(rect, level), 0)

    if level == finest:
        return Measure(direct(rect, level))
    name = f"{angles.__name__} {terrain.cell_size} {terrain.bounds}"
    settled = partial(np.zeros_like, dtype=bool)
    channel = channels.Channel("heights", given, _halved, settled, name, _VOID, finest)
    codes = channels.sample(terrain.regions, terrain.bounds, channel, rect, level)
    mean, spread = _decoded(codes)
    return Measure(np.where(codes == _VOID, np.float32(np.nan), mean), spread)


def _coded(mean: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    codes = np.rint(mean / _STEP) + np.rint(spread / _STEP) * np.float32(256)
    return np.fmin(codes, np.float32(_VOID)).astype(np.uint16)


def _decoded(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (codes & 255).astype(np.float32) * _STEP, (codes >> 8).astype(np.float32) * _STEP


def _halved(fine: np.ndarray) -> np.ndarray:
    (mean, spread), known = _decoded(fine), (fine != _VOID).astype(np.float32)
    with np.errstate(invalid="ignore"):
        share = tent_halved(known)
        square = tent_halved((mean * mean + spread * spread) * known) / share
        mean = tent_halved(mean * known) / share
    return _coded(mean, np.sqrt(np.maximum(square - mean * mean, 0)))
