"""QuadLOD: VRML97 files that each show one tile, or four finer ones from inside a box."""

import json
import math
from pathlib import Path

from ...support.folders import Content
from ...support.steps import Steps
from ...tiles.choosing import square_box, switch_box
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..output import Writing
from . import nodes as vrml
from .environment import AMBIENT, SKY, SUN, SUNLIGHT, TILT, Overview, sunlit
from .nodes import HEADER, quoted, vector

ENTRY = "terrain.wrl"


def write(writing: Writing) -> Steps[bytes]:
    tiles = writing.tiles
    # Each tree file has its own copy: an EXTERNPROTO would resolve addresses in its own folder.
    proto = Path(__file__).with_suffix(".wrl").read_text("utf-8").encode()
    names: dict[Node, str] = {}
    for tile, progress in writing.children_first():
        names[tile.key] = writing.add(tile, "wrl", _geometry(writing, tile))
        if tile.children and tile is not tiles.root:
            node = _quad(writing, tile, names, "")
            names[tile.key] = writing.add(tile, "tree.wrl", HEADER + proto + node.encode())
        yield progress
    about = f"title {quoted(tiles.name)} info {quoted(json.dumps(writing.about()))}"
    scene = f"WorldInfo {{ {about} }}\n{_scenery(tiles.root.box)}"
    scene += f"DEF Terrain {_quad(writing, tiles.root, names, 'tiles/')}"
    return HEADER + proto + scene.encode()


def _geometry(writing: Writing, tile: Tile) -> Content:
    tiles = writing.tiles
    color = tiles.textures(tile).get("color")
    lit = color and sunlit(writing, tile, color)
    texture = color and writing.add(tile, color.suffix, (lit or color).data)
    shapes = (
        piece
        for part in writing.shadings.parts(tiles.mesh(tile))
        for piece in vrml.shape(part, writing.shadings, texture, bool(lit))
    )
    start = f"Group {{\nbboxCenter {vector(tile.box.centre)}\nbboxSize {vector(tile.box.size)}\n"
    start += f"children [ WorldInfo {{ info {vrml.info(writing, tile)} }}\n"
    return [HEADER, start.encode(), *shapes, b"]\n}\n"]


def _quad(writing: Writing, tile: Tile, names: dict[Node, str], folder: str) -> str:
    box = square_box(writing.tiles, tile)
    switch = switch_box(writing.tiles, tile, writing.settings.screen_error)
    fields = [f"parentUrl {quoted(folder + names[tile.key])}"]
    fields += [
        f"child{number}Url {quoted(folder + names[key])}"
        for number, key in enumerate(tile.key.children(), 1)
        if key in tile.children
    ]
    fields += [f"parentCenter {vector(box.centre)}", f"parentSize {vector(box.size)}"]
    fields.append(f"switchSize {vector(switch.size * bool(tile.children))}")
    return "QuadLOD {\n  " + "\n  ".join(fields) + "\n}\n"


def _scenery(box: Box) -> str:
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
