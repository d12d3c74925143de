"""An array of heights, placed anywhere on the ground."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..settings.base import setting
from ..support.arguments import as_type
from ..support.errors import QuadTerraError
from ..terrain.generator.noise import smoothstep
from ..terrain.heights.edits import MAX_HEIGHT
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.patches import Effect, Ground, Place, RegionPatch
from ..terrain.storage.resampling import interpolated
from ..tree import Rect

MAX_PIXELS = 1 << 26
_SAMPLES_ACROSS = 64
_ANYWHERE: dict[str, Any] = {"low": -MAX_HEIGHT, "high": MAX_HEIGHT, "unit": "m"}


@dataclass(frozen=True, eq=False)
class Stamp(TerrainLayer):
    """Press an object or an image into the ground"""

    icon = "MOD_DISPLACE"
    follows = "object"

    heights: ArrayLike = field(repr=False)
    """[y, x], with row 0 to the south. NaN leaves the ground alone."""
    x: float = setting(0.0, "Put its middle this far east", **_ANYWHERE)
    y: float = setting(0.0, "Put its middle this far north", **_ANYWHERE)
    size: tuple[float, float] = setting(
        (100.0, 100.0),
        "Stretch it over this much ground",
        low=1e-3,
        high=MAX_HEIGHT,
        parts=("WIDTH", "LENGTH"),
        unit="m",
    )
    _: KW_ONLY
    z: float = setting(0.0, "Put its zero at this height, unless it is added", **_ANYWHERE)
    rotation: float = setting(0.0, "Turn it anticlockwise", unit="deg")
    height: float = setting(1.0, "Multiply its heights by this", low=-1e6, high=1e6)
    mode: str = setting(
        "add",
        "Add it to the ground, let it replace the ground, or let it only raise or only lower it",
        choices=("add", "replace", "raise", "lower"),
    )
    falloff: float = setting(
        0.0, "Fade it in over this distance from its outline", low=0, high=MAX_HEIGHT, unit="m"
    )

    def __post_init__(self) -> None:
        heights = as_type(np.ndarray, self.heights, "heights")
        if heights.ndim != 2 or not 0 < heights.size <= MAX_PIXELS:
            found = f"The stamp has the shape {heights.shape}"
            raise QuadTerraError(found, f"rows and columns, with at most {MAX_PIXELS:,} heights")
        if (worst := np.fmax.reduce(abs(heights), axis=None)) > MAX_HEIGHT:
            raise QuadTerraError(f"A height is {worst}", f"at most {MAX_HEIGHT:g} m either way")
        object.__setattr__(self, "heights", heights.astype(np.float32, copy=False))
        super().__post_init__()

    def patches(self, ground: Ground) -> Iterator[RegionPatch]:
        cos, sin = (abs(f(math.radians(self.rotation))) for f in (math.cos, math.sin))
        half = np.array([[cos, sin], [sin, cos]]) @ self.size / 2
        reach = Rect.around(np.add([-half, half], (self.x, self.y)) / ground.cell_size)
        step = min(*self._pixel, min(self.size) / _SAMPLES_ACROSS) / max(ground.cell_size)
        placing = self.x, self.y, self.z, self.size, self.rotation, self.height
        for place in ground.places(reach, max(int(step), 1).bit_length() - 1):
            yield place.patch(_stamped, self.heights, self._pixel, placing, self.mode, self.falloff)

    @property
    def _pixel(self) -> tuple[float, float]:
        rows, columns = np.shape(self.heights)
        return self.size[0] / max(columns - 1, 1), self.size[1] / max(rows - 1, 1)


def _stamped(
    place: Place,
    heights: np.ndarray,
    pixel: tuple[float, float],
    placing: tuple[Any, ...],
    mode: str,
    falloff: float,
) -> Effect:
    east, north, z, (width, length), rotation, factor = placing
    x, y = place.metres
    x, y = x - east, y - north
    if rotation:
        cos, sin = math.cos(math.radians(rotation)), math.sin(math.radians(rotation))
        x, y = x * cos + y * sin, y * cos - x * sin
    depth = np.minimum(width / 2 - abs(x), length / 2 - abs(y))
    # Rounded, so that a sample on a pixel does not mix with a void beside it.
    at = ((x + width / 2) / pixel[0]).round(6), ((y + length / 2) / pixel[1]).round(6)
    values = (interpolated(heights, *at) * factor + (0 if mode == "add" else z)).astype(np.float32)
    where = (depth >= -1e-6) & ~np.isnan(values)
    weight: Any = 1.0
    if falloff:
        if (voids := np.isnan(heights)).any():
            depth = np.minimum(depth, interpolated(_distances(voids, pixel, falloff), *at))
        weight = smoothstep(depth / falloff).astype(np.float32)
    if mode in ("raise", "lower"):
        low, high = (values, None) if mode == "raise" else (None, values)
        return Effect(where, low=low, high=high, weight=weight)
    return Effect(where, float(mode == "add"), values, weight=weight)


def _distances(voids: np.ndarray, pixel: tuple[float, float], most: float) -> np.ndarray:
    """In metres from each pixel to the nearest void one, as far as `most`."""
    columns = np.arange(voids.shape[1], dtype=np.float32)
    before = np.maximum.accumulate(np.where(voids, columns, -np.inf), axis=1)
    after = np.minimum.accumulate(np.where(voids, columns, np.inf)[:, ::-1], axis=1)[:, ::-1]
    in_row = np.minimum(np.minimum(columns - before, after - columns) * pixel[0], most) ** 2
    squared = in_row.copy()
    for rows in range(1, min(int(most / pixel[1]) + 1, len(voids))):
        for one, other in (np.s_[rows:], np.s_[:-rows]), (np.s_[:-rows], np.s_[rows:]):
            np.minimum(squared[one], in_row[other] + (rows * pixel[1]) ** 2, out=squared[one])
    return np.sqrt(squared)
