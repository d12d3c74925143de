"""Candidate places, which know nothing of the ground, the tiles or their order.

One Poisson disc pattern on a torus is made by throwing darts (Cook, 1986), and laid over the whole
plane. Its copies differ in all but the places: which are kept, and how each stands.
"""

import math
from enum import IntEnum
from functools import lru_cache
from itertools import count, product
from typing import NamedTuple

import numpy as np

from ...terrain.generator.noise import white

SIDE = 128
"""Of the torus, which has a point for each unit of area."""
LOOSEST, TIGHTEST = 0.3, 0.77
"""The least distance, in those units. Darts jam at 0.834, and slow down long before."""


class Draw(IntEnum):
    """The random numbers of an instance."""

    KEEP, RANK, MODEL, SCALE, TURN, LEAN, HEADING = range(7)

    def of(self, ids: np.ndarray) -> np.ndarray:
        """float32 from 0 up to 1."""
        return white(ids, np.array([self]), 1)


class Pattern(NamedTuple):
    unit: float
    """In metres."""
    distance: float
    seed: int

    @classmethod
    def of(cls, density: float, spacing: float, seed: int) -> "Pattern":
        """The spacing wins where both cannot be had."""
        spacing *= 1.005  # Positions are rounded to float32.
        unit = max(density**-0.5, spacing / TIGHTEST)
        return cls(unit, min(max(math.ceil(spacing / unit * 100) / 100, LOOSEST), TIGHTEST), seed)

    @property
    def density(self) -> float:
        return self.unit**-2

    def within(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(2, n) metres from `low` up to `high`, and a uint32 that stands for each."""
        period, points = SIDE * self.unit, _darts(self.distance) * self.unit
        shift = white(np.array([0, 1]), np.array([-1]), self.seed + 1).astype(np.float64) * period
        first, last = (((end - shift) // period).astype(np.int64) for end in (low, high))
        places, ids = [], []
        for copy in product(*map(range, first, last + 1)):
            x, y = at = points + (shift + np.multiply(copy, period))[:, None]
            inside = np.flatnonzero((x >= low[0]) & (x < high[0]) & (y >= low[1]) & (y < high[1]))
            start = int(white(np.array(copy[:1]), np.array(copy[1:]), self.seed)[0] * 2.0**32)
            places.append(at.take(inside, axis=1))
            ids.append((inside.astype(np.int64) + start).astype(np.uint32))
        return np.concatenate(places, axis=1), np.concatenate(ids)


@lru_cache(16)
def _darts(distance: float) -> np.ndarray:
    """(2, SIDE²). A cell of the grid holds one point at most, as a complex number."""
    cells = math.ceil(SIDE * math.sqrt(2) / distance)
    reach = math.ceil(distance * cells / SIDE)
    grid = np.full((cells, cells), np.nan, np.complex128)
    numbers, found = np.arange(2 * SIDE**2, dtype=np.int64), []

    def are_free(darts: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The indices of those that are near no other point."""
        around = np.pad(others, reach, "wrap")
        around[:reach] -= SIDE * 1j
        around[-reach:] += SIDE * 1j
        around[:, :reach] -= SIDE
        around[:, -reach:] += SIDE
        rows, columns = cell_of(darts)
        middle = (rows + reach) * len(around) + columns + reach
        free = np.arange(len(darts), dtype=np.int64)
        for north, east in sorted(product(range(-reach, reach + 1), repeat=2), key=np.linalg.norm):
            gaps = around.take(middle[free] + north * len(around) + east) - darts[free]
            squared = np.real(gaps) ** 2 + np.imag(gaps) ** 2
            free = free[~((squared < distance**2) & (squared > 0))]
        return free

    def cell_of(darts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = (
            (v * (cells / SIDE)).astype(np.int64) for v in (np.imag(darts), np.real(darts))
        )
        return rows, columns

    for throw in count():
        if sum(map(len, found)) >= SIDE**2:
            break
        # Few at first, when most would land on each other.
        some = numbers[: SIDE**2 * (throw + 1) // 4]
        x, y = (white(some, np.array([axis]), throw).astype(np.float64) * SIDE for axis in (0, 1))
        darts = x + 1j * y
        darts = darts[np.isnan(grid[cell_of(darts)])]
        darts = darts[are_free(darts, grid)]
        rows, columns = cell_of(darts)
        darts = darts[np.sort(np.unique(rows * cells + columns, return_index=True)[1])]
        fresh = np.full(grid.shape, np.nan, np.complex128)
        fresh[cell_of(darts)] = darts
        found.append(darts := darts[are_free(darts, fresh)])
        grid[cell_of(darts)] = darts
    points = np.concatenate(found)[: SIDE**2]
    return np.array([np.real(points), np.imag(points)])
