"""Fewer instances with distance. Each step keeps a quarter, twice as wide, so the cover stays."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from ...support.matrices import moved

FULL_DISTANCE = 120
"""In a model's own sizes: all are shown until it is about eight pixels high."""
MAX_WIDENING = 8
MAX_GROUP = 4096
_NEAREST = 230
"""At the default screen error, a tile gives way to its children within so many of its errors."""


class InstanceGroup(NamedTuple):
    """A tile's instances of one model as a quadtree of their own, for tiles that have many."""

    matrices: np.ndarray
    """(n, 4, 4)"""
    box: np.ndarray
    """(2, 3): around the feet of these and of all its descendants."""
    distance: float = 0.0
    """The children take its place for a viewer within this many metres of the box."""
    children: tuple["InstanceGroup", ...] = ()

    def moved(self, by: np.ndarray) -> "InstanceGroup":
        corners = moved(np.array(list(product(*self.box.T))), by)
        return InstanceGroup(
            by @ self.matrices,
            np.array([corners.min(axis=0), corners.max(axis=0)]),
            self.distance * float(np.linalg.norm(by[:3, :3], 2)),
            tuple(child.moved(by) for child in self.children),
        )

    def shown_from(self, viewpoint: np.ndarray, reach: float = 1.0) -> list["InstanceGroup"]:
        """`reach` multiplies the distances."""
        away = np.linalg.norm(viewpoint - np.clip(viewpoint, *self.box))
        if not self.children or away > self.distance * reach:
            return [self]
        return [shown for child in self.children for shown in child.shown_from(viewpoint, reach)]


def step_for(error: float, full_distance: float) -> int:
    """Of a tile with this error, at the nearest that it is seen from."""
    distance = error * _NEAREST
    return int(math.log2(distance / full_distance)) + 1 if distance >= full_distance else 0


def widening(step: int) -> int:
    return min(1 << step, MAX_WIDENING)


def widened(matrices: np.ndarray, factor: float) -> np.ndarray:
    return matrices if factor == 1 else matrices * np.array([factor, factor, 1, 1], np.float32)


def steps_to_fit(count: float) -> int:
    """After so many, what is left of them is one group."""
    return math.ceil(math.log(max(count / MAX_GROUP, 1), 4))


def grouped(matrices: np.ndarray, step: int, full_distance: float) -> InstanceGroup:
    """`matrices` are in order of rank, and have been thinned by `step` already."""
    feet = matrices[:, :3, 3].T.copy()

    def group(members: np.ndarray, more: int) -> InstanceGroup:
        own = feet.take(members, axis=1)
        box = np.array([own.min(axis=1), own.max(axis=1)], np.float64)
        kept = matrices[members[: np.searchsorted(members, len(matrices) / 4**more)]]
        if not more:
            return InstanceGroup(kept, box)
        east, north = own[:2] > box.mean(axis=0)[:2, None]
        quarters = (members[side & row] for row in (~north, north) for side in (~east, east))
        return InstanceGroup(
            widened(kept, widening(step + more) / widening(step)),
            box,
            full_distance * 2 ** (step + more - 1),
            tuple(group(quarter, more - 1) for quarter in quarters if len(quarter)),
        )

    return group(np.arange(len(matrices), dtype=np.int64), steps_to_fit(len(matrices)))
