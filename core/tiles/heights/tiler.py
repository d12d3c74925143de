"""The tiles of a height terrain, from the root down to where each meets every criterion."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from ...meshing.heights import skirts
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.heights.terrain import HeightTerrain
from ...tree import Node
from ..content import GridStandIn
from ..runner import Runner
from ..store import fetch
from ..tiler import Tiler
from ..tileset import Box, Tile, TileSet, facing
from .checks import check_heights
from .coloring import Colorist
from .jobs import HeightTile
from .levels import LevelMesher, in_z_order
from .measuring import measure
from .sampling import Sampler
from .tolerances import default_error, level_tolerances, tint_range

HOLE_ERROR = 0.25
"""In its own cells: the least error of a tile whose holes finer tiles outline better."""
SKIRT_MARGIN = 0.05
"""Of the tile's error: covers the pinholes where a vertex meets a neighbour's edge."""


class HeightTiler(Tiler[HeightTerrain]):
    least_data, has_coarse_stand_ins = "three neighbouring samples with heights", True

    def build(self, runner: Runner) -> Steps[tuple[dict[Node, Tile], float]]:
        terrain, settings, automatic = self.terrain, self.settings, self.automatic
        if settings.max_triangles and settings.seams == "locked":
            raise QuadTerraError(
                "A triangle budget needs a heightmap with skirts", advice="give max_error"
            )
        max_error, tolerances = settings.max_error, None
        if not settings.max_triangles:
            if len(automatic.get("tolerances", ())) <= self.grid.root.level:
                max_error = default_error(terrain) if max_error is None else max_error
                automatic["tolerances"] = level_tolerances(terrain, max_error, self.grid.root.level)
            tolerances = automatic["tolerances"]
            max_error = tolerances[0]
        colorist = self._colorist(settings.drape)
        self.notices += colorist.notices
        return _tile_heights(self._sampler, colorist, runner, max_error or 0.0, tolerances)

    def check(self, tiles: TileSet) -> Steps[list[str]]:
        return check_heights(tiles, self._sampler)

    def stand_in(self, key: Node) -> GridStandIn:
        return self._stand_in_colorist.stand_in(*self.lattice(key))

    def slopes(self, key: Node) -> tuple[np.ndarray, np.ndarray]:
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
        return self._colorist(drape if drape and drape.is_file() else None)

    def _colorist(self, drape: Path | None) -> Colorist:
        ends = self.automatic.setdefault("tint range", tint_range(self.terrain))
        return Colorist(self._sampler, ends, drape if self.settings.textures else None)


def _tile_heights(
    sampler: Sampler,
    colorist: Colorist,
    runner: Runner,
    max_error: float,
    tolerances: list[float] | None,
) -> Steps[tuple[dict[Node, Tile], float]]:
    """`tolerances` is by level; without them the triangles are counted."""
    settings, grid, mesher = sampler.settings, sampler.grid, LevelMesher(sampler, runner, max_error)
    tiles: dict[Node, Tile] = {}
    parents: dict[Node, float] = {}  # With the error that their holes and colours call for.
    unmeasured: dict[Node, str] = {}

    keys = [grid.root]
    while keys:
        if tolerances:
            meshes = yield from mesher.mesh(keys, tolerances[keys[0].level])
        else:
            meshes = yield from mesher.mesh_within(keys, settings.max_triangles or 0)
        unproven = {}
        for key, name in meshes.items():
            made = fetch(runner.store, name, HeightTile)
            if not made.box:
                continue
            tiles[key] = Tile(key, made.box, made.error, made.count, name)
            if not sampler.is_complete(key):
                # Most tiles fail at their own samples, and can wait for one pass over the source.
                (unmeasured if tiles[key].error > max_error else unproven)[key] = name
        errors = yield from _remeasure(tiles, unproven, {}, sampler, runner)
        for key in filter(tiles.__contains__, keys):
            mark = "lacking", sampler.fingerprint(key, key.level, materials=True), key in unproven
            lacking = partial(_lacking, colorist, key, key in unproven)
            lacking = lacking() if colorist.drape else runner.recall(mark, lacking)
            tiles[key] = replace(tiles[key], error=max(tiles[key].error, lacking))
            if lacking or key in unmeasured or errors.get(key, 0) > max_error:
                parents[key] = lacking
            yield Progress("Choosing tiles", len(tiles), len(tiles))
        children = (child for key in keys if key in parents for child in key.children())
        keys = in_z_order([child for child in children if sampler.finest(child) is not None])

    # A coarse tile may reach over the rim of a hole into a square that has no ground at all.
    for key in sorted(parents):
        if not any(child in tiles for child in key.children()):
            del tiles[key]
    unmeasured = {key: name for key, name in unmeasured.items() if key in tiles}
    yield from _remeasure(tiles, unmeasured, parents, sampler, runner)
    if settings.seams == "skirt":
        yield from _hang_skirts(tiles, sampler, runner)
    colors = (yield from colorist.bake(list(tiles), runner)) if settings.textures else {}
    traits = _traits(tiles, parents, sampler, runner)
    if settings.max_triangles:
        max_error = max((tiles[key].error for key in tiles.keys() - parents), default=0.0)
    return {
        key: replace(tile, textures_key=colors.get(key), traits=traits.get(key, ()))
        for key, tile in tiles.items()
    }, max_error


def _remeasure(
    tiles: dict[Node, Tile],
    meshes: Mapping[Node, str],
    floors: Mapping[Node, float],
    sampler: Sampler,
    runner: Runner,
) -> Steps[dict[Node, float]]:
    """Set these tiles' errors to what the source shows. Returns them weighted by detail."""
    weighted = {}
    for key, errors in (yield from measure(sampler, runner, meshes)).items() if meshes else ():
        plain, weighted[key] = (
            errors + fetch(runner.store, meshes[key], HeightTile).margin
        ).tolist()
        tiles[key] = replace(tiles[key], error=max(plain, floors.get(key, 0)))
    return weighted


