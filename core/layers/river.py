"""A river's bed and its water, which never climb."""

import math
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..settings.base import setting
from ..terrain.base import Terrain
from ..terrain.stack.patches import Ground
from ..terrain.stack.water import WaterBody, WaterLayer
from ..terrain.storage.region import checksum_of
from ..tree import Rect
from .corridors import Corridor, Section

FREEBOARD = 0.15
"""Of the depth: how far the banks stand above the water at least."""


@dataclass(frozen=True, eq=False)
class River(WaterLayer, Corridor):
    """Carve a bed along a curve, with water that only descends from its higher end"""

    icon = "FORCE_CURVE"

    width: float = setting(20.0, "Set the width", low=0.01, high=1e5, unit="m")
    _: KW_ONLY
    depth: float = setting(
        2.0, "Put the bed this far below the curve", low=0.01, high=1e4, unit="m"
    )
    bank_slope: float = setting(28.0, "Slope the banks at this angle", low=1, high=89, unit="deg")
    material: int = setting(
        0,
        "Paint the bed with this palette entry, or none for 0",
        low=0,
        high=65535,
        unit="material",
    )
    water: bool = setting(True, "Fill the bed with water")

    def body(self, terrain: Terrain, index: int) -> WaterBody | None:
        if not self.water:
            return None
        ground, (beneath, stream) = terrain.ground(index), _streams.get(self, (None, None))
        if beneath is not ground:
            stream = _Stream(self.stations(ground), self.section(ground).level, ground.cell_size)
            _streams[self] = ground, stream
        return stream

    def stations(self, ground: Ground) -> np.ndarray:
        """From the source to the mouth. Their height is that of the water."""
        stations = super().stations(ground)
        if stations[-1, 2] > stations[0, 2]:
            stations = stations[::-1]
        stations[:, 2], stations[:, 3] = np.minimum.accumulate(stations[:, 2]), 0
        source = self._dip(stations[0], stations[1], ground, 2 * FREEBOARD * self.depth)
        return np.vstack([*source, stations, *self._dip(stations[-1], stations[-2], ground, 0)])

    def _dip(
        self, end: np.ndarray, inner: np.ndarray, ground: Ground, fall: float
    ) -> list[np.ndarray]:
        """A station down in the ground beyond an end, if that lies more than `fall` below it.

        The river so dips under a sea or a lake of any level, where a bank would have dammed it.
        """
        heading, length = end[:2] - inner[:2], 2 * self.section(ground).level
        beyond = end[:2] + heading * length / max(math.hypot(*heading), 1e-9)
        bed = round(ground.heights_at(beyond[None]).item(), 4)
        return [np.r_[beyond, bed - 2 * FREEBOARD * self.depth, 0]] if bed < end[2] - fall else []

    def section(self, ground: Ground) -> Section:
        cell, slope = math.hypot(*ground.cell_size), math.tan(math.radians(self.bank_slope))
        # The cells along the middle have the full depth, and those at the edge hold the water.
        floor = max(self.width / 6, cell)
        half = max(self.width / 2, 1.01 * floor)
        return Section(
            painted=half,
            level=half + cell,
            reach=half + cell + self.bank_width,
            cut=slope,
            fill=slope,
            material=ground.material,
            tolerance=FREEBOARD * self.depth / 2,
            depth=self.depth,
            floor=floor,
            rim=FREEBOARD * self.depth,
        )


class _Stream(WaterBody):
    """As high as the nearest point of its line, like the bed."""

    is_level = False

    def __init__(self, stations: np.ndarray, reach: float, cell_size: tuple[float, float]) -> None:
        self._segments = np.stack([stations[:-1, :3], stations[1:, :3]], axis=1)
        self._reach, self._cell_size = reach, np.array(cell_size)
        ends = np.sort(self._segments[..., :2], axis=1)
        self._low, self._high = ((ends + np.array([[-reach], [reach]])) / cell_size).transpose(
            1, 0, 2
        )

    def surface(self, columns: np.ndarray, rows: np.ndarray, spread: float) -> np.ndarray:
        more = spread * self._cell_size.max()
        low, high = self._low - more / self._cell_size, self._high + more / self._cell_size
        boxes = np.array(
            [
                np.searchsorted(at, end[:, n])
                for end in (low, high)
                for n, at in enumerate((columns, rows))
            ]
        ).T
        is_near = (boxes[:, :2] < boxes[:, 2:]).all(axis=1)
        surface = np.full((len(rows), len(columns)), np.nan, np.float32)
        nearest = np.full(surface.shape, (self._reach + more) ** 2, np.float64)
        xs, ys = columns * self._cell_size[0], rows[:, None] * self._cell_size[1]
        for (start, end), (x0, y0, x1, y1) in zip(
            self._segments[is_near].tolist(), boxes[is_near].tolist(), strict=True
        ):
            east, north, rise = (b - a for a, b in zip(start, end, strict=True))
            x, y, inside = xs[x0:x1] - start[0], ys[y0:y1] - start[1], np.s_[y0:y1, x0:x1]
            along = ((x * east + y * north) / max(east * east + north * north, 1e-12)).clip(0, 1)
            squared = (x - along * east) ** 2 + (y - along * north) ** 2
            np.copyto(surface[inside], start[2] + along * rise, where=squared < nearest[inside])
            np.minimum(nearest[inside], squared, out=nearest[inside])
        return surface

    def token(self, rect: Rect) -> Hashable:
        near = self._segments[((self._low < rect[2:]) & (self._high > rect[:2])).all(axis=1)]
        return (self._reach, checksum_of(near.tobytes())) if len(near) else None


_streams: WeakKeyDictionary[River, tuple[Ground, _Stream]] = WeakKeyDictionary()
