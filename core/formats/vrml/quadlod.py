"""QuadLOD: VRML97 files that each show one tile, or four finer ones from inside a box."""

import json
import math
from pathlib import Path

from ...meshing.parts import GROUND
from ...support.folders import Content
from ...support.steps import Steps
from ...tiles.choosing import square_box, switch_box
from ...tiles.metadata import about
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..instancing import switching
from ..output import TileOutput
from . import nodes as vrml
from .environment import AMBIENT, SKY, SUN, SUNLIGHT, TILT, Overview, sunlit
from .instances import VrmlModels
from .nodes import HEADER, quoted, vector

ENTRY = "terrain.wrl"


def write(output: TileOutput) -> Steps[bytes]:
    tiles = output.tiles
    # Each tree file has its own copy: an EXTERNPROTO would resolve addresses in its own folder.
    proto = Path(__file__).with_suffix(".wrl").read_text("utf-8").encode()
    names: dict[Node, str] = {}
    models, switched = VrmlModels(output), {}
    for tile, progress in output.children_first():
        groups = output.instancer.groups(tile)
        names[tile.key] = output.add(tile, "wrl", _geometry(output, tile, models.nodes(groups)))
        switched[tile.key] = switching(tile, groups, output.settings.screen_error)
        if tile.children and tile is not tiles.root:
            node = _quad(output, switched[tile.key], names, "")
            names[tile.key] = output.add(tile, "tree.wrl", HEADER + proto + node.encode())
        yield progress
    described = json.dumps(about(tiles) | {"files": output.attached})
    info = f"title {quoted(tiles.name)} info {quoted(described)}"
    scene = f"WorldInfo {{ {info} }}\n{_environment(tiles.root.box)}"
    scene += f"DEF Terrain {_quad(output, switched[tiles.root.key], names, 'tiles/')}"
    return HEADER + proto + scene.encode()


def _geometry(output: TileOutput, tile: Tile, instances: list[bytes]) -> Content:
    tiles = output.tiles
    shapes = []
    for part in tiles.content(tile).parts:
        color = part.images.get("color")
        slopes = tiles.slopes(tile) if color and part.name == GROUND.name else None
        color = sunlit(color, *slopes) if color and slopes else color
        texture = color and output.add(tile, color.suffix, color.data)
        shapes += vrml.shape(part, tiles.shadings, texture, bool(slopes))
    start = f"Group {{\nbboxCenter {vector(tile.box.centre)}\nbboxSize {vector(tile.box.size)}\n"
    start += f"children [ WorldInfo {{ info {vrml.info(output, tile)} }}\n"
    return [HEADER, start.encode(), *instances, *shapes, b"]\n}\n"]


def _quad(output: TileOutput, tile: Tile, names: dict[Node, str], folder: str) -> str:
    box = square_box(output.tiles, tile)
    switch = switch_box(output.tiles, tile, output.settings.screen_error)
    fields = [f"parentUrl {quoted(folder + names[tile.key])}"]
    fields += [
        f"child{number}Url {quoted(folder + names[key])}"
        for number, key in enumerate(tile.key.children(), 1)
        if key in tile.children
    ]
    fields += [f"parentCenter {vector(box.centre)}", f"parentSize {vector(box.size)}"]
    fields.append(f"switchSize {vector(switch.size * bool(tile.children))}")
    return "QuadLOD {\n  " + "\n  ".join(fields) + "\n}\n"


def _environment(box: Box) -> str:
    """The turn makes z the viewer's way up."""
    view = Overview.of(box)
    return f"""NavigationInfo {{
  type [ "EXAMINE" "FLY" "ANY" ]
  headlight FALSE
  speed {view.speed:.3g}
  avatarSize [ {vector(view.avatar_size)} ]
  visibilityLimit {view.visibility_limit:.3g}
}}
Background {{ skyColor {vector(SKY)} }}
DirectionalLight {{ direction {vector(SUN)} intensity {SUNLIGHT} ambientIntensity {AMBIENT} }}
Transform {{
  rotation 1 0 0 {math.pi / 2:.7f}
  children DEF Overview Viewpoint {{
    description "Overview"
    position {vector(view.position)}
    orientation 1 0 0 {-TILT:.6f}
  }}
}}
"""
