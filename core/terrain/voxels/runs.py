"""Voxels as vertical runs: a step function along one line that passes through every column.

A key packs y, x and z, so that sorted keys climb one column after another. Each column ends
empty, so a look-up or a merge never has to know where columns begin.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...support.errors import QuadTerraError
from ...tree import Rect

BITS = 21
MASK = (1 << BITS) - 1
EAST, NORTH = 1 << BITS, 1 << 2 * BITS
"""What a step to the next column adds to a key. A step up adds 1."""
Z_BIAS = 1 << BITS - 1
MAX_Z = 1_000_000
"""How far from z = 0 a voxel may lie."""
MAX_LISTED = 1 << 30
"""How many cells one answer may hold singly."""


def pack(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> np.ndarray:
    """Keys of cells; x and y count from the corner of a window, and z is signed."""
    x, y, z = (np.asarray(n, np.int64) for n in (x, y, z))
    return y * NORTH + x * EAST + (z + Z_BIAS)


def unpack(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return (keys >> BITS) & MASK, keys >> 2 * BITS, (keys & MASK) - Z_BIAS


def spans(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The ranges `start <= n < start + count`, one after another."""
    ends = np.cumsum(counts, dtype=np.int64)
    numbers = np.repeat(starts - (ends - counts), counts)
    numbers += np.arange(len(numbers), dtype=np.int64)
    return numbers


def check_listed(count: int) -> None:
    if count > MAX_LISTED:
        raise QuadTerraError(f"The answer would hold {count:,} cells", f"at most {MAX_LISTED:,}")


