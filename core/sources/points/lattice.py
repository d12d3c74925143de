"""One point for each cell of a lattice, kept in a scratch file.

A point is one int64: how near it is to the cell's sample, its height, and where in the cell it
lies. A cell keeps the largest, so the order of the points and of the files makes no difference.
"""

import math
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...terrain.storage.spill import no_scratch
from ...tree import REGION_SIZE, Rect
from .cloud import GROUND, NOISE, Bounds, PointCloud

_PLACE_BITS = 7
_PLACES = 1 << _PLACE_BITS
_HEIGHT_SHIFT, _NEARNESS_SHIFT = 2 * _PLACE_BITS, 54
_HEIGHT_STEPS = 8192
_LOWEST = -(1 << 39) / _HEIGHT_STEPS
_OFFSETS = (np.arange(_PLACES, dtype=np.float32) + 0.5) / _PLACES - 0.5
_NEARNESS = (511 - 1000 * np.add.outer(_OFFSETS**2, _OFFSETS**2).ravel()).astype(np.int64)
_NEARNESS <<= _NEARNESS_SHIFT
# The file is mapped anew after so many points, so that its pages leave memory again.
_MAPPED_POINTS = 1 << 23


class Tally(NamedTuple):
    """What one reading of a cloud found."""

    kept: int
    ground: int
    read: int
    bounds: Bounds | None
    """Of the points of the wanted kind, also those that the window left out."""


class PointLattice:
    """Sample (i, j) lies at (i, j) times the spacing. Each cloud has a window of its own."""

    def __init__(self, spacing: tuple[float, float]) -> None:
        self.spacing = spacing
        self.windows: list[tuple[Rect, int]] = []
        """Each with its place in the file."""
        self._size = 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.close)

    def rect_of(self, bounds: Bounds) -> Rect:
        x0, y0, x1, y1 = (
            math.floor(end / self.spacing[n % 2] + 0.5) for n, end in enumerate(bounds)
        )
        return Rect(x0, y0, x1 + 1, y1 + 1)

    def add(self, cloud: PointCloud, rect: Rect, is_top: bool) -> Iterator[Tally]:
        """Keep the highest points, or the ground nearest to each sample. Yields as it goes."""
        size = 8 * math.prod(rect.shape)
        # A mapped file that meets a full disk ends the process.
        if size > shutil.disk_usage(tempfile.gettempdir()).free:
            raise no_scratch(f"it needs {size >> 20:,} MB")
        self.windows.append(window := (rect, self._size))
        self._size += size
        self._file.truncate(self._size)
        kept = ground = read = 0
        low, high = np.full(2, np.inf, np.float64), np.full(2, -np.inf, np.float64)
        keys, unmapped = self._mapped(*window).ravel(), 0
        for chunk in cloud.read(0, cloud.count):
            ground += int(np.count_nonzero(is_ground := chunk.kinds == GROUND))
            wanted = np.flatnonzero(chunk.kinds != NOISE if is_top else is_ground)
            if len(wanted):
                x, y, z = (
                    codes if len(wanted) == len(codes) else codes[wanted] for codes in chunk[:3]
                )
                x, y = np.ascontiguousarray(x), np.ascontiguousarray(y)
                ends = np.array([[x.min(), y.min()], [x.max(), y.max()]], np.float64)
                ends = ends * cloud.scales[:2] + cloud.offsets[:2]
                low, high = np.minimum(low, ends.min(axis=0)), np.maximum(high, ends.max(axis=0))
                cells, points = self._packed(cloud, rect, x, y, z, is_top)
                np.maximum.at(keys, cells, points)
                kept += len(cells)
            if (unmapped := unmapped + len(chunk.x)) > _MAPPED_POINTS:
                keys, unmapped = self._mapped(*window).ravel(), 0
            read += len(chunk.x)
            bounds: Any = (*low.tolist(), *high.tolist()) if low[0] < np.inf else None
            yield Tally(kept, ground, read, bounds)

    def points(self, rect: Rect) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """float32 [y, x]: heights, NaN where there is none, and the cells east and north."""
        keys = self._keys(rect)
        heights = (keys >> _HEIGHT_SHIFT & (1 << 40) - 1) + int(_LOWEST * _HEIGHT_STEPS)
        heights = heights.astype(np.float32) / np.float32(_HEIGHT_STEPS)
        heights[keys == 0] = np.nan
        places = keys.astype(np.int16)
        east, north = (
            (n & _PLACES - 1).astype(np.float32) for n in (places, places >> _PLACE_BITS)
        )
        return heights, east / _PLACES + _OFFSETS[0], north / _PLACES + _OFFSETS[0]

    def covered(self) -> int:
        """The cells in blocks of 8 × 8 that have a point, whichever clouds meet there."""
        blocks = 0
        for square in {s for rect, _ in self.windows for _, _, s in rect.blocks(REGION_SIZE)}:
            # Eight booleans side by side are one uint64.
            rows = (self._keys(square) != 0).view(np.uint64)
            blocks += int(np.count_nonzero(rows.reshape(-1, 8, rows.shape[1]).any(axis=1)))
        return 64 * blocks

    def _packed(
        self,
        cloud: PointCloud,
        rect: Rect,
        x: np.ndarray,
        y: np.ndarray,
        z: np.ndarray,
        is_top: bool,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cell and the key of each point within `rect`."""
        u, v = (
            _fixed(codes, cloud.scales[n] / size, cloud.offsets[n] / size + 0.5 - rect[n], _PLACES)
            for n, (codes, size) in enumerate(zip((x, y), self.spacing, strict=True))
        )
        keys = _fixed(
            z, cloud.scales[2], cloud.offsets[2] - _LOWEST + 0.5 / _HEIGHT_STEPS, _HEIGHT_STEPS
        )
        rows, columns = rect.shape
        # Seen as unsigned, what is negative is too large.
        limits = (u, columns * _PLACES), (v, rows * _PLACES), (keys, 1 << 40)
        if any(values.view(np.uint64).max() >= limit for values, limit in limits):
            inside = np.all([values.view(np.uint64) < limit for values, limit in limits], axis=0)
            u, v, keys = u[inside], v[inside], keys[inside]
        places = (v & _PLACES - 1) << _PLACE_BITS | u & _PLACES - 1
        keys <<= _HEIGHT_SHIFT
        keys |= places
        if not is_top:
            keys |= _NEARNESS.take(places)
        return (v >> _PLACE_BITS) * columns + (u >> _PLACE_BITS), keys

    def _keys(self, rect: Rect) -> np.ndarray:
        keys = np.zeros(rect.shape, np.int64)
        for window, start in self.windows:
            if not (part := window.overlap(rect)).is_empty:
                into = keys[part.within(rect)]
                np.maximum(into, self._mapped(window, start)[part.within(window)], out=into)
        return keys

    def _mapped(self, rect: Rect, start: int) -> np.ndarray:
        return np.asarray(np.memmap(self._file, np.int64, "r+", start, rect.shape))


def _fixed(codes: np.ndarray, scale: float, offset: float, steps: int) -> np.ndarray:
    """int64 counts of 1 / steps."""
    values = codes * np.float64(scale * steps)
    values += offset * steps
    with np.errstate(invalid="ignore"):
        return values.astype(np.int64)
