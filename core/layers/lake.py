"""Level water in the one basin that holds a point."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..settings.base import setting
from ..terrain.base import Terrain
from ..terrain.drainage.flooding import joined_to
from ..terrain.drainage.hollows import fill_hollows
from ..terrain.heights.edits import MAX_HEIGHT
from ..terrain.stack.fields import samples_in
from ..terrain.stack.water import WaterBody, WaterLayer, Waters, grown
from ..terrain.storage.region import checksum_of
from ..tree import Rect
from .river import River

MAX_SAMPLES = 2100**2
"""A larger basin is traced on every second sample, and so on."""
_FIRST_REACH = 64
_ANYWHERE: dict[str, Any] = {"low": -MAX_HEIGHT, "high": MAX_HEIGHT, "unit": "m"}


@dataclass(frozen=True, eq=False)
class Lake(WaterLayer):
    """Fill the basin around a point with water, up to a level"""

    icon = "MATFLUID"
    follows = "point"
    shapes_ground = False

    x: float = setting(0.0, "Fill the basin that lies this far east", **_ANYWHERE)
    y: float = setting(0.0, "Fill the basin that lies this far north", **_ANYWHERE)
    level: float = setting(0.0, "Put the surface at this height, or at the rim", **_ANYWHERE)

    def body(self, terrain: Terrain, index: int) -> "Basin":
        survey, (read, marks, basin) = _Survey(terrain), _basins.get(self, ([], None, None))
        if basin is None or survey.fingerprint(read) != marks:
            basin = survey.basin(self.x, self.y, self.level)
            _basins[self] = survey.read, survey.fingerprint(survey.read), basin
        return basin


@dataclass(eq=False)
class Basin(WaterBody):
    level: float
    rect: Rect
    coarseness: int
    """The level of the samples that `rect` counts."""
    holds: np.ndarray
    notice: str = ""

    def __post_init__(self) -> None:
        self._token = self.level, self.rect, checksum_of(np.packbits(self.holds).tobytes())

    def surface(self, columns: np.ndarray, rows: np.ndarray, spread: float) -> np.ndarray:
        if spread:
            return np.broadcast_to(np.float32(self.level), (len(rows), len(columns)))
        # The outermost samples are dry, and stand for all beyond them.
        x, y = (
            (np.rint(places / 2**self.coarseness) - first).clip(0, count - 1).astype(np.int64)
            for places, first, count in zip(
                (columns, rows), self.rect[:2], self.holds.shape[::-1], strict=True
            )
        )
        return np.where(self.holds[y[:, None], x], np.float32(self.level), np.float32(np.nan))

    def token(self, rect: Rect) -> Hashable:
        return None if rect.overlap(self.rect.at_level(-self.coarseness)).is_empty else self._token


_basins: WeakKeyDictionary[Lake, tuple[list[tuple[Rect, int]], Any, Basin]] = WeakKeyDictionary()
"""With the windows that were read for each, and their fingerprint."""


class _Survey:
    """Reads ever larger windows around a point, so that a lake costs by its own area."""

    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.rivers = terrain, Waters(terrain, River)
        self.read: list[tuple[Rect, int]] = []

    def fingerprint(self, windows: list[tuple[Rect, int]]) -> Hashable:
        marks = (self.terrain.fingerprint(*w) + self.rivers.fingerprint(*w) for w in windows)
        return self.terrain.cell_size, self.terrain.bounds, *marks

    def basin(self, x: float, y: float, wanted: float) -> Basin:
        bounds, (dx, dy) = self.terrain.bounds, self.terrain.cell_size
        column, row = round(x / dx), round(y / dy)
        point = Rect(column, row, column + 1, row + 1)
        if point.overlap(bounds).is_empty:
            return _dry("lies outside the terrain: move its point into a hollow")
        level, reach, deepest = np.float32(wanted), _FIRST_REACH, np.array(point[:2])
        while True:
            around, coarseness = point.grown(reach).overlap(bounds), 0
            while math.prod(samples_in(around, coarseness).shape) > MAX_SAMPLES:
                coarseness += 1
            rect = samples_in(around, coarseness)
            ground = self._ground(rect, coarseness)
            if reach == _FIRST_REACH:
                bed, start = ground[row - rect.y0, column - rect.x0], ground < level
                if not bed < level:
                    return _dry(_HIGH.format(bed) if level == np.float32(wanted) else _NO_HOLLOW)
                start = joined_to(start, row - rect.y0, column - rect.x0)
                # The deepest point is the likeliest to be wet among coarser samples too.
                deepest = np.argwhere(start)[np.argmin(ground[start])][::-1] + rect[:2]
            at = (deepest >> coarseness).clip(rect[:2], np.subtract(rect[2:], 1)) - rect[:2]
            holds = joined_to(ground < level, at[1], at[0])
            sides = holds[:, 0].any(), holds[0].any(), holds[:, -1].any(), holds[-1].any()
            if not any(sides):
                notice = "" if level == np.float32(wanted) else _SPILT.format(wanted, level)
                return _filled(float(level), rect, coarseness, holds, notice)
            if any(wet and a == b for wet, a, b in zip(sides, around, bounds, strict=True)):
                walled = np.where(holds, ground.clip(-2 * MAX_HEIGHT), level)
                if not coarseness and holds[row - rect.y0, column - rect.x0]:
                    at = column - rect.x0, row - rect.y0
                level, reach = fill_hollows(walled)[at[1], at[0]], _FIRST_REACH
            else:
                reach *= 2

    def _ground(self, rect: Rect, level: int) -> np.ndarray:
        """A river's water holds a lake back as a bank does. Voids hold nothing back."""
        self.read.append((rect, level))
        ground, rivers = self.terrain.window(rect, level), self.rivers.window(rect, level)
        return np.nan_to_num(
            ground if rivers is None else np.fmax(ground, rivers), nan=-np.inf, neginf=-np.inf
        )


_HIGH = "is dry, as the ground at its point is {:.2f} m high: raise its level"
_NO_HOLLOW = "is dry, as water runs away from its point: move it into a hollow, or dig one"
_SPILT = "would overflow at {:.2f} m, so it is filled to its rim, at {:.2f} m"


def _dry(notice: str) -> Basin:
    return Basin(0.0, Rect(0, 0, 0, 0), 0, np.zeros((1, 1), bool), notice)


def _filled(level: float, rect: Rect, coarseness: int, holds: np.ndarray, notice: str) -> Basin:
    if not holds.any():
        return _dry(_NO_HOLLOW)
    holds = grown(holds) if coarseness else holds
    inner = rect.holding(holds)
    return Basin(level, inner.grown(1), coarseness, np.pad(holds[inner.within(rect)], 1), notice)
