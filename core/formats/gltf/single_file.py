"""One .glb of the whole terrain: a depth, or the tiles for a viewpoint."""

import numpy as np

from ...settings import ExportSettings
from ...support.errors import QuadTerraError
from ...support.folders import Content
from ...support.steps import Progress, Steps
from ...tiles.choosing import Chooser
from ...tiles.tileset import Tile, TileSet
from ..instancing import finest
from ..output import TileOutput, printable
from .document import Glb
from .models import GltfModels

ENTRY = "terrain.glb"


def write(output: TileOutput) -> Steps[Content]:
    chosen = _chosen(output.tiles, output.settings)
    glb = Glb(output.tiles, output.settings)
    glb.document["scenes"][0]["name"] = printable(output.tiles.name)
    glb.document["asset"]["extras"] = {"files": output.attached}
    models = GltfModels(output, is_shared=False)
    for done, tile in enumerate(chosen, 1):
        before = glb.length
        glb.add(tile.label, tile, output.tiles.content(tile))
        models.place(glb, _instances(output, tile))
        output.sizes[tile.key] += glb.length - before
        yield Progress("Writing", done, len(chosen))
    return glb.content()


def _instances(output: TileOutput, tile: Tile) -> dict[str, np.ndarray]:
    """Scatters are thinned as the tile is. Objects are all there, however small."""
    instancer, viewpoint = output.instancer, output.settings.viewpoint
    found: dict[str, list[np.ndarray]] = {}
    for name, group in instancer.whole(tile).items():
        if name in instancer.scattered or not tile.children:
            shown = group.shown_from(np.array(viewpoint)) if viewpoint else None
            found[name] = [part.matrices for part in shown] if shown else [finest(group)]
    for leaf in _leaves(output.tiles, tile) if tile.children else ():
        for name, group in instancer.whole(leaf).items() if leaf.instances_key else ():
            if name not in instancer.scattered:
                found.setdefault(name, []).append(group.matrices)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def _leaves(tiles: TileSet, tile: Tile) -> list[Tile]:
    return [leaf for child in tiles.children(tile) for leaf in _leaves(tiles, child)] or [tile]


def _chosen(tiles: TileSet, settings: ExportSettings) -> list[Tile]:
    if settings.viewpoint:
        return Chooser(tiles).choose(settings.viewpoint, settings.screen_error)
    if settings.depth is None:
        return tiles.leaves()
    if settings.depth >= tiles.depth_count:
        raise QuadTerraError(f"depth is {settings.depth}", f"at most {tiles.depth_count - 1}")
    return tiles.at_depth(settings.depth)
