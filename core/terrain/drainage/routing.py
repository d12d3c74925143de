"""The way that water takes from each sample to an outlet.

Each sample drains to the steepest of its eight neighbours, and each hollow over its lowest pass.
That makes a tree, which is walked a whole generation at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from .basins import lowest_passes, roots_of

# Rows and columns. The opposite of direction k is 7 - k.
DIRECTIONS = np.array(
    [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)], np.int64
)
_NOWHERE = 8
_BITS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 0], np.uint8)
_ONWARD = ~_BITS[7::-1]
_BAND = 1 << 15


class Drainage:
    """Its arrays are flat, with the outlets first and each sample after the one it drains to.

    `ordered` and `gridded` convert from and to [row, column].
    """

    def __init__(
        self,
        heights: np.ndarray,
        cell_size: tuple[float, float] = (1.0, 1.0),
        outlets: np.ndarray | None = None,
        bias: Sequence[np.ndarray] | None = None,
    ) -> None:
        """Water leaves at the edges, at NaN and where `outlets` is true.

        `bias` has a flat array for each of the `DIRECTIONS`, by which its slopes are multiplied.
        """
        self.shape = heights.shape
        is_outlet = np.isnan(heights)
        if is_outlet.any():
            heights = np.where(is_outlet, np.finfo(heights.dtype).min / 1e9, heights)
        if outlets is not None:
            is_outlet |= outlets
        is_outlet[[0, -1]] = is_outlet[:, [0, -1]] = True
        flat, is_outlet = heights.ravel(), is_outlet.ravel()
        offsets = DIRECTIONS @ (self.shape[1], 1)
        lengths = np.hypot(*(DIRECTIONS * cell_size[::-1]).T)
        ways = _steepest(flat, offsets, lengths, bias)
        ways[is_outlet] = _NOWHERE
        links = _links(ways, offsets)
        _link_hollows(links, flat, ways, offsets, is_outlet)
        generations, branches = _walked(links, offsets, np.flatnonzero(is_outlet))

        self.order = np.concatenate(generations)
        """The flat index of each sample."""
        ends = np.cumsum([0, *map(len, generations)], dtype=np.int64).tolist()
        self._spans = [slice(*pair) for pair in pairwise(ends)]
        forks = np.concatenate(branches)
        self._below = forks >> 3
        """Counted within the generation before."""
        self.lengths = lengths.astype(heights.dtype)[forks & 7]
        """Metres to the sample that it drains to."""

    def ordered(self, grid: np.ndarray) -> np.ndarray:
        return grid.ravel()[self.order]

    def gridded(self, values: np.ndarray) -> np.ndarray:
        grid = np.empty(len(values), values.dtype)
        grid[self.order] = values
        return grid.reshape(self.shape)

    def upstream(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Each generation, the one that it drains to, and to which of that one's samples."""
        return ((here, lower, self._below[here]) for lower, here in pairwise(self._spans))

    def downstream(self) -> Iterator[tuple[slice, slice, np.ndarray]]:
        return reversed(list(self.upstream()))

    def receivers(self) -> np.ndarray:
        """The place of the sample that each drains to. An outlet drains to itself."""
        starts = [0, *(span.start for span in self._spans[:-1])]
        return self._below + np.repeat(starts, [span.stop - span.start for span in self._spans])

    def accumulated(self, given: np.ndarray) -> np.ndarray:
        """What each sample is given, with all that is given upstream of it."""
        total = given.astype(np.float64)
        for here, lower, below in self.downstream():
            total[lower] += np.bincount(below, total[here], lower.stop - lower.start)
        return total

    def filled(self, heights: np.ndarray) -> np.ndarray:
        """Each raised to the highest on its way out."""
        level = heights.copy()
        for here, lower, below in self.upstream():
            np.fmax(level[here], level[lower][below], out=level[here])
        return level


def _steepest(
    heights: np.ndarray, offsets: np.ndarray, lengths: np.ndarray, bias: Sequence[np.ndarray] | None
) -> np.ndarray:
    """Each sample's direction. It is worked out in bands, which fit the processor's cache."""
    ways = np.full(len(heights), _NOWHERE, np.uint8)
    last = len(heights) - offsets[-1]
    for start in range(offsets[-1], last, _BAND):
        band = slice(start, stop := min(start + _BAND, last))
        steepest, best = np.zeros(stop - start, heights.dtype), np.zeros(stop - start, np.uint8)
        for way, offset in enumerate(offsets):
            slope = heights[band] - heights[start + offset : stop + offset]
            slope *= float(1 / lengths[way])
            if bias is not None:
                slope *= bias[way][band]
            np.maximum(best, (slope > steepest).view(np.uint8) * np.uint8(way + 1), out=best)
            np.maximum(steepest, slope, out=steepest)
        ways[band] = np.minimum(best - np.uint8(1), _NOWHERE)
    return ways


def _links(ways: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each sample, a bit for each direction in which water comes or goes."""
    links = np.zeros_like(ways)
    for way, offset in enumerate(offsets):
        goes = (ways == way).view(np.uint8)
        links |= goes * _BITS[way] | np.roll(goes, offset) * _BITS[7 - way]
    return links


def _link_hollows(
    links: np.ndarray,
    heights: np.ndarray,
    ways: np.ndarray,
    offsets: np.ndarray,
    is_outlet: np.ndarray,
) -> None:
    pits = np.flatnonzero((ways == _NOWHERE) & ~is_outlet)
    if not len(pits):
        return
    numbers = np.zeros(len(ways), np.int32)
    numbers[pits] = np.arange(1, len(pits) + 1, dtype=np.int32)
    receivers = np.append(offsets, 0)[ways] + np.arange(len(ways), dtype=np.int64)
    basins = numbers.take(roots_of(receivers))
    # Pairs that wrap around a row's end are both outlets, so in one basin.
    parts = [np.flatnonzero(basins[:-offset] != basins[offset:]) for offset in offsets[4:]]
    across = np.repeat(np.arange(4, 8, dtype=np.uint8), [len(part) for part in parts])
    near = np.concatenate(parts)
    far = near + offsets[across]
    height = np.maximum(heights[near], heights[far])
    one, other = (basins[side].astype(np.int64) for side in (near, far))
    chosen = lowest_passes(one, other, height, len(pits) + 1)
    for way in range(4, 8):
        passes = chosen[across[chosen] == way]
        links[near[passes]] |= _BITS[way]
        links[far[passes]] |= _BITS[7 - way]


def _walked(
    links: np.ndarray, offsets: np.ndarray, outlets: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Generations of samples, and for each sample 8 × its parent's place + its direction.

    Links have no sense, so the walk itself turns round the water between a pit and its pass.
    """
    generations, branches = [outlets], [np.arange(len(outlets), dtype=np.int64) << 3]
    samples, onward = outlets, links[outlets]
    while len(forks := np.unpackbits(onward, bitorder="little").view(bool).nonzero()[0]):
        ways = forks & 7
        samples = samples[forks >> 3] + offsets[ways]
        onward = links[samples] & _ONWARD[ways]
        generations.append(samples)
        branches.append(forks)
    return generations, branches