def firsts(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def sorted_set(*parts: np.ndarray) -> np.ndarray:
    """The distinct keys of all parts. `np.unique` hashes in numpy 2, which is slower for these."""
    keys = np.sort(np.concatenate(parts))
    return keys[firsts(keys)]


class Runs(NamedTuple):
    """From each key up to the next, the cells hold its value. Neighbouring values differ."""

    keys: np.ndarray
    """(n,) int64, ascending"""
    values: np.ndarray

    @classmethod
    def tidy(cls, keys: np.ndarray, values: np.ndarray) -> "Runs":
        """From distinct keys, of which some may change nothing."""
        changes = firsts(values)
        changes[:1] = values[:1] != 0
        kept = np.flatnonzero(changes)
        return cls(keys[kept], values[kept])

    @classmethod
    def from_cells(cls, cells: np.ndarray, origin: tuple[int, int, int] = (0, 0, 0)) -> "Runs":
        """`cells` is indexed [z, y, x]."""
        height, rows, columns = cells.shape
        padded = np.zeros((rows, columns, height + 1), np.uint16)
        padded[:, :, :-1] = cells.transpose(1, 2, 0)
        line = padded.ravel()
        changes = firsts(line)
        changes[:1] = line[:1] != 0
        places = np.flatnonzero(changes)
        floors = pack(
            np.arange(columns, dtype=np.int64), np.arange(rows, dtype=np.int64)[:, None], -Z_BIAS
        ) + pack(*origin)
        floors = floors.ravel() - np.arange(rows * columns, dtype=np.int64) * (height + 1)
        return cls(floors[places // (height + 1)] + places, line[places])

    @classmethod
    def from_intervals(cls, starts: np.ndarray, ends: np.ndarray, values: ArrayLike) -> "Runs":
        """From ascending intervals of keys that do not overlap. Empty ones are allowed."""
        keys = np.stack([starts, ends], axis=1).ravel()
        steps = np.zeros(len(keys), np.asarray(values).dtype)
        steps[::2] = values
        last = np.roll(firsts(keys), -1)
        return cls.tidy(keys[last], steps[last])

    @classmethod
    def covering(cls, starts: np.ndarray, ends: np.ndarray) -> "Runs":
        """True in the union of any intervals."""
        starts, ends = np.sort(starts, kind="stable"), np.sort(ends, kind="stable")
        opens = np.ones(len(starts), bool)
        opens[1:] = starts[1:] > ends[:-1]
        return cls.from_intervals(starts[opens], ends[np.roll(opens, -1)], True)

    @classmethod
    def joined(cls, parts: "Sequence[Runs]") -> "Runs":
        """From parts that share no column."""
        if len(parts) == 1:
            return parts[0]
        keys, values = map(np.concatenate, zip(EMPTY, *parts, strict=True))
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], values[order])

    @classmethod
    def stitched(cls, rect: Rect, side: int, block: Callable[[int, int], "Runs | None"]) -> "Runs":
        """A rectangle out of square blocks. Its keys and each block's count from their corners."""
        parts = []
        for x, y, square in rect.blocks(side):
            if runs := block(x, y):
                rows, columns = square.overlap(rect).within(square)
                own = runs.cropped(columns.start, rows.start, columns.stop, rows.stop)
                parts.append(
                    own.moved((square.x0 - rect.x0) * EAST + (square.y0 - rect.y0) * NORTH)
                )
        return cls.joined(parts)

    def to_cells(self, shape: tuple[int, ...], bottom: int = 0) -> np.ndarray:
        """An array [z, y, x] that holds all columns, from the height `bottom` up."""
        (height, rows, columns), (x, y, z) = shape, unpack(self.keys)
        places = (y * columns + x) * height + np.clip(z - bottom, 0, height)
        lengths = np.diff(places, prepend=0, append=rows * columns * height)
        line = np.repeat(np.insert(self.values, 0, 0), lengths)
        return np.ascontiguousarray(line.reshape(rows, columns, height).transpose(2, 0, 1))

    def at(self, keys: np.ndarray) -> np.ndarray:
        if not len(self.keys):
            return np.zeros(np.shape(keys), self.values.dtype)
        # Before the first key the index is -1, and the last value is 0 too.
        return self.values[np.searchsorted(self.keys, keys, "right") - 1]

    def intervals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first key, the key past the end and the value of each run that is not empty."""
        filled = np.flatnonzero(self.values)
        return self.keys[filled], self.keys[filled + 1], self.values[filled]

    def mapped(self, table: np.ndarray) -> "Runs":
        """With `table[value]` for each value. `table[0]` is 0."""
        return Runs.tidy(self.keys, table.take(self.values))

    def moved(self, offset: int) -> "Runs":
        return Runs(self.keys + offset, self.values)

    def cropped(self, x0: int, y0: int, x1: int, y1: int) -> "Runs":
        """The columns x0 <= x < x1, y0 <= y < y1."""
        rows = np.arange(y0, y1, dtype=np.int64)
        starts, ends = (np.searchsorted(self.keys, pack(x, rows, -Z_BIAS)) for x in (x0, x1))
        kept = spans(starts, ends - starts)
        return Runs(self.keys[kept], self.values[kept])

    def beside(self, other: "Runs") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The keys at which either changes, and the values of each from there on."""
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")  # It merges two sorted halves in one pass.
        keys = keys[order]
        last = np.flatnonzero(np.roll(firsts(keys), -1))
        mine = np.cumsum(order < len(self.keys), dtype=np.int32)[last]
        own, others = (np.insert(runs.values, 0, 0) for runs in (self, other))
        return keys[last], own.take(mine), others.take(last + 1 - mine)

    def combined(
        self, other: "Runs", function: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> "Runs":
        """`function(own value, other value)` in each cell. It gives 0 for two zeros."""
        keys, own, others = self.beside(other)
        return Runs.tidy(keys, function(own, others))

    def over(self, other: "Runs") -> "Runs":
        """With the other's values where these are empty."""
        return self.combined(other, lambda own, others: np.where(own, own, others))


def stamped(runs: Runs, brush: Runs) -> Runs:
    """`runs` with the material `value - 1` wherever the brush has a value."""
    return runs.combined(brush, lambda old, new: np.where(new, new - 1, old).astype(np.uint16))


EMPTY = Runs(np.zeros(0, np.int64), np.zeros(0, np.uint16))