def _lacking(colorist: Colorist, key: Node, may_be_last: bool) -> float:
    """The error that a tile's colours and holes call for."""
    return colorist.blur(key) or (_hole_error(colorist.sampler, key) if may_be_last else 0.0)


def _hole_error(sampler: Sampler, key: Node) -> float:
    blocks = list(sampler.blocks(key))
    covered = sum(
        np.prod(np.subtract(sampler.span(node).shape, 1), dtype=np.int64) for node, _ in blocks
    )
    whole = covered == np.prod(np.subtract(sampler.span(key).shape, 1), dtype=np.int64) and not any(
        np.isnan(sampler.samples(*block).heights[1:-1, 1:-1]).any() for block in blocks
    )
    return 0.0 if whole else HOLE_ERROR * (1 << key.level) * min(sampler.terrain.cell_size)


def _hang_skirts(tiles: dict[Node, Tile], sampler: Sampler, runner: Runner) -> Steps[None]:
    """Give each side the depth by which it rises above any tile of another level across it."""
    profiles = {}
    for key, tile in tiles.items():
        profiles[key] = fetch(runner.store, tile.mesh_key, HeightTile).profiles
        yield Progress("Closing seams", len(profiles), 2 * len(tiles))
    needs: defaultdict[Node, dict[int, tuple[float, float]]] = defaultdict(dict)
    for key, side, other in facing(tiles):
        lines = profiles[key][side], profiles[other][side ^ 1]
        lean = _stray(sampler, lines, side // 2)
        rises = skirts.overhangs(*lines)
        for owner, at, rise in zip((key, other), (side, side ^ 1), rises, strict=True):
            deepest, widest = needs[owner].get(at, (0, 0))
            needs[owner][at] = max(deepest, rise), max(widest, lean)
    for done, (key, sides) in enumerate(needs.items(), len(tiles)):
        tile = tiles[key]
        made = fetch(runner.store, tile.mesh_key, HeightTile)
        margin = SKIRT_MARGIN * made.error + 1e-5 * float(np.abs(tile.box).max())
        hung, leans = [0.0] * 4, [0.0] * 4
        for side, (rise, lean) in sides.items():
            hung[side], leans[side] = rise + margin + lean / skirts.MAX_LEAN, lean
        tile = replace(tile, skirts=tuple(hung), leans=tuple(leans) if any(leans) else ())
        hems = skirts.hems(made.rims, tile.skirts, tile.leans)
        tiles[key] = replace(
            tile,
            box=Box.around(np.vstack([tile.box, *(ends.reshape(-1, 3) for _, ends in hems)])),
            triangle_count=tile.triangle_count + 2 * sum(len(edges) for edges, _ in hems),
        )
        yield Progress("Closing seams", done, 2 * len(tiles))


def _stray(sampler: Sampler, lines: Iterable[np.ndarray], axis: int) -> float:
    """The metres by which two profiles can part sideways. On the globe, a side is a curve."""
    if not sampler.globe:
        return 0.0
    longest = max(map(skirts.longest_edge, lines)) * sampler.terrain.cell_size[axis]
    return sampler.globe.bends[0] * longest**2 / 8 + 2 * sampler.globe.grain


def _traits(
    tiles: Mapping[Node, Tile], parents: Iterable[Node], sampler: Sampler, runner: Runner
) -> dict[Node, tuple[str, ...]]:
    """Of the materials on each tile without children."""
    palette, found = sampler.terrain.palette, {}

    def materials_on(key: Node) -> tuple[int, ...]:
        indices = sampler.materials(key, key.level)
        return () if indices is None else tuple(np.unique(indices[1:-1, 1:-1]).tolist())

    for key in tiles.keys() - parents if any(material.traits for material in palette) else ():
        mark = "materials", sampler.fingerprint(key, key.level, materials=True)
        present = runner.recall(mark, partial(materials_on, key))
        found[key] = tuple(sorted({trait for n in present for trait in palette.get(n).traits}))
    return found
