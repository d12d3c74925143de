"""A square of tiles of one level, as one patch with a tolerance for each sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...meshing.heights.patch import Patch
from .holes import CoarseHoles, coarse_holes
from .samples import TileSamples
from .tolerances import LEVEL_TOLERANCE, Demands, at_samples, material_borders

WARP_SHARE = 0.03
"""The share of the tolerance that is left for bending onto the globe."""
LEVEL_CHORD = 16
"""On the globe, level ground may sag as much as a chord of this many cells does."""
MAX_WEIGHT = 1e7


@dataclass(frozen=True, eq=False)
class TileBlock:
    """Arrays with a value for each tile are indexed [row, column], like those of samples."""

    lattice: TileSamples
    """The samples on which vertices stand."""
    own: TileSamples | None
    """The samples of the tiles' own level, if that is a coarser one."""
    tile_cells: int
    """Of the lattice, along a tile's side."""
    envelope: np.ndarray | None
    """Of the source round the lattice's samples; None if the lattice is the source."""
    demands: Demands
    materials: np.ndarray | None
    """With the halo. Given when vertices, not a texture, have to show them."""
    complete: np.ndarray
    """bool, with a ring of neighbours: the tiles whose own level holds all that is known."""
    max_error: float

    @property
    def tile_count(self) -> int:
        """Along a side."""
        return self.lattice.size // self.tile_cells

    @cached_property
    def finest_tolerance(self) -> float:
        """It leaves room for all that is added to the error after meshing."""
        share = 1 - WARP_SHARE * bool(self.lattice.globe)
        return max(self.max_error * share - self.lattice.slack, 0)

    @cached_property
    def holes(self) -> CoarseHoles | None:
        """None if there are none, or if they stay as the lattice has them."""
        heights, exact = self.lattice.heights[1:-1, 1:-1], self._on_complete
        if not self.own or self.complete[1:-1, 1:-1].all() or not np.isnan(heights).any():
            return None
        filled, kept, shore = coarse_holes(self.lattice, self.own)
        kept |= exact[1:, 1:] & exact[:-1, :-1]
        return CoarseHoles(np.where(exact, heights, filled), kept, shore)

    def patch(self, tolerances: np.ndarray, finest: np.ndarray) -> Patch:
        """Each tile has its tolerance. The `finest` ones also keep to the caps."""
        samples, largest = self.lattice, float(tolerances.max())
        ground, allowed = samples.ground, self._spread(tolerances.astype(np.float32), np.minimum)
        if (weights := self.demands.weights()) is not None:
            allowed = allowed / weights
        if finest.any() and (caps := self._caps) is not None:
            allowed = np.where(self._spread(finest, np.maximum), np.minimum(allowed, caps), allowed)
        if self.envelope is not None or self.holes:
            heights = self.holes.heights if self.holes else samples.heights[1:-1, 1:-1]
            if self.envelope is not None:
                floor, ceiling = self.envelope
                summarised = ~(self._on_complete | np.isnan(floor))
                heights = np.where(summarised, (floor + ceiling) / 2, heights)
                room = np.maximum(allowed - (ceiling - floor) / 2, allowed / 20)
                allowed = np.where(summarised, room, allowed)
            ground = samples.curved(heights)

        weights, top = None, np.float32(largest)
        if (allowed < top).any():
            # Rounding must not loosen a tolerance.
            weights = np.where(allowed < top, top * np.float32(1 + 2.0**-20), top)
            weights = np.broadcast_to(weights / np.maximum(allowed, top / MAX_WEIGHT), ground.shape)
        if self.holes:
            ring = np.pad(self.holes.kept, 1)
            drawn = ring[1:, 1:] | ring[1:, :-1] | ring[:-1, 1:] | ring[:-1, :-1]
            weights = np.where(drawn, np.float32(1) if weights is None else weights, np.float32(0))
        xs, ys = samples.xs[1:-1], samples.ys[1:-1]
        return Patch(ground, xs, ys, largest, weights, self._pinned(finest), self.tile_cells)

    def _spread(self, per_tile: np.ndarray, combine: np.ufunc) -> np.ndarray:
        if (per_tile == per_tile[0, 0]).all():
            return per_tile[:1, :1]
        ringed = np.pad(per_tile, 1, mode="edge")
        return at_samples(ringed, self.tile_cells, self.lattice.shape, combine)

    @cached_property
    def _on_complete(self) -> np.ndarray:
        if not self.complete.any():
            return np.zeros(self.lattice.shape, bool)
        return at_samples(self.complete, self.tile_cells, self.lattice.shape, np.maximum)

    @cached_property
    def _caps(self) -> np.ndarray | None:
        samples, on_level = self.lattice, LEVEL_TOLERANCE
        if samples.globe:
            chord = LEVEL_CHORD * np.hypot(np.diff(samples.xs)[0], np.diff(samples.ys)[0])
            on_level = max(on_level, chord**2 / (8 * samples.globe.least_radius) + samples.slack)
        caps = self.demands.finest_caps(samples.heights, on_level)
        return None if caps is None else np.maximum(caps - np.float32(samples.slack), caps / 2)

    def _pinned(self, finest: np.ndarray) -> np.ndarray:
        samples = self.lattice
        pinned = self.holes.shore.copy() if self.holes else np.zeros(samples.shape, bool)
        step = samples.size // (self.own or samples).size
        if self.materials is not None:
            own = np.pad(self.materials[1:-1:step, 1:-1:step], 1, mode="edge")
            pinned[::step, ::step] |= material_borders(self.materials if step == 1 else own)
        if samples.globe and finest.any():
            bent = samples.bent(samples.globe, self.max_error * WARP_SHARE)
            # Where one cell bends by more than the error, any larger triangle would add to it.
            cell = np.hypot(np.diff(samples.xs)[0], np.diff(samples.ys)[0])
            bent |= samples.globe.warp(cell, 0) > self.max_error
            pinned |= bent & self._spread(finest, np.maximum)
        if self.envelope is not None and self.complete.any():
            # A triangle that the terrain's edge cuts short would leave the interpolated ground.
            for pins, exact in (pinned, self._on_complete), (pinned.T, self._on_complete.T):
                pins[-1, ::step] |= exact[-1, ::step] & (len(pins) <= samples.size)
        return pinned
