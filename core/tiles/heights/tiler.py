"""The tiles of a height terrain, from the root down to where each meets every criterion."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ...meshing.heights import skirts
from ...support.steps import Progress, Steps
from ...tree import Node
from ..runner import Runner
from ..tileset import Box, Tile, facing
from .coloring import Colorist
from .levels import LevelMesher, in_z_order
from .measuring import measure
from .sampling import Sampler
from .tolerances import default_error, level_tolerances

HOLE_ERROR = 0.25
"""In its own cells: the least error of a tile whose holes finer tiles outline better."""
SKIRT_MARGIN = 0.05
"""Of the tile's error: covers the pinholes where a vertex meets a neighbour's edge."""


def tile_heights(sampler: Sampler, runner: Runner) -> Steps[tuple[dict[Node, Tile], float]]:
    """Unlinked tiles, and the error that the finest keep to."""
    settings, grid = sampler.settings, sampler.grid
    max_error = settings.max_error
    if max_error is None:
        max_error = 0.0 if settings.max_triangles else default_error(sampler.terrain)
    mesher, colorist = LevelMesher(sampler, runner, max_error), Colorist(sampler)
    tiles: dict[Node, Tile] = {}
    parents: dict[Node, float] = {}  # With the error that their holes and colours call for.
    unmeasured: dict[Node, str] = {}

    keys = [grid.root]
    while keys:
        if settings.max_triangles:
            meshes = yield from mesher.mesh_within(keys, settings.max_triangles)
        else:
            tolerances = level_tolerances(sampler.terrain, max_error, grid.root.level)
            meshes = yield from mesher.mesh(keys, tolerances[keys[0].level])
        doubtful = {}
        for key, name in meshes.items():
            arrays = runner.store[name]
            if not (count := int(arrays["count"])):
                continue
            tiles[key] = Tile(key, Box.around(arrays["box"]), float(arrays["error"]), count, name)
            if not sampler.is_complete(key):
                # Most tiles fail at their own samples, and can wait for one pass over the source.
                (unmeasured if tiles[key].error > max_error else doubtful)[key] = name
        errors = yield from _remeasure(tiles, doubtful, {}, sampler, runner)
        for key in filter(tiles.__contains__, keys):
            lacking = colorist.blur(key) or (key in doubtful and _hole_error(sampler, key))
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
    traits = _traits(tiles, parents, sampler)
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
        plain, weighted[key] = (errors + runner.store[meshes[key]]["margin"]).tolist()
        tiles[key] = replace(tiles[key], error=max(plain, floors.get(key, 0)))
    return weighted


def _hole_error(sampler: Sampler, key: Node) -> float:
    blocks = list(sampler.blocks(key))
    covered = sum(np.prod(np.subtract(sampler.span(node).shape, 1)) for node, _ in blocks)
    whole = covered == np.prod(np.subtract(sampler.span(key).shape, 1)) and not any(
        np.isnan(sampler.samples(*block).heights[1:-1, 1:-1]).any() for block in blocks
    )
    return 0.0 if whole else HOLE_ERROR * (1 << key.level) * min(sampler.terrain.cell_size)


def _hang_skirts(tiles: dict[Node, Tile], sampler: Sampler, runner: Runner) -> Steps[None]:
    """Give each side the depth by which it rises above any tile of another level across it."""
    profiles = {}
    for key, tile in tiles.items():
        arrays = runner.store[tile.mesh_key]
        profiles[key] = [arrays[f"profile {side}"] for side in skirts.SIDES]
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
        arrays = runner.store[tile.mesh_key]
        margin = SKIRT_MARGIN * float(arrays["error"]) + 1e-5 * float(np.abs(tile.box).max())
        hung, leans = [0.0] * 4, [0.0] * 4
        for side, (rise, lean) in sides.items():
            hung[side], leans[side] = rise + margin + lean / skirts.MAX_LEAN, lean
        tile = replace(tile, skirts=tuple(hung), leans=tuple(leans) if any(leans) else ())
        hems = skirts.hems(arrays, tile.skirts, tile.leans)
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
    tiles: Mapping[Node, Tile], parents: Iterable[Node], sampler: Sampler
) -> dict[Node, tuple[str, ...]]:
    """Of the materials on each tile without children."""
    palette, found = sampler.terrain.palette, {}
    for key in tiles.keys() - parents if any(material.traits for material in palette) else ():
        indices = sampler.materials(key, key.level)
        present = [] if indices is None else np.unique(indices[1:-1, 1:-1]).tolist()
        found[key] = tuple(sorted({trait for n in present for trait in palette.get(n).traits}))
    return found
