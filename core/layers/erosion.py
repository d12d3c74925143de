"""Erosion as a layer. It is not local, so it stores its result and notes what that came from."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from ..settings.eroding import ErosionSettings
from ..support.steps import Progress, Steps
from ..terrain.base import Terrain
from ..terrain.erosion.eroding import MAX_SAMPLES, ErodedLand, erode_steps, feature_size
from ..terrain.erosion.sea import sea_of
from ..terrain.fidelity import Fidelity
from ..terrain.generator.horizon import better_than
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.stack.cells import cells_of
from ..terrain.stack.fields import Field, samples_in
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.patches import Effect, Ground, Place, RegionPatch
from ..terrain.storage.channels import EMPTY
from ..terrain.storage.region import Entry, checksum_of
from ..tree import REGION_SIZE, Rect
from .sea import Sea

_SHADES = 64
"""Few, so that the maps' trees merge and pack well."""


@dataclass(frozen=True, eq=False, repr=False)
class Erosion(TerrainLayer, ErosionSettings):
    """Carve valleys that drain, with ridges, scree and fans"""

    icon = "MOD_OCEAN"

    _: KW_ONLY
    change: Field = field(default=Field(0))
    """The metres that it adds."""
    maps: Mapping[str, Field] = field(default_factory=dict)
    recipe: str = ""
    """The settings and the extent with which it last ran."""
    eroded: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For each region that it ran on, the checksums of all of it and of its heights."""

    def patches(self, ground: Ground) -> Iterator[RegionPatch]:
        change = self.change
        for place in ground.places(change.reach, max(ground.levels, default=0)):
            is_thinned = place.level > change.levels[0]
            yield place.patch(
                _added, change if is_thinned else change.over(place.rect, place.level)
            )

    def shown_maps(self) -> Mapping[str, Field]:
        return self.maps

    def is_stale(self, beneath: Terrain) -> bool:
        regions = _regions_of(beneath)
        if self.recipe != self._recipe(beneath) or regions.keys() != self.eroded.keys():
            return True
        # Painting changes a region too, and is no reason to run again.
        return any(
            regions[name].checksum != whole and _heights_checksum(regions[name]) != heights
            for name, (whole, heights) in self.eroded.items()
        )

    def refreshed(self, beneath: Terrain) -> Steps[Self]:
        terrain = HeightTerrain.check_kind(beneath)
        yield Progress("Eroding", 0, 1)
        rect, level = _site(terrain)
        fields = {"change": Field()}
        if min(rect.shape) > 2:
            source = terrain.window(rect, level)
            cell_size = terrain.cell_size[0] * 2**level, terrain.cell_size[1] * 2**level
            # A level base on which hills were sculpted is a plain, and no sea.
            sea = self._known_sea(terrain)
            sea = sea_of(terrain.beneath(0).window(rect, level)) if sea is None else sea
            land = yield from erode_steps(source, cell_size, self, sea)
            rill = max(feature_size(rect.shape, cell_size, self) / 24, *cell_size)
            arrays = _shades(land, rill**2)
            arrays["change"] = np.nan_to_num(land.heights - source)
            fields = yield from _stored(arrays, rect, level)
        regions = _regions_of(terrain).items()
        eroded = {name: (entry.checksum, _heights_checksum(entry)) for name, entry in regions}
        change, recipe = fields.pop("change"), self._recipe(terrain)
        return self.replace(change=change, maps=fields, recipe=recipe, eroded=eroded)

    def _known_sea(self, beneath: Terrain) -> float | None:
        seas = (sea.level for sea in beneath.layers if isinstance(sea, Sea))
        return max(seas, default=None) if self.sea_level is None else self.sea_level

    def _recipe(self, beneath: Terrain) -> str:
        settings: list[Any] = [getattr(self, option.name) for option in ErosionSettings.options()]
        return repr(
            [
                *settings,
                self._known_sea(beneath),
                *map(float, (*beneath.cell_size, *beneath.bounds)),
            ]
        )


def _added(place: Place, change: Field) -> Effect:
    metres = change.window(place.rect, place.level)
    return Effect(metres != 0, add=metres)


def _regions_of(terrain: Terrain) -> dict[str, Entry]:
    entries = terrain.regions.entries.items()
    return {" ".join(map(str, node)): entry for node, entry in entries if "heights" in entry.leaves}


def _heights_checksum(entry: Entry) -> str:
    return checksum_of(cells_of(entry, "heights", EMPTY["heights"]).tobytes())


def _site(terrain: HeightTerrain) -> tuple[Rect, int]:
    """The samples to erode: the ground without its horizon, at the finest level that fits."""
    site = better_than(terrain, Fidelity.BIOME_ONLY_SIMULATE_HEIGHT)
    site = site if site.regions.levels("heights") else terrain
    level = min(site.regions.levels("heights"), default=0)
    while math.prod(samples_in(site.bounds, level).shape) > MAX_SAMPLES:
        level += 1
    return samples_in(site.bounds, level), level


def _shades(land: ErodedLand, least_flow: float) -> dict[str, np.ndarray]:
    """The maps from 0 to 1. Flow shows from `least_flow` square metres."""
    worn = land.wear[land.wear > 0]
    deep = float(np.quantile(worn[:: worn.size // 65536 + 1], 0.95)) if worn.size else 1.0
    shades = {
        "flow": np.log10(np.maximum(land.flow / least_flow, 1)) / 3,
        "wear": land.wear / deep,
        "deposit": land.deposit / (deep / 16),
    }
    return {name: np.rint(np.minimum(v, 1) * _SHADES) / _SHADES for name, v in shades.items()}


def _stored(arrays: dict[str, np.ndarray], rect: Rect, level: int) -> Steps[dict[str, Field]]:
    fields, parts = dict.fromkeys(arrays, Field()), rect.parts(REGION_SIZE)
    for done, part in enumerate(parts):
        yield Progress("Storing", done, len(parts))
        for name, values in arrays.items():
            fields[name] = fields[name].written(part, values[part.within(rect)], level)
    return fields
