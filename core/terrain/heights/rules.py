"""Materials chosen by height, by slope and by maps of the ground."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import Rect
from ..base import Terrain
from ..generator.noise import Noise, smoothstep
from ..stack.maps import EROSION_MAPS
from .relief import Measure, height, hollowness, refined, steepness

UNLIMITED = 1e9
MAPS = (*EROSION_MAPS, "hollows", "ridges", "patches")
_WIDTH_PER_SPREAD = 4.2
"""A smooth step this many standard deviations wide is close to the normal distribution."""
_NOISE_SPREAD = 0.45
_TINY = np.float32(1e-12)
_noise = lru_cache(1)(Noise)


class Rule(NamedTuple):
    """A material for the samples within all its limits. A later rule covers an earlier one.

    It fades over the width of a blend, and has half its weight at the limit itself. Noise moves
    the limit by up to about that much either way. Both are in the unit of their limit.
    """

    material: int
    min_height: float = -UNLIMITED
    max_height: float = UNLIMITED
    min_slope: float = 0.0
    """In degrees, like `max_slope`."""
    max_slope: float = 90.0
    height_blend: float = 0.0
    height_noise: float = 0.0
    slope_blend: float = 0.0
    slope_noise: float = 0.0
    map: str = ""
    """One of `MAPS`, which run from 0 to 1."""
    min_map: float = 0.5
    map_blend: float = 0.0
    map_noise: float = 0.0
    noise_size: float = 30.0
    """The metres across a patch of the noise."""

    @property
    def is_soft(self) -> bool:
        return bool(self.height_blend or self.slope_blend or self.map_blend)

    def check(self) -> "Rule":
        if self.map not in ("", *MAPS):
            raise QuadTerraError(f"A rule has the map {self.map!r}", ", ".join(MAPS))
        for name, value in self._asdict().items():
            if name.endswith(("blend", "noise")) and not 0 <= value < math.inf:
                raise QuadTerraError(f"A rule's {name} is {value}", "0 or more")
        if not 0 < self.noise_size < math.inf:
            raise QuadTerraError(f"A rule's noise_size is {self.noise_size}", "more than 0 m")
        return self


class _Limit(NamedTuple):
    measure: str
    at: float
    side: int
    """1 if the rule holds above it, and -1 if below."""
    blend: float
    noise: float


def _limits(rule: Rule) -> list[_Limit]:
    height, slope = (rule.height_blend, rule.height_noise), (rule.slope_blend, rule.slope_noise)
    limits = [
        (rule.min_height > -UNLIMITED, _Limit("height", rule.min_height, 1, *height)),
        (rule.max_height < UNLIMITED, _Limit("height", rule.max_height, -1, *height)),
        (rule.min_slope > 0, _Limit("slope", rule.min_slope, 1, *slope)),
        (rule.max_slope < 90, _Limit("slope", rule.max_slope, -1, *slope)),
        (rule.map, _Limit(rule.map, rule.min_map, 1, rule.map_blend, rule.map_noise)),
    ]
    return [limit for is_set, limit in limits if is_set]


def apply_rules(
    rules: Sequence[Rule], terrain: Terrain, rect: Rect, level: int
) -> dict[int, np.ndarray]:
    """float32 [y, x] by palette index. They add up to 1 with that of 0, where no rule holds."""
    noise = cache(lambda size: _noise_window(size, terrain.cell_size, rect, level))

    @cache
    def measured(name: str) -> Measure:
        if name in EROSION_MAPS:
            return Measure(terrain.map_window(name, rect, level))
        if name == "ridges":
            return Measure(-measured("hollows").mean, measured("hollows").spread)
        if name == "height":
            return height(terrain, rect, level)
        return (steepness if name == "slope" else hollowness)(terrain, rect, level)

    def share(limit: _Limit, size: float) -> np.ndarray:
        if limit.measure == "patches":
            mean, spread, stray = np.full(rect.shape, 0.5, np.float32), 0.0, limit.noise + 0.5
        else:
            (mean, spread), stray = measured(limit.measure), limit.noise
        inside = (mean - np.float32(limit.at)) * np.float32(limit.side)
        if stray and (abs(inside) <= 2 * stray + limit.blend + _WIDTH_PER_SPREAD * spread).any():
            inside += noise(size) * np.float32(stray * limit.side)
        spread = spread * spread + (stray * _hidden_noise(size, terrain.cell_size, level)) ** 2
        if not limit.blend and not np.any(spread):
            return (inside >= 0).astype(np.float32)
        width = np.sqrt(spread * _WIDTH_PER_SPREAD**2 + limit.blend**2, dtype=np.float32)
        # Where nothing fades, the limit itself is inside.
        return smoothstep(np.fmax((inside + _TINY) / (width + _TINY) + 0.5, 0))

    weights: dict[int, np.ndarray] = {}
    is_void = np.isnan(measured("height").mean)
    left = (~is_void).astype(np.float32)
    for rule in reversed(rules):
        weight = left
        for limit in _limits(rule.check()):
            if weight.any():
                weight = weight * share(limit, rule.noise_size)
        if weight.any():
            weights[int(rule.material)] = weights.get(rule.material, 0) + weight
            left = left - weight
    if (bare := left + is_void).any():
        weights[0] = weights.get(0, 0) + bare
    return weights


def _shown(size: float, cell_size: tuple[float, float], level: int) -> float:
    """Noise that is finer than the samples would show as specks, so it widens the blend instead."""
    return min(max(size / (max(cell_size) * 2**level) - 1, 0), 1) if level else 1


def _hidden_noise(size: float, cell_size: tuple[float, float], level: int) -> float:
    return _NOISE_SPREAD * math.sqrt(1 - _shown(size, cell_size, level) ** 2)


def _noise_window(
    size: float, cell_size: tuple[float, float], rect: Rect, level: int
) -> np.ndarray:
    """Within -2 to 2. It is worked out a few times to a patch, at the same places for any level."""
    up = max(int(size / 4 / max(cell_size)).bit_length() - level, 0)
    around = rect.at_level(up).grown(1) if up else rect
    x, y = (
        np.arange(around[n], around[n + 2], dtype=np.float64) * (side * 2 ** (level + up) / size)
        for n, side in enumerate(cell_size)
    )
    x, y = np.broadcast_arrays(x[None], y[:, None])
    values = _noise(0).fractal(x, y, 70, 3).clip(-2, 2)
    values *= np.float32(_shown(size, cell_size, level))
    return refined(values, around, rect, up) if up else values
