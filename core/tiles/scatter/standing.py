"""How each instance stands: its turn, scale and lean."""

import math
from typing import NamedTuple

import numpy as np

from ...meshing.heights.normals import unit
from .pattern import Draw


class Pose(NamedTuple):
    """A scatter's settings of these names."""

    min_scale: float
    max_scale: float
    turn: float
    lean: float
    align: float
    sink: float

    @property
    def tilt(self) -> float:
        """The most, in radians."""
        return math.radians(self.lean) + math.atan2(self.align, 1 - self.align)

    def matrices(
        self, ids: np.ndarray, feet: np.ndarray, corners: np.ndarray | None, radius: float
    ) -> np.ndarray:
        """(n, 4, 4) float32. `corners` are of the faces to align to; `radius` is the globe's."""
        up = np.array([[0], [0], [1]], np.float32)
        if radius < math.inf:
            up = unit(feet / np.float32(radius) + up)
        matrices = np.zeros((4, 4, len(ids)), np.float32)
        matrices[:3, 3], matrices[3, 3] = feet - self.sink * up, 1
        if corners is not None:
            normals = unit(_cross(corners[1] - corners[0], corners[2] - corners[0]))
            up = unit(up + self.align * (normals - up))
        if self.lean:
            lean = math.radians(self.lean) * np.sqrt(Draw.LEAN.of(ids))
            up = up * np.cos(lean) + _across(up, math.tau * Draw.HEADING.of(ids)) * np.sin(lean)
        east = _across(up, math.radians(self.turn) * (Draw.TURN.of(ids) - 0.5))
        scale = self.min_scale + (self.max_scale - self.min_scale) * Draw.SCALE.of(ids)
        for column, axis in enumerate([east, _cross(up, east), up]):
            matrices[:3, column] = axis * scale
        return matrices.transpose(2, 0, 1).copy()


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """numpy's own is slow along the first axis."""
    return np.array([a[n - 2] * b[n - 1] - a[n - 1] * b[n - 2] for n in range(3)])


def _across(up: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The direction at this angle from east, after the shortest turn that takes z to `up`."""
    x, y = np.cos(angle), np.sin(angle)
    along = up[0] * x + up[1] * y
    share = along / np.maximum(1 + up[2], 1e-6)
    return np.array([x - share * up[0], y - share * up[1], -along])
