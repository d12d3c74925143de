"""Shapes in the ground plane. A cell belongs to a shape when its centre does."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from .segments import encloses, nearest

MAX_COORDINATE = 1 << 30


@runtime_checkable
class Shape(Protocol):
    @property
    def bounds(self) -> "Rect":
        """Holds every cell of the shape."""
        ...

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How far inside the outline these points lie; negative outside."""
        ...

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Which squares, given by south-west cell and width, are (touched, wholly inside).

        The answer may err towards "touched but not inside", except for single cells.
        """
        ...


class Rect(NamedTuple):
    """The cells x0 <= x < x1, y0 <= y < y1."""

    x0: int
    y0: int
    x1: int
    y1: int

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of an array indexed [y, x] that holds these cells."""
        return self.y1 - self.y0, self.x1 - self.x0

    @property
    def is_empty(self) -> bool:
        return self.x1 <= self.x0 or self.y1 <= self.y0

    @classmethod
    def around(cls, points: np.ndarray) -> "Rect":
        """The samples between which points (n, 2) lie."""
        low, high = np.floor(points.min(axis=0)), np.ceil(points.max(axis=0)) + 1
        return cls(*map(int, low), *map(int, high))

    @property
    def bounds(self) -> "Rect":
        """In whole cells, also where a user's rectangle is not."""
        return Rect(*(math.ceil(end - 0.5) for end in _coordinates([self[:2], self[2:]]).flat))

    def at_level(self, up: int) -> "Rect":
        """The squares 2**up times as wide that these touch; the smaller ones in them if up < 0."""
        if up < 0:
            return Rect(*(n << -up for n in self))
        return Rect(self.x0 >> up, self.y0 >> up, -(-self.x1 >> up), -(-self.y1 >> up))

    def holding(self, cells: np.ndarray) -> "Rect":
        """The smallest part of this rectangle that has all the true ones of its cells [y, x]."""
        x, y = (np.flatnonzero(cells.any(axis)).tolist() for axis in (0, 1))
        if not x:
            return Rect(0, 0, 0, 0)
        return Rect(self.x0 + x[0], self.y0 + y[0], self.x0 + x[-1] + 1, self.y0 + y[-1] + 1)

    def grown(self, margin: int) -> "Rect":
        return Rect(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def overlap(self, other: "Rect") -> "Rect":
        return Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def union(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def within(self, outer: "Rect") -> tuple[slice, slice]:
        """Where these cells lie in an array that holds `outer`."""
        return (
            slice(self.y0 - outer.y0, self.y1 - outer.y0),
            slice(self.x0 - outer.x0, self.x1 - outer.x0),
        )

    def blocks(self, size: int) -> Iterator[tuple[int, int, "Rect"]]:
        """The squares of a grid of that size that these cells touch, as (x, y, square)."""
        for y in range(self.y0 // size, (self.y1 - 1) // size + 1):
            for x in range(self.x0 // size, (self.x1 - 1) // size + 1):
                yield x, y, Rect(x * size, y * size, (x + 1) * size, (y + 1) * size)

    def parts(self, size: int) -> list["Rect"]:
        """This rectangle, cut along a grid of that size."""
        return [square.overlap(self) for _, _, square in self.blocks(size)]

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        west, south, east, north = x + 0.5, y + 0.5, x + (size - 0.5), y + (size - 0.5)
        touched = (east >= self.x0) & (west < self.x1) & (north >= self.y0) & (south < self.y1)
        inside = (west >= self.x0) & (east < self.x1) & (south >= self.y0) & (north < self.y1)
        return touched, inside

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.minimum(
            np.minimum(x - self.x0, self.x1 - x), np.minimum(y - self.y0, self.y1 - y)
        )


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    @property
    def bounds(self) -> Rect:
        return _around(_coordinates([self[:2]]), self.radius)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.radius - np.sqrt((x - self.x) ** 2 + (y - self.y) ** 2)

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        reach = (size - 1) / 2
        dx, dy = np.abs(x + size / 2 - self.x), np.abs(y + size / 2 - self.y)
        nearest = np.maximum(dx - reach, 0) ** 2 + np.maximum(dy - reach, 0) ** 2
        farthest = (dx + reach) ** 2 + (dy + reach) ** 2
        limit = self.radius * abs(self.radius)
        return nearest <= limit, farthest <= limit


def cover_by_depth(
    shape: Shape, x: np.ndarray, y: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """`Shape.cover`, from the depth at each square's centre."""
    depth, reach = shape.depth(x + size / 2, y + size / 2), (size - 1) * 0.7072
    return depth >= -reach, depth >= reach


class Polygon:
    """Corners (n, 2) in either order. Where the outline crosses itself, the even-odd rule holds."""

    @checked
    def __init__(self, corners: ArrayLike) -> None:
        corners = _coordinates(corners, least=3)
        self.bounds = _around(corners, 0)
        self._ring = np.concatenate([corners, corners[:1]])

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        distance, _ = nearest(self._ring, x, y)
        return np.where(encloses(self._ring, x, y), distance, -distance)

    cover = cover_by_depth


class Path:
    """All that lies within `radius` of a line through points (n, 2)."""

    @checked
    def __init__(self, points: ArrayLike, radius: float) -> None:
        points = _coordinates(points, least=1)
        self.points = points if len(points) > 1 else points.repeat(2, axis=0)
        self.radius = radius
        self.bounds = _around(points, radius)

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.radius - nearest(self.points, x, y)[0]

    cover = cover_by_depth


class Points:
    """The cells that hold these points."""

    @checked
    def __init__(self, x: ArrayLike, y: ArrayLike) -> None:
        if np.shape(x) != np.shape(y):
            raise QuadTerraError(f"There are {np.size(x)} x and {np.size(y)} y", "as many of each")
        points = np.floor(_coordinates(np.column_stack([np.ravel(x), np.ravel(y)])))
        self.x, self.y = points.T.astype(np.int64)
        self.bounds = _around(points, 0) if len(points) else Rect(0, 0, 0, 0)
        keys = _key(self.x, self.y)
        self._order = np.argsort(keys, kind="stable")
        self._keys = keys[self._order]

    def index(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The last point in each of these cells, which must hold one."""
        return self._order[np.searchsorted(self._keys, _key(x, y), "right") - 1]

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(_among(_key(np.floor(x), np.floor(y)), self._keys), np.inf, -np.inf)

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        keys = np.sort(_key(self.x & -size, self.y & -size))
        touched = _among(_key(x, y), keys)
        return touched, touched & (size == 1)


def mask(shape: Shape, rect: Rect) -> np.ndarray:
    """bool [y, x]: which cells of `rect` belong to the shape."""
    x, y = np.meshgrid(
        np.arange(rect.x0, rect.x1, dtype=np.int64), np.arange(rect.y0, rect.y1, dtype=np.int64)
    )
    return shape.cover(x, y, 1)[1]


def _coordinates(points: ArrayLike, least: int = 0) -> np.ndarray:
    points = np.array(points, np.float64)
    if points.shape[1:] != (2,) or len(points) < least:
        raise QuadTerraError(f"The points have the shape {points.shape}", f"{least} or more (x, y)")
    if not (abs(points) <= MAX_COORDINATE).all():
        raise QuadTerraError(f"A coordinate is {abs(points).max()}", f"at most {MAX_COORDINATE}")
    return points


def _around(points: np.ndarray, radius: float) -> Rect:
    if not abs(radius) <= MAX_COORDINATE:
        raise QuadTerraError(f"The radius is {radius}", f"at most {MAX_COORDINATE}")
    low, high = points.min(axis=0) - radius, points.max(axis=0) + radius
    return Rect(*map(math.floor, low), *(math.floor(n) + 1 for n in high))


def _key(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (y.astype(np.int64) << 32) + x.astype(np.int64)


def _among(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    if not len(keys):
        return np.zeros(wanted.shape, bool)
    return keys.take(np.searchsorted(keys, wanted), mode="clip") == wanted
