"""A square of the terrain at one level, as jobs get it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...terrain.heights.slopes import slopes
from ..globe import Globe


@dataclass(frozen=True, eq=False)
class TileSamples:
    """Indexed [row, column] with row 0 to the south."""

    heights: np.ndarray
    """float32 metres with a halo of one sample, NaN where void."""
    columns: np.ndarray
    """Where each column lies, in cells of level 0; the halo too."""
    rows: np.ndarray
    cell_size: tuple[float, float]
    size: int
    """The cells along the side of the whole square, which the samples may stop short of."""
    rounding: float
    """The most by which `heights` misses the source."""
    globe: Globe | None = None

    @property
    def xs(self) -> np.ndarray:
        return self.columns * self.cell_size[0]

    @property
    def ys(self) -> np.ndarray:
        return self.rows * self.cell_size[1]

    @property
    def shape(self) -> tuple[int, int]:
        """Without the halo."""
        return len(self.rows) - 2, len(self.columns) - 2

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        return slopes(self.heights, (np.diff(self.xs), np.diff(self.ys)))

    @cached_property
    def ground(self) -> np.ndarray:
        """What is meshed: the heights without the halo, and with the Earth's curve."""
        return self.curved(self.heights[1:-1, 1:-1])

    def curved(self, heights: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(heights + self._drop if self.globe else heights, np.float32)

    @cached_property
    def _drop(self) -> np.ndarray | None:
        return self.globe and self.globe.drop(self.xs[1:-1], self.ys[1:-1])

    @cached_property
    def slack(self) -> float:
        """What float32 coordinates and arithmetic may add to a measured error."""
        xs, ys, ground = self.xs[1:-1], self.ys[1:-1], self.ground
        low, high = np.fmin.reduce(ground, None, initial=np.inf), _largest(ground)
        if not high >= low:
            return 0.0
        shifts = [float(abs(places - places.astype(np.float32)).max()) for places in (ys, xs)]
        whole = high - low < 1 << 16 and not (np.floor(ground) < ground).any()
        slack = self.rounding + (0 if whole else float(high - low) * 2.0**-21)
        if self.globe:
            shifts = [max(*self.globe.reach, -low, high) * 2.0**-23] * 2
            slack += shifts[0]
        if any(shifts):
            slack += shifts[0] * self._steepest[0] + shifts[1] * self._steepest[1]
        return float(slack)

    @cached_property
    def _steepest(self) -> list[float]:
        """The largest slope northwards and eastwards."""
        return [
            max(_largest(abs(np.diff(self.ground, axis=axis))), 0) / (places[2] - places[1])
            for axis, places in enumerate((self.ys, self.xs))
        ]

    def bent(self, globe: Globe, allowed: float) -> np.ndarray:
        """Vertices that keep triangles small enough for their slope."""
        pinned = np.zeros(self.ground.shape, bool)
        xs, ys = self.xs[1:-1], self.ys[1:-1]
        dx, dy = xs[1] - xs[0], ys[1] - ys[0]
        step, steepest = 2, np.hypot(self._steepest[0], self._steepest[1])
        while step < self.size and globe.warp(step * np.hypot(dx, dy), steepest) <= allowed:
            step *= 2
        while step < min(pinned.shape):
            corners = self.ground[::step, ::step]
            east, north = np.diff(corners[1:], axis=1) / dx, np.diff(corners[:, 1:], axis=0) / dy
            bent = globe.warp(step * np.hypot(dx, dy), np.hypot(east, north) / step) > allowed
            pinned[step // 2 :: step, step // 2 :: step][: len(bent), : bent.shape[1]] |= bent
            step *= 2
        return pinned


def _largest(values: np.ndarray) -> float:
    return float(np.fmax.reduce(values, None, initial=-np.inf))
