"""Which of the candidates the ground takes. Each is judged by the samples around it alone."""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ...layers.scatter import Scatter
from ...materials.traits import NO_COLLISION
from ...terrain.base import Terrain
from ...terrain.heights.relief import steepness
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.stack.patches import token, token_checksum
from ...terrain.storage.resampling import dilated, interpolated
from ...tree import Rect
from .pattern import Draw, Pattern

MAX_CLEARANCE = 256
"""In cells."""
RANKS = 1 << 16


class Limit(NamedTuple):
    values: np.ndarray
    """[y, x] at the corners of the cells, or for each column of voxels."""
    low: float
    high: float
    blend: float
    """The chance grows to 1 over this much inside the limits."""


class Spots(NamedTuple):
    """The instances of one block, by rank."""

    places: np.ndarray
    """(2, n) float32 cells from the block's corner."""
    ranks: np.ndarray
    """uint16, which sorts fastest. The lowest are the last to go with distance."""
    ids: np.ndarray


@dataclass(frozen=True)
class Habitat:
    """Reads what a scatter asks of the terrain, for blocks of cells."""

    terrain: Terrain
    layer: Scatter

    def fingerprint(self, block: Rect) -> tuple[Any, ...]:
        layer, around = self.layer, block.grown(self._margin + 2)
        channels = [None, "water", *[layer.map] * (layer.map != "none")]
        channels += ["tolerance"] if self._has_heights else []
        channels += ["materials"] if any(self._materials) else []
        return (
            [self.terrain.fingerprint(around, 0, channel) for channel in channels],
            token_checksum(token(layer.mask.over(around, 0))),
            layer.settings,
            self._materials,
            None if self._has_heights else [sorted(m.traits) for m in self.terrain.palette],
            None if self._has_heights else self._wet_materials(),
        )

    def open_cells(self, block: Rect) -> np.ndarray:
        """bool [y, x]: the cells that are far enough from holes, water and roads."""
        terrain, layer, cells = self.terrain, self.layer, block.grown(self._margin)
        rect = self._samples(cells)
        heights = terrain.window(rect)
        closed = np.isnan(heights)
        if layer.avoid_water and (water := terrain.water_window(rect)) is not None:
            closed |= water > heights
        if isinstance(terrain, HeightTerrain):
            closed = reduce(np.logical_or, _corners(closed))
            # A road is level for a whole cell beyond its edge.
            if layer.avoid_roads and (roads := terrain.tolerance_window(rect)) is not None:
                closed |= reduce(np.logical_and, _corners(np.isfinite(roads)))
        elif layer.avoid_water and (tops := terrain.material_window(rect)) is not None:
            closed |= np.isin(tops, self._wet_materials())
        # The terrain's rim is no hole.
        inner = cells.overlap(terrain.cell_rect).within(cells)
        near = np.zeros_like(closed)
        near[inner] = closed[inner]
        return ~dilated(near, self._margin)

    def limits(self, block: Rect) -> list[Limit]:
        terrain, layer, rect = self.terrain, self.layer, self._samples(block)
        limits = []
        if layer.min_height is not None or layer.max_height is not None:
            low = -math.inf if layer.min_height is None else layer.min_height
            high = math.inf if layer.max_height is None else layer.max_height
            limits.append(Limit(terrain.window(rect), low, high, layer.height_blend))
        if layer.min_slope > 0 or layer.max_slope < 90:
            ends = _ends(layer.min_slope, layer.max_slope, 90)
            limits.append(Limit(steepness(terrain, rect, 0).mean, *ends, layer.slope_blend))
        if layer.map != "none":
            ends = _ends(layer.min_map, layer.max_map, 1)
            limits.append(Limit(terrain.map_window(layer.map, rect), *ends, 0.0))
        if layer.mask or layer.mask.default * layer.opacity < 1:
            limits.append(Limit(layer.mask.window(rect) * layer.opacity, 0.0, math.inf, 1.0))
        if any(self._materials):
            weights, nothing = terrain.material_weights(rect), np.zeros(rect.shape, np.float32)
            wanted, avoided = (
                sum((weights[n] for n in indices if n in weights), nothing)
                for indices in self._materials
            )
            share = (wanted if layer.materials.strip() else 1) - avoided
            limits.append(Limit(share, 0.0, math.inf, 1.0))
        return limits

    @property
    def _has_heights(self) -> bool:
        return isinstance(self.terrain, HeightTerrain)

    @property
    def _margin(self) -> int:
        return min(round(self.layer.clearance / min(self.terrain.cell_size)), MAX_CLEARANCE)

    @cached_property
    def _materials(self) -> list[list[int]]:
        lists = self.layer.materials, self.layer.avoid_materials
        return [sorted({*self.layer.indices(listed, self.terrain.palette)}) for listed in lists]

    def _wet_materials(self) -> list[int]:
        entries = enumerate(self.terrain.palette, 1)
        return [n for n, m in entries if m.is_transparent or NO_COLLISION in m.traits]

    def _samples(self, cells: Rect) -> Rect:
        return cells._replace(x1=cells.x1 + self._has_heights, y1=cells.y1 + self._has_heights)


def scatter_block(
    block: Rect,
    cell_size: tuple[float, float],
    pattern: Pattern,
    area: np.ndarray,
    open_cells: np.ndarray,
    limits: list[Limit],
) -> Spots:
    """`area` is the lowest and the highest corner of all that is scattered on, in metres."""
    low, high = np.reshape(block, (2, 2)) * np.array(cell_size)
    metres, ids = pattern.within(np.maximum(low, area[0]), np.minimum(high, area[1]))
    places = ((metres - low[:, None]) / np.array(cell_size)[:, None]).astype(np.float32)
    last = np.nextafter(np.array(block.shape[::-1], np.float32), np.float32(0))
    x, y = places = np.minimum(places, last[:, None])
    cells = y.astype(np.int64) * block.shape[1] + x.astype(np.int64)
    chance = open_cells.take(cells).astype(np.float32)
    for values, least, most, blend in limits:
        found = values.take(cells) if values.shape == block.shape else interpolated(values, x, y)
        inside = np.minimum(found - least, most - found)
        chance *= np.clip(inside / blend, 0, 1) if blend else inside >= 0
    kept = np.flatnonzero(Draw.KEEP.of(ids) < chance)
    ranks = (Draw.RANK.of(ids[kept]) * RANKS).astype(np.uint16)
    order = np.argsort(ranks, kind="stable")
    return Spots(places.take(kept[order], axis=1), ranks[order], ids[kept[order]])


def _corners(samples: np.ndarray) -> list[np.ndarray]:
    return [samples[:-1, :-1], samples[:-1, 1:], samples[1:, :-1], samples[1:, 1:]]


def _ends(low: float, high: float, most: float) -> tuple[float, float]:
    """The end of a range is no limit, and nothing thins out towards it."""
    return low or -math.inf, high if high < most else math.inf
