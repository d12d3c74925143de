"""What streams and gravity do to the ground on one grid.

Depths are counted in the grid's own cells and slopes, so each grid adds valleys of its own size,
and gentle hills are carved as steep ones are.
"""

import math

import numpy as np

from ..drainage.routing import Drainage
from ..heights.slopes import slopes
from .grids import broad, envelope, inland, resampled, softened, speckle, waves
from .hillsides import slide
from .streams import incised, settled

_REPOSE = 0.85
"""The slope beyond which rock breaks into scree, about 40°."""
_FAN_SLOPE = 0.24
"""As a share of the mean slope of the land that feeds the fan."""
_FAN_REPOSE = 0.03
_UPLIFT = 0.72
"""The share of the wear that is given back, spread widely, so that hills keep their bulk."""
_WIDEST_STREAM = 25
"""The square root of the cells drained, beyond which a stream gains little power."""
_DEEPEST = 4
"""The cells over which the ground falls as far as one grid may wear it."""
_WANDER = 0.8
_SHIFTS = 4099


class Weathering:
    """Arrays are float32 [y, x]. The edges and the sea keep their heights."""

    def __init__(
        self,
        source: np.ndarray,
        cell_size: tuple[float, float],
        sea_level: float,
        seed: int,
        coarser: "Weathering | None",
    ) -> None:
        shape = source.shape
        self.source, self.cell_size, self._seed = source, cell_size, seed * 8
        self._cell = math.sqrt(cell_size[0] * cell_size[1])
        self.sea = source <= sea_level
        self._free = inland(shape, 2) * ~self.sea
        self._ashore = np.clip(2 * softened(self._free, 3) - 1, 0, 1) * self._free
        self.heights = source.copy()
        self.sediment, self.scree = np.zeros_like(source), np.zeros_like(source)
        """Depths in metres."""
        if coarser:
            self._inherit(coarser)
        self._bare = 1 - np.minimum(self.sediment / (0.25 * self._cell), 1)
        steepness = np.hypot(*slopes(np.pad(self.heights, 1, "edge"), cell_size))
        self._slope = softened(np.minimum(steepness, _REPOSE), 2)
        relief, least = envelope(self._slope, 1) * self._cell, 1e-3 * self._cell
        self._relief = self._missing_relief(relief)
        self._softness = (1 + 0.5 * waves(shape, 6, self._seed + 5)) * (0.1 + 0.9 * self._bare)
        self._softness *= self._free * (self._relief + least) / (relief + least)
        self.deepest: np.ndarray = (
            self._slope * inland(shape, 2 * _DEEPEST) * (_DEEPEST * self._cell)
        )
        """The metres that may be worn away. It keeps plains level, and walls from the edges."""
        if coarser:
            self.deepest += resampled(coarser.deepest, shape)
        lowest = max(sea_level, float(source.min()))
        self._floor = source - np.clip(0.9 * (source - lowest), 0, self.deepest)
        # Water that always took the steepest way would run along the grid's eight directions.
        self._bias = 1 + _WANDER * speckle((1, source.size + _SHIFTS), self._seed)[0]
        self._routings = 0

    def _inherit(self, coarser: "Weathering") -> None:
        shape = self.source.shape
        self.sediment = softened(resampled(coarser.sediment, shape))
        # Taken from a little aside, so that ridges and valleys wind.
        aside = 0.8 / (1 + self.sediment / (0.05 * self._cell))
        east, north = (waves(shape, 4, self._seed + n) * aside for n in (1, 2))
        change = resampled(coarser.heights - coarser.source, shape, (east, north))
        change = softened(change)
        self.heights += change * np.where(change > 0, self._ashore, self._free)

    def _missing_relief(self, relief: np.ndarray) -> np.ndarray:
        """Less where the source has valleys of this size already, or sediment covers it."""
        detail = self.source - softened(self.source)
        rough = softened(abs(detail - softened(detail)), 2)
        return np.maximum(relief - 16 * rough, 0.3 * relief) * self._bare + 1e-4 * self._cell

    def roughen(self, depth: float) -> None:
        """Give water something to choose by."""
        shape = self.source.shape
        bumps = waves(shape, 3, self._seed + 3) + 0.4 * speckle(shape, self._seed + 4)
        self.heights += bumps * self._relief * depth * self._free

    def carve(self, reach: float) -> None:
        """One step, in which a stream cuts back by about `reach` cells for each that it is wide."""
        drainage, area = self.drained()
        width = np.sqrt(area)
        width *= (_WIDEST_STREAM + 1) / (_WIDEST_STREAM + width)
        power = (width - 0.55) * drainage.ordered(self._softness) * (reach * self._cell)
        before = drainage.ordered(self.heights)
        worn = drainage.gridded(before - incised(drainage, before, power))
        hilly = np.minimum(self._slope * 6, 1) * self._bare * self._free
        self.heights += _UPLIFT * broad(worn, 2) * hilly - worn

    def crumble(self, rate: float) -> None:
        """Let cliffs shed scree, and the surface of sediment even out."""
        slide(self.heights, self.cell_size, _REPOSE, 0.25 * rate, self.scree)
        if self.sediment.any():
            self.heights += (softened(self.heights) - self.heights) * (1 - self._bare) * rate

    def sink(self, depth: float) -> None:
        """Lower the rock smoothly, wherever it has come to stand above the source.

        Crests are notched by up to `depth`, or they would keep the outline that was sculpted.
        """
        notches = np.maximum(waves(self.source.shape, 4, self._seed + 6), 0) * self._relief * depth
        excess = np.maximum(self.heights - self.sediment - self.scree - self.source + notches, 0)
        self.heights -= envelope(excess, 2) * self._free

    def wash(self, depth: float) -> None:
        """One step, in which slopes shed sediment that streams drop where they flatten."""
        drainage, area = self.drained()
        heights, shed = drainage.ordered(self.heights), depth * self._cell
        slope = np.maximum(heights - heights.take(drainage.receivers()), 0) / drainage.lengths
        feeding = drainage.ordered(self._slope * self._bare)
        fan = _FAN_SLOPE * drainage.accumulated(feeding) / area
        room = fan * self._cell + drainage.filled(heights) - heights
        kept = settled(drainage, feeding * shed, area * slope * (shed / _FAN_SLOPE), room)
        laid = softened(drainage.gridded(kept)) * self._ashore
        self.heights += laid
        self.sediment += laid
        for _ in range(2):
            slide(self.heights, self.cell_size, _FAN_REPOSE, 0.25, self.sediment, only_loose=True)

    def hold_shores(self) -> None:
        """Put back the edges and the sea, and keep the land above it."""
        np.maximum(self.heights, self._floor, out=self.heights)
        np.copyto(self.heights, self.source, where=self._free == 0)

    def drained(self, voids: np.ndarray | bool = False) -> tuple[Drainage, np.ndarray]:
        """Where water runs now, and the cells that drain through each sample, in its order."""
        self.hold_shores()
        self._routings += 1
        bias = [self._bias[(self._routings * 8 + way) * 613 % _SHIFTS :] for way in range(8)]
        drainage = Drainage(self.heights, self.cell_size, self.sea | voids, bias)
        area = drainage.accumulated(np.ones(self.heights.size, np.float32))
        return drainage, area.astype(np.float32)
