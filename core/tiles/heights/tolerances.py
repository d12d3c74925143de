"""Defaults that follow from the heights. They are round, so that an edit seldom changes them."""

import math
from functools import reduce

import numpy as np

from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.regions import square_of
from ...tree import Rect

SAMPLED_REGIONS = 4
KEPT_SHARE = 0.08
"""By default, about this share of the samples stands out enough to need a vertex."""
LEAST_SHARE = 0.004
"""A lighter tile is not worth its file, so a coarse level keeps at least this share."""
LEAF_SHARE = 0.8
"""Of `max_error`: a coarse level this tight leaves room for the samples that it skips."""


def default_error(terrain: HeightTerrain) -> float:
    """A round figure that keeps what stands out, and is above the source's own steps."""
    low, high = terrain.height_range() or (0, 0)
    offsets = _offsets(terrain, _finest(terrain))
    typical = np.quantile(offsets[offsets > 0], 1 - KEPT_SHARE) if offsets.any() else 0
    error = max(np.clip(typical, (high - low) / 10_000, (high - low) / 200), 0.001)
    return max(float(f"{error:.1g}"), terrain.height_step)


def level_tolerances(terrain: HeightTerrain, max_error: float, top: int) -> list[float]:
    """For each level up to `top`, a tolerance at which its tiles weigh as much as the finest."""
    tolerances, finest = [max_error], _finest(terrain)
    offsets = _offsets(terrain, finest) if top else np.zeros(0)
    share = max(np.count_nonzero(offsets > max_error) / max(len(offsets), 1), LEAST_SHARE)
    for level in range(1, top + 1):
        offsets = _offsets(terrain, level) if level > finest else np.zeros(0)
        alike = float(np.quantile(offsets, 1 - share)) if len(offsets) else 0.0
        floor = tolerances[-1] if level > 1 else max_error * LEAF_SHARE
        tolerances.append(max(alike and 2 ** (round(4 * math.log2(alike)) / 4), floor))
    return tolerances


def tint_range(terrain: HeightTerrain) -> list[float]:
    """The lowest and the highest ground, widened by at most an eighth at each end."""
    low, high = terrain.height_range() or (0, 0)
    step = 2.0 ** (math.frexp(high - low)[1] - 4)
    return [math.floor(low / step) * step, math.ceil(high / step) * step]


def _finest(terrain: HeightTerrain) -> int:
    return terrain.regions.levels("heights")[0]


def _offsets(terrain: HeightTerrain, level: int) -> np.ndarray:
    """How far some of the best samples lie from halfway between their coarser neighbours."""
    # Generated and coarse surroundings are smooth, and would make the site look so.
    finest = _finest(terrain)
    summaries = {
        n: entry.summary for n, entry in terrain.regions.entries.items() if n.level == finest
    }
    real = min(max(summary.fidelities[1] for summary in summaries.values()), Fidelity.SURFACE)
    site = [node for node, summary in summaries.items() if summary.fidelities[1] >= real]
    extent = reduce(Rect.union, map(square_of, site)).at_level(level - finest)
    extent = extent.overlap(terrain.bounds.at_level(level))
    nodes = sorted({node.at_level(level) for node in site})
    windows = [square_of(node).overlap(extent) for node in nodes]
    # The last row and column of a terrain of 2**n + 1 samples say little.
    windows = [window for window in windows if min(window.shape) > 2]
    picks = (
        (np.arange(SAMPLED_REGIONS if windows else 0, dtype=float) * 0.618 + 0.3) % 1 * len(windows)
    )
    found = [np.zeros(0, np.float32)]
    for pick in sorted(set(picks.astype(np.int64))):
        z = terrain.window(windows[pick], level)
        if any(summary.fidelities[0] < real for summary in summaries.values()):
            z = np.where(terrain.fidelity_window(windows[pick], level) < real, np.nan, z)
        while min(z.shape) > 2:
            for middle, start, end in (
                (z[::2, 1:-1:2], z[::2, :-2:2], z[::2, 2::2]),
                (z[1:-1:2, ::2], z[:-2:2, ::2], z[2::2, ::2]),
                (z[1:-1:2, 1:-1:2], z[:-2:2, :-2:2], z[2::2, 2::2]),
            ):
                found.append(abs(middle - (start + end) / 2).ravel())
            z = z[::2, ::2]
    offsets = np.concatenate(found)
    return offsets[~np.isnan(offsets)]
