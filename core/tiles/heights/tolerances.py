"""How far a mesh may lie from each sample."""

from dataclasses import dataclass

import numpy as np

from ...terrain.storage.resampling import dilated

LEVEL_TOLERANCE = 0.004
"""Metres either way, so that level ground is flat to a centimetre."""
LEVEL_RISE = 0.0005
"""Neighbours that differ by no more metres than this are level."""


@dataclass(frozen=True, eq=False)
class Demands:
    """Where the error is to be tighter. The arrays have a halo of one sample."""

    detail: np.ndarray | None
    """uint8, as painted."""
    ratio: float
    caps: np.ndarray | None
    """The most metres that the finest tiles may be off; infinite where nothing is asked."""

    def weights(self) -> np.ndarray | None:
        """What the tolerance of every level is divided by."""
        if self.detail is None or not self.detail.any():
            return None
        return 1 + self.detail[1:-1, 1:-1] * np.float32((self.ratio - 1) / 255)

    def finest_caps(self, heights: np.ndarray, on_level: float) -> np.ndarray | None:
        """The terrain's caps, and the cap `on_level` for level ground."""
        level, caps = level_ground(heights), None if self.caps is None else self.caps[1:-1, 1:-1]
        if not level.any():
            return caps
        own = np.where(level, np.float32(on_level), np.float32(np.inf))
        return own if caps is None else np.minimum(own, caps)


def level_ground(heights: np.ndarray) -> np.ndarray:
    """(n, m) bool from (n + 2, m + 2): the samples that are level with all within two cells."""
    east, north = (abs(np.diff(heights, axis=axis)) > LEVEL_RISE for axis in (1, 0))
    uneven = np.zeros(heights.shape, bool)
    uneven[:, 1:] = east
    uneven[:, :-1] |= east
    uneven[1:] |= north
    uneven[:-1] |= north
    return ~(dilated(uneven, 1) | np.isnan(heights[1:-1, 1:-1]))


def material_borders(haloed: np.ndarray) -> np.ndarray:
    """(n, m) bool from (n + 2, m + 2): the samples beside another material."""
    here = haloed[1:-1, 1:-1]
    beside = haloed[:-2, 1:-1], haloed[2:, 1:-1], haloed[1:-1, :-2], haloed[1:-1, 2:]
    return np.any([(other != here) & (other != 0) & (here != 0) for other in beside], axis=0)


def at_samples(
    per_tile: np.ndarray, size: int, shape: tuple[int, ...], combine: np.ufunc
) -> np.ndarray:
    """Spread the values of tiles of `size` cells, with a ring of their neighbours', over samples.

    On a line between tiles the two sides are combined.
    """
    for axis, count in enumerate(shape):
        index = np.arange(count, dtype=np.intp)
        before, after = (index - 1) // size + 1, index // size + 1
        per_tile = combine(per_tile.take(before, axis), per_tile.take(after, axis))
    return per_tile


def in_tiles(values: np.ndarray, size: int, count: int, combine: np.ufunc) -> np.ndarray:
    """(count, count): each tile's samples combined, those on its sides too; 0 past the edge."""
    for _ in range(2):
        starts = np.arange(0, len(values) - 1, size, dtype=np.intp)
        last = values.take(np.minimum(starts + size, len(values) - 1), axis=0)
        inner = np.stack([combine.reduce(values[start : start + size]) for start in starts])
        values = combine(inner, last).T
    return np.pad(values, [(0, count - length) for length in values.shape])
