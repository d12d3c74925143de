"""The tiler of height terrain."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...settings import BuildSettings
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.stack.water import Waters
from ...tree import Node
from ..content import GridStandIn
from ..runner import Runner
from ..tiler import Tiler
from ..tileset import Tile, TileSet
from .checks import check_heights
from .coloring import Colorist, tint_range
from .ladder import LIGHT_DRAFT, ErrorCurve
from .levels import LevelMesher
from .planning import Planner
from .sampling import Sampler
from .summaries import Summaries
from .tree import TileTree
from .watering import Watering


class HeightTiler(Tiler[HeightTerrain]):
    least_data, has_coarse_stand_ins = "three neighbouring samples with heights", True

    @classmethod
    def tile_size(
        cls, terrain: HeightTerrain, settings: BuildSettings, automatic: dict[str, Any]
    ) -> int:
        if settings.max_triangles:
            return super().tile_size(terrain, settings, automatic)
        curve = ErrorCurve(terrain)
        # Textures weigh by the cell, whatever the triangles.
        largest = 256 if settings.textures else 1024
        return curve.tile_size(_max_error(curve, settings, automatic), largest)

    def build(self, runner: Runner) -> Steps[tuple[dict[Node, Tile], float]]:
        sampler, settings = self._sampler, self.settings
        if settings.max_triangles and settings.seams == "locked":
            raise QuadTerraError(
                "A triangle budget needs a heightmap with skirts", advice="give max_error"
            )
        max_error, tolerances, light = settings.max_error or 0.0, None, 0
        is_hasty = "ladder" in self.automatic
        if not settings.max_triangles:
            tolerances, light = self._ladder()
            max_error = tolerances[0]
        summaries = Summaries(sampler, runner)
        sampler = replace(sampler, thinned=summaries.heights)
        colorist = self._colorist(sampler, settings.drape)
        self.notices += colorist.notices
        planner = Planner(sampler, summaries, colorist, max_error, light)
        tiles = yield from TileTree(LevelMesher(planner, runner), tolerances, is_hasty).grow()
        if settings.max_triangles:
            leaves = tiles.keys() - {key.parent() for key in tiles}
            max_error = max((tiles[key].error for key in leaves), default=0.0)
        waters = Waters(self.terrain)
        self.notices += waters.notices
        yield from Watering(tiles, waters, sampler, runner).run()
        return tiles, max_error

    def check(self, tiles: TileSet) -> Steps[list[str]]:
        return check_heights(tiles, self._sampler)

    def stand_in(self, key: Node) -> GridStandIn:
        return self._stand_in_colorist.stand_in(*self.lattice(key))

    def slopes(self, key: Node) -> tuple[np.ndarray, np.ndarray]:
        key = min(key, self.grid.root)
        return self._sampler.samples(key, key.level).slopes

    @cached_property
    def needs_places(self) -> bool:
        return bool(self.globe and not self.globe.can_unbend())

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.terrain, self.settings, self.grid, self.globe)

    @cached_property
    def _stand_in_colorist(self) -> Colorist:
        drape = self.settings.drape
        return self._colorist(self._sampler, drape if drape and drape.is_file() else None)

    def _ladder(self) -> tuple[list[float], int]:
        """The tolerance of each level, and the vertices of a draft that is not worth splitting."""
        sampler, automatic, size = self._sampler, self.automatic, self.grid.size
        top = self.grid.root.level
        if len(automatic.get("ladder", ())) != top + 1:
            curve = ErrorCurve(self.terrain)
            max_error = _max_error(curve, self.settings, automatic)
            automatic["ladder"] = curve.ladder(max_error, size, top, sampler.lattice)
        return automatic["ladder"], min(LIGHT_DRAFT, size * size // 2)

    def _colorist(self, sampler: Sampler, drape: Path | None) -> Colorist:
        ends = self.automatic.setdefault("tint range", tint_range(self.terrain))
        return Colorist(sampler, ends, drape if self.settings.textures else None)


def _max_error(curve: ErrorCurve, settings: BuildSettings, automatic: dict[str, Any]) -> float:
    if settings.max_error is None and "max_error" not in automatic:
        automatic["max_error"] = curve.default_error()
    return automatic["max_error"] if settings.max_error is None else settings.max_error
