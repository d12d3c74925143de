"""A raster on its way to becoming terrain: read window by window, whatever its format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference
from ...tree import REGION_SIZE, Rect

MAX_SIDE = 1 << 20
MAX_SAMPLES = 1 << 33
MAX_SAMPLES_IN_MEMORY = 1 << 29
_STRIP_COLUMNS = 1 << 15


class Codes(NamedTuple):
    codes: np.ndarray
    """Indexed [y, x], in the source's sample type."""
    valid: np.ndarray | None = None
    """None if all are. The codes of the others mean nothing."""

    def floats(self, dtype: type = np.float32) -> np.ndarray:
        """A copy with NaN where void."""
        with np.errstate(over="ignore", invalid="ignore"):
            floats = self.codes.astype(np.result_type(self.codes, dtype))
        if self.valid is not None:
            floats[~self.valid] = np.nan
        return floats

    def without(self, void: np.ndarray) -> "Codes":
        if not void.any():
            return self
        return Codes(self.codes, ~void if self.valid is None else self.valid & ~void)

    def viewed(self, view: Callable[[np.ndarray], np.ndarray]) -> "Codes":
        return Codes(view(self.codes), None if self.valid is None else view(self.valid))


@dataclass(frozen=True, kw_only=True)
class Raster:
    """A format's reader counts y in the file's rows. After `upright`, y runs north."""

    name: str
    shape: tuple[int, int]
    read: Callable[[Rect], Codes]
    scale: float = 1.0
    offset: float = 0.0
    step: float = 0.0
    """The difference between neighbouring codes; 0 if they are continuous."""
    shades: tuple[float, float] | None = None
    """The codes of black and white, at the ends of a height range; None if that makes no sense."""
    is_elevation: bool = True
    """Do the codes mean heights even without a height range?"""
    unit: str = ""
    """Of the heights, as the file spells it."""
    georeference: Georeference | None = None
    cell_size: tuple[float, float] | None = None
    parts: tuple[Rect, ...] = ()
    """Where a mosaic has samples."""
    notices: list[str] = field(default_factory=list)
    """Shared with the grids made from this one, because reading can add to it."""

    def __post_init__(self) -> None:
        check_size(self.name, self.shape, MAX_SIDE**2)

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, self.shape[1], self.shape[0])

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def strips(self) -> Iterator[Rect]:
        """Rows of regions, from the north because PNG and JPEG can only be read in that order."""
        for y in reversed(range(0, self.shape[0], REGION_SIZE)):
            for x in range(0, self.shape[1], _STRIP_COLUMNS):
                strip = Rect(x, y, x + _STRIP_COLUMNS, y + REGION_SIZE).overlap(self.rect)
                if not self.parts or any(not strip.overlap(p).is_empty for p in self.parts):
                    yield strip

    def spanning(self, low: float, high: float) -> "Raster":
        """With black and white at these heights."""
        black, white = self.shades or (0, 1)
        scale = (high - low) / (white - black)
        return replace(self, scale=scale, offset=low - black * scale)

    def metres(self, rect: Rect) -> np.ndarray:
        """float64, NaN where void."""
        return self.read(rect).floats(np.float64) * self.scale + self.offset

    def cut(self, rect: Rect) -> "Raster":
        """The samples of a rectangle within this grid."""
        x, y = rect[:2]
        return replace(
            self,
            shape=rect.shape,
            read=lambda part: self.read(shifted(part, x, y)),
            georeference=self.georeference and self.georeference.moved(x, y),
            parts=tuple(shifted(part, -x, -y) for part in self.parts),
        )

    def upright(self, row_order: str = "north-first") -> "Raster":
        """Turned and mirrored so that x runs as nearly east, and y as nearly north, as can be."""
        if not self.georeference:
            return self._mirrored() if row_order == "north-first" else self
        a, b, _, d, e, _ = self.georeference.transform
        if abs(b * d) > abs(a * e):
            return self._transposed().upright()
        grid = self._transposed()._mirrored()._transposed() if a < 0 else self
        return grid._mirrored() if e < 0 else grid

    def _mirrored(self) -> "Raster":
        rows, place = self.shape[0], self.georeference

        def read(rect: Rect) -> Codes:
            return self.read(rect._replace(y0=rows - rect.y1, y1=rows - rect.y0)).viewed(np.flipud)

        if place:
            a, b, c, d, e, f = place.moved(0, rows - 1).transform
            place = Georeference(place.crs, (a, 0 - b, c, d, 0 - e, f))
        return replace(self, read=read, georeference=place)

    def _transposed(self) -> "Raster":
        def read(rect: Rect) -> Codes:
            return self.read(Rect(rect.y0, rect.x0, rect.y1, rect.x1)).viewed(np.transpose)

        if place := self.georeference:
            a, b, c, d, e, f = place.transform
            place = Georeference(place.crs, (b, a, c, e, d, f))
        return replace(self, shape=self.shape[::-1], read=read, georeference=place)


def shades_of(dtype: np.dtype, bits: int = 0) -> tuple[float, float]:
    """The full range of integers, or 0 to 1 for floats."""
    count = 2.0 ** (bits or 8 * dtype.itemsize)
    return {"u": (0.0, count - 1), "i": (-count / 2, count / 2 - 1)}.get(dtype.kind, (0.0, 1.0))


def array_reader(codes: np.ndarray, valid: np.ndarray | None = None) -> Callable[[Rect], Codes]:
    """Windows of an array of any byte order."""

    def read(rect: Rect) -> Codes:
        window = np.s_[rect.y0 : rect.y1, rect.x0 : rect.x1]
        native = codes[window].astype(codes.dtype.newbyteorder("="), copy=False)
        return Codes(native, None if valid is None else valid[window])

    return read


def shifted(rect: Rect, x: int, y: int) -> Rect:
    return Rect(rect.x0 + x, rect.y0 + y, rect.x1 + x, rect.y1 + y)


def check_size(name: str, shape: tuple[int, ...], most: int, advice: str = "") -> None:
    rows, columns = shape
    found = f"{name} has {columns:,} × {rows:,} samples"
    if min(shape) < 1:
        raise QuadTerraError(found, "some rows and columns")
    if max(shape) > MAX_SIDE:
        raise QuadTerraError(found, f"at most {MAX_SIDE:,} a side", advice)
    if rows * columns > most:
        raise QuadTerraError(found, f"at most {most:,} in all", advice)
