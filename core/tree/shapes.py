"""Shapes in the ground plane. A cell belongs to a shape when its centre does."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np


class Shape(Protocol):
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

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        west, south, east, north = x + 0.5, y + 0.5, x + (size - 0.5), y + (size - 0.5)
        touched = (east >= self.x0) & (west < self.x1) & (north >= self.y0) & (south < self.y1)
        inside = (west >= self.x0) & (east < self.x1) & (south >= self.y0) & (north < self.y1)
        return touched, inside


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    def cover(self, x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        reach = (size - 1) / 2
        dx, dy = np.abs(x + size / 2 - self.x), np.abs(y + size / 2 - self.y)
        nearest = np.maximum(dx - reach, 0) ** 2 + np.maximum(dy - reach, 0) ** 2
        farthest = (dx + reach) ** 2 + (dy + reach) ** 2
        limit = self.radius * abs(self.radius)
        return nearest <= limit, farthest <= limit
