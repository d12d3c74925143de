"""Standing instances on a tile's own triangles, each with its turn, scale and lean."""

import math
from typing import NamedTuple

import numpy as np

from ...meshing.heights.normals import unit
from ...tree.scanlines import doubled_areas, expand
from ..content import Meshed
from .pattern import Draw

_SLACK = 1e-6
"""Of a triangle: a point on an edge must not fall between two."""


class Footing(NamedTuple):
    """The triangles of a tile, of which those that face up can be stood on."""

    flat: np.ndarray
    """(2, n) float64: the column and row of each vertex, also where the mesh is bent."""
    positions: np.ndarray
    """(n, 3)"""
    triangles: np.ndarray
    """(m, 3)"""

    @classmethod
    def of(cls, meshed: Meshed, cell_size: tuple[float, float]) -> "Footing":
        mesh, flat = meshed.mesh, meshed.places
        if flat is None:
            flat = (mesh.positions[:, :2] / np.array(cell_size)).T.round()
        return cls(flat.astype(np.float64), mesh.positions, mesh.surface)

    def under(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of (2, n) places are on it, and for those the highest point and its corners.

        They are (3, k), and (3, 3, k) by corner and axis.
        """
        x, y = (axis.take(self.triangles.T) for axis in self.flat)
        areas = doubled_areas(x, y)
        point, face = _near(places, x, y, areas > 0)
        dx, dy = x.take(face, axis=1) - places[0, point], y.take(face, axis=1) - places[1, point]
        weights = np.array([dx[n - 2] * dy[n - 1] - dy[n - 2] * dx[n - 1] for n in range(3)])
        weights /= areas[face]
        hit = np.flatnonzero(weights.min(axis=0) >= -_SLACK)
        point, weights = point[hit], weights.take(hit, axis=1)
        vertices = self.triangles.take(face[hit], axis=0).T
        corners = np.stack([axis.take(vertices) for axis in self.positions.T.copy()], axis=1)
        feet = corners[0] + weights[1] * (corners[1] - corners[0])
        feet += weights[2] * (corners[2] - corners[0])
        best, rivals = np.full(places.shape[1], -1, np.int64), np.arange(len(point), dtype=np.int64)
        while len(rivals):
            best[point[rivals]] = rivals
            rivals = rivals[feet[2, rivals] > feet[2, best[point[rivals]]]]
        found = np.flatnonzero(best >= 0)
        return found, feet.take(best[found], axis=1), corners.take(best[found], axis=2)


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
        self, ids: np.ndarray, feet: np.ndarray, corners: np.ndarray, radius: float
    ) -> np.ndarray:
        """(n, 4, 4) float32. `radius` is the globe's, or inf on flat ground."""
        up = unit(feet / radius + [[0], [0], [1]]).astype(np.float32)
        matrices = np.zeros((4, 4, len(ids)), np.float32)
        matrices[:3, 3], matrices[3, 3] = feet - self.sink * up, 1
        if self.align:
            normals = unit(np.cross(corners[1] - corners[0], corners[2] - corners[0], axis=0))
            up = unit(up + self.align * (normals - up))
        if self.lean:
            lean = math.radians(self.lean) * np.sqrt(Draw.LEAN.of(ids))
            up = up * np.cos(lean) + _across(up, math.tau * Draw.HEADING.of(ids)) * np.sin(lean)
        east = _across(up, math.radians(self.turn) * (Draw.TURN.of(ids) - 0.5))
        scale = self.min_scale + (self.max_scale - self.min_scale) * Draw.SCALE.of(ids)
        for column, axis in enumerate([east, np.cross(up, east, axis=0), up]):
            matrices[:3, column] = axis * scale
        return matrices.transpose(2, 0, 1).copy()


def _across(up: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The direction at this angle from east, after the shortest turn that takes z to `up`."""
    x, y = np.cos(angle), np.sin(angle)
    along = up[0] * x + up[1] * y
    share = along / np.maximum(1 + up[2], 1e-6)
    return np.array([x - share * up[0], y - share * up[1], -along])


def _near(
    places: np.ndarray, x: np.ndarray, y: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a place and one of the (3, m) triangles, among which are all that meet.

    The places are sorted into a grid, of which each triangle takes a run of cells in each row.
    """
    low = places.min(axis=1)
    width, length = places.max(axis=1) - low + 1e-3
    step = max(math.sqrt(width * length / places.shape[1]), max(width, length) / places.shape[1])
    columns, rows = int(width / step) + 1, int(length / step) + 1
    column, row = ((places - low[:, None]) / step).astype(np.int64)
    order = np.argsort(cell := row * columns + column)
    starts = np.r_[0, np.cumsum(np.bincount(cell, minlength=rows * columns), dtype=np.int64)]

    x, y = (((v - start) / step).astype(np.float32) for v, start in zip((x, y), low, strict=True))
    first, end = _span(y.min(axis=0), y.max(axis=0), rows)
    face, row = expand((end - first) * wanted)
    row += first[face]
    west, east = x.min(axis=0)[face], x.max(axis=0)[face]
    # The box of a long triangle holds far more than it does.
    long = np.flatnonzero(((end - first)[face] > 2) & (east - west > 2))
    west[long], east[long] = _crossing(x[:, face[long]], y[:, face[long]], row[long])
    first, end = (starts[row * columns + n] for n in _span(west, east, columns))
    run, place = expand(np.maximum(end - first, 0))
    return order[first[run] + place], face[run]


def _span(low: np.ndarray, high: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first of `count` cells that each range touches, and the one after its last."""
    first, end = (np.clip(n, 0, count).astype(np.int64) for n in (low - 0.01, high + 1.01))
    return first, end


def _crossing(x: np.ndarray, y: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far west and east (3, n) triangles reach between `row` and the next."""
    run, rise = np.roll(x, 1, axis=0) - x, np.roll(y, 1, axis=0) - y
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.array([(line - y) / rise for line in (row - 0.01, row + 1.01)])
    meets = (shares.max(axis=0) >= 0) & (shares.min(axis=0) <= 1)
    ends = x + run * shares.clip(0, 1)
    west = np.where(meets, ends.min(axis=0), np.inf).min(axis=0)
    return west, np.where(meets, ends.max(axis=0), -np.inf).max(axis=0)
