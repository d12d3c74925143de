"""Where the samples of one lattice lie in another."""

import math
from typing import NamedTuple

import numpy as np

from ...terrain.georeference import Georeference, parse_crs, reprojected
from ...tree import Rect

UNPLACED = Georeference("", (1, 0, 0, 0, 1, 0))
# PROJ gives this many positions along a side, and the rest are interpolated.
_CONTROL_POINTS = 17
# The part of a cell by which rounded coordinates may miss a lattice.
_SLACK = 0.02


class Alignment(NamedTuple):
    source: Georeference
    target: Georeference

    @property
    def inverse(self) -> "Alignment":
        return Alignment(self.target, self.source)

    @property
    def reprojects(self) -> bool:
        one, other = self.source.crs, self.target.crs
        return bool(one and other and one != other and parse_crs(one) != parse_crs(other))

    def points(self, i: np.ndarray, j: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target's fractional samples at some of the source's."""
        x, y = self.source.position(i, j)
        if self.reprojects:
            x, y = reprojected(self.source.crs, self.target.crs, x, y)
        return self.target.sample(x, y)

    def lattice(self, xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`points` for evenly spaced columns and rows, as two arrays that broadcast to [y, x]."""
        if self.reprojects:
            ends = (np.linspace(along[0], along[-1], _CONTROL_POINTS) for along in (xs, ys))
            u, v = self.points(*np.meshgrid(*ends))
            return _stretched(u, len(ys), len(xs)), _stretched(v, len(ys), len(xs))
        if any(place.transform[n] for place in self for n in (1, 3)):
            return self.points(xs[None, :], ys[:, None])
        return self.points(xs, 0 * xs)[0][None, :], self.points(0 * ys, ys)[1][:, None]

    def hull(self, rect: Rect) -> tuple[float, float, float, float]:
        """The target's (x0, y0, x1, y1) round the source's samples, both ends included."""
        xs, ys = (np.linspace(rect[n], rect[n + 2] - 1, _CONTROL_POINTS) for n in (0, 1))
        u, v = self.points(*np.meshgrid(xs, ys))
        return float(u.min()), float(v.min()), float(u.max()), float(v.max())

    def spacing(self, rect: Rect) -> tuple[float, float]:
        """The target's cells in one of the source's, along each axis, in the middle of `rect`."""
        i, j = (rect.x0 + rect.x1) / 2, (rect.y0 + rect.y1) / 2
        u, v = self.points(np.array([i, i + 1, i]), np.array([j, j, j + 1]))
        return math.hypot(u[1] - u[0], v[1] - v[0]), math.hypot(u[2] - u[0], v[2] - v[0])

    def shift(self, rect: Rect) -> tuple[int, int] | None:
        """What to add to the source's samples, if they all lie on samples of the target."""
        if self.reprojects:
            return None
        i, j = np.array([0, rect.x1, 0]), np.array([0, 0, rect.y1])
        u, v = self.points(i, j)
        x, y = round(u[0]), round(v[0])
        return (x, y) if np.abs([u - i - x, v - j - y]).max() < _SLACK else None


def samples_within(x0: float, y0: float, x1: float, y1: float) -> Rect:
    """The samples within fractional bounds, ends included."""
    low = (math.ceil(end - 1e-6) for end in (x0, y0))
    return Rect(*low, *(math.floor(end + 1e-6) + 1 for end in (x1, y1)))


def _stretched(controls: np.ndarray, rows: int, columns: int) -> np.ndarray:
    for count in columns, rows:
        places = np.linspace(0, _CONTROL_POINTS - 1, count)
        before = np.minimum(places.astype(np.int64), _CONTROL_POINTS - 2)
        controls = controls.T
        controls = controls[before] + np.diff(controls, axis=0)[before] * (places - before)[:, None]
    return controls
