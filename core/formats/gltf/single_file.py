"""One .glb of the whole terrain: a depth, or the tiles for a viewpoint."""

from ...settings import ExportSettings
from ...support.errors import QuadTerraError
from ...support.folders import Content
from ...support.steps import Progress, Steps
from ...tiles.choosing import Chooser
from ...tiles.tileset import Tile, TileSet
from ..output import TileOutput, printable
from .document import Glb

ENTRY = "terrain.glb"


def write(output: TileOutput) -> Steps[Content]:
    chosen = _chosen(output.tiles, output.settings)
    glb = Glb(output.tiles, output.settings)
    glb.document["scenes"][0]["name"] = printable(output.tiles.name)
    glb.document["asset"]["extras"] = {"files": output.attached}
    for done, tile in enumerate(chosen, 1):
        before = glb.length
        glb.add(tile.label, tile, output.tiles.content(tile))
        output.sizes[tile.key] += glb.length - before
        yield Progress("Writing", done, len(chosen))
    return glb.content()


def _chosen(tiles: TileSet, settings: ExportSettings) -> list[Tile]:
    if settings.viewpoint:
        return Chooser(tiles).choose(settings.viewpoint, settings.screen_error)
    if settings.depth is None:
        return tiles.leaves()
    if settings.depth >= tiles.depth_count:
        raise QuadTerraError(f"depth is {settings.depth}", f"at most {tiles.depth_count - 1}")
    return tiles.at_depth(settings.depth)
