"""Points on their way to becoming a raster: read chunk by chunk, whatever their format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

MAX_POINTS = 1 << 36
NOISE, OTHER, GROUND = range(3)

Bounds = tuple[float, float, float, float]
"""West, south, east and north."""


class PointChunk(NamedTuple):
    """Each field is (n,)."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    kinds: np.ndarray
    """NOISE, OTHER or GROUND."""


@dataclass(frozen=True, kw_only=True)
class PointCloud:
    name: str
    count: int
    read: Callable[[int, int], Iterator[PointChunk]]
    """The points from one index to another, in the file's codes."""
    bounds: Bounds
    """As the file claims them."""
    scales: tuple[float, float, float] = (1.0, 1.0, 1.0)
    offsets: tuple[float, float, float] = (0.0, 0.0, 0.0)
    crs: str = ""
    unit: str = ""
    """Of the heights, as the file spells it."""
    metres: float | None = None
    """In a unit of x and y, if the file says so without a coordinate system."""
    notices: tuple[str, ...] = ()
