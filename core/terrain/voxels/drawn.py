"""Voxels as they are drawn: without plants and other small things, but with the water around them.

The traits in materials/traits.py say what is small. The terrain itself keeps every voxel.
"""

from typing import NamedTuple

import numpy as np

from ...materials.material import Material
from ...materials.palette import Palette
from ...materials.traits import COVERING, UNDRAWN, WATERLOGGED
from .runs import EAST, NORTH, Runs, stamped

_UNDRAWN, _COVERING, _WATERLOGGED, _WATER, _OPAQUE = 1, 2, 4, 8, 16
_SIDES = EAST, -EAST, NORTH, -NORTH
_CORNERS = EAST + NORTH, EAST - NORTH, NORTH - EAST, -EAST - NORTH


class DrawRules(NamedTuple):
    """What a palette says about drawing."""

    flags: np.ndarray
    """uint8 for each of the 65,536 indices."""

    @classmethod
    def of(cls, palette: Palette) -> "DrawRules":
        flags = np.full(1 << 16, _OPAQUE, np.uint8)
        flags[: len(palette) + 1] = 0, *map(_flags, palette)
        return cls(flags)

    @property
    def is_opaque(self) -> np.ndarray:
        """Drawn, and not transparent."""
        return self.flags == _OPAQUE

    def applied(self, runs: Runs, *, sideways: bool = True) -> Runs:
        """The materials to draw. Only columns that have all eight neighbours are exact.

        Without `sideways` each column stands alone, for those that are numbered in a row.
        """
        flags = self.flags.take(runs.values)
        if not len(small := np.flatnonzero(flags & _UNDRAWN)):
            return runs
        covers = small[(flags[small] & _COVERING > 0) & (flags[small - 1] == _OPAQUE)]
        starts, ends, water = self._flooded(runs, flags, small, sideways)
        starts = np.append(starts, runs.keys[covers] - 1)
        order = np.argsort(starts, kind="stable")
        ends, materials = np.append(ends, runs.keys[covers]), np.append(water, runs.values[covers])
        brush = Runs.from_intervals(starts[order], ends[order], materials[order].astype("i4") + 1)
        return stamped(runs, brush)

    def painted(self, runs: Runs, brush: Runs) -> Runs:
        """As `stamped`, but only where there are voxels. Paint makes no cube of a flower.

        It clears snow and carpets away, for they would hide it.
        """

        def paint(old: np.ndarray, new: np.ndarray) -> np.ndarray:
            flags = self.flags.take(old)
            is_spared = (old == 0) | (new == 0)
            is_cleared = (new == 1) | (flags & _COVERING > 0)
            cases = [is_spared, is_cleared, flags & _UNDRAWN > 0]
            return np.select(cases, [old, 0, old], new - 1).astype(np.uint16)

        return runs.combined(brush, paint)

    def _flooded(
        self, runs: Runs, flags: np.ndarray, small: np.ndarray, sideways: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The undrawn runs in pieces: starts, ends, and the water that fills each, or 0."""
        wet = np.flatnonzero(flags & _WATER)
        water = Runs.from_intervals(runs.keys[wet], runs.keys[wet + 1], runs.values[wet])
        touching = water.moved(-1)
        for step in _SIDES if sideways and len(wet) else ():
            touching = touching.over(water.moved(step))
        undrawn = Runs.from_intervals(runs.keys[small], runs.keys[small + 1], flags[small])
        keys, own, fill = undrawn.beside(touching)
        fill *= own > 0
        # Water runs down a stalk: each piece takes that of the next one up that has any.
        stops = np.flatnonzero((own == 0) | (fill > 0))
        pieces = np.flatnonzero(own)
        fill = fill[stops[np.searchsorted(stops, pieces)]]
        starts, ends = keys[pieces], keys[pieces + 1]

        lacking = np.flatnonzero((own[pieces] & _WATERLOGGED > 0) & (fill == 0))
        for step in _CORNERS if sideways else ():
            fill[lacking] = water.at(ends[lacking] - 1 + step)
            lacking = lacking[fill[lacking] == 0]
        fill[lacking] = (self.flags & _WATER).argmax()
        return starts, ends, fill


def _flags(material: Material) -> int:
    traits = material.traits
    if UNDRAWN in traits:
        return _UNDRAWN | _COVERING * (COVERING in traits) | _WATERLOGGED * (WATERLOGGED in traits)
    if not material.is_transparent:
        return _OPAQUE
    return _WATER * (material.name.partition("@")[0].rpartition(":")[2].lower() == "water")
