"""What follows from the terrain's own curve of triangles against error.

The curve is read off how far samples lie from halfway between their coarser neighbours: about one
triangle is needed for each that lies farther than the error. All results are round, so that an edit
seldom changes them.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from ...meshing.heights.draft import survey
from ...meshing.heights.patch import Patch
from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.regions import square_of
from ...tree import REGION_SIZE, Rect

SAMPLED_REGIONS = 4
KEPT_SHARE = 0.08
"""By default, about this share of the samples stands out enough to need a vertex."""
LIGHTEST_TILE, HEAVY_TILE = 1250, 6000
"""Triangles."""
LIGHT_DRAFT = 5000
"""A draft of so many vertices is not split: its children would be too light."""
STEP, LONGEST_STEP = 3.0, 4.5
"""The triangles of a level over those of the next. Steps grow where tiles would be heavy."""


@dataclass(eq=False)
class ErrorCurve:
    terrain: HeightTerrain
    _known: dict[int, np.ndarray] = field(default_factory=dict)

    def default_error(self) -> float:
        """A figure that keeps what stands out, and is above the source's own steps."""
        low, high = self.terrain.height_range() or (0, 0)
        offsets = self._offsets(0)
        typical = np.quantile(offsets[offsets > 0], 1 - KEPT_SHARE) if offsets.any() else 0
        error = max(np.clip(typical, (high - low) / 10_000, (high - low) / 200), 0.001)
        return max(float(f"{error:.1g}"), self.terrain.height_step)

    def tile_size(self, error: float, largest: int) -> int:
        """The smallest at which the finest tiles are worth their files, judged by some drafts."""
        vertices, cells = 0, 1
        for z in _sampled(self.terrain, _finest(self.terrain)):
            ys, xs = (np.arange(count, dtype=np.float64) for count in z.shape)
            vertices += np.count_nonzero(survey(Patch(z, xs, ys, error), REGION_SIZE))
            # Level ground goes into larger tiles.
            cells += max(np.count_nonzero(abs(np.diff(z)) > 0), z.size // 2)
        share = vertices / cells
        # The denser a draft is, the less it can be collapsed.
        triangles = max(share * (0.5 + 0.7 * share), 1e-9)
        return min(max(1 << math.ceil(math.log2(LIGHTEST_TILE / triangles) / 2), 32), largest)

    def ladder(
        self, error: float, size: int, top: int, lattice: Callable[[int], int]
    ) -> list[float]:
        """The tolerance of each level up to `top`. Each is meshed on its `lattice`."""
        errors, finest = [error], _finest(self.terrain)
        for level in range(1, top + 1):
            offsets = self._offsets(lattice(level))
            above = offsets[offsets > errors[-1]]
            if level <= finest:
                errors.append(error)
            elif len(above) < 16:
                errors.append(2 * errors[-1])
            else:
                cells = (size << level - max(lattice(level), finest)) ** 2
                weight = len(above) / len(offsets) * cells
                step = min(max(STEP, weight / HEAVY_TILE), LONGEST_STEP)
                found = max(float(np.quantile(above, 1 - 1 / step)), 1.3 * errors[-1])
                errors.append(round_error(found))
        return errors

    def _offsets(self, level: int) -> np.ndarray:
        level = max(level, _finest(self.terrain))
        if level not in self._known:
            self._known[level] = _offsets(self.terrain, level)
        return self._known[level]


def round_error(error: float) -> float:
    """To a quarter of an octave."""
    return 2 ** (round(4 * math.log2(error)) / 4) if error else 0.0


def _finest(terrain: HeightTerrain) -> int:
    return terrain.regions.levels("heights")[0]


def _sampled(terrain: HeightTerrain, level: int) -> Iterator[np.ndarray]:
    """A few regions of the best samples, each with the first row and column of the next."""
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
    windows = [
        Rect(x0, y0, x1 + 1, y1 + 1).overlap(extent) for x0, y0, x1, y1 in map(square_of, nodes)
    ]
    # The last row and column of a terrain of 2**n + 1 samples say little.
    windows = [window for window in windows if min(window.shape) > 2]
    picks = (
        (np.arange(SAMPLED_REGIONS if windows else 0, dtype=float) * 0.618 + 0.3) % 1 * len(windows)
    )
    for pick in sorted(set(picks.astype(np.int64))):
        z = terrain.window(windows[pick], level)
        if any(summary.fidelities[0] < real for summary in summaries.values()):
            z = np.where(terrain.fidelity_window(windows[pick], level) < real, np.nan, z)
        yield z


def _offsets(terrain: HeightTerrain, level: int) -> np.ndarray:
    """How far samples lie from halfway between their coarser neighbours."""
    found: list[np.ndarray] = [np.zeros(0, np.float32)]
    for z in _sampled(terrain, level):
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
