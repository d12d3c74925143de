"""QuadLOD: VRML97 files that each show one tile, or four finer ones from inside a box."""

import json
import math
from pathlib import Path

import numpy as np

from ..steps import Steps
from ..tiles.choosing import square_box, switch_box
from ..tiles.tileset import Box, Tile
from ..tree import Node
from . import vrml
from .vrml import HEADER, quoted, vector
from .writing import Writing

ENTRY = "terrain.wrl"


def write(writing: Writing) -> Steps[bytes]:
    tiles = writing.tiles
    # Each tree file has its own copy: an EXTERNPROTO would resolve addresses in its own folder.
    proto = Path(__file__).with_suffix(".wrl").read_bytes()
    names: dict[Node, str] = {}
    for tile, progress in writing.children_first():
        names[tile.key] = writing.add(tile, "wrl", _geometry(writing, tile))
        if tile.children and tile is not tiles.root:
            node = _quad(writing, tile, names, "")
            names[tile.key] = writing.add(tile, "tree.wrl", HEADER + proto + node.encode())
        yield progress
    about = f"title {quoted(tiles.name)} info {quoted(json.dumps(writing.about()))}"
    scene = f"WorldInfo {{ {about} }}\n{_view(tiles.root.box)}"
    scene += f"DEF Terrain {_quad(writing, tiles.root, names, 'tiles/')}"
    return HEADER + proto + scene.encode(errors="replace")


def _geometry(writing: Writing, tile: Tile) -> bytes:
    tiles = writing.tiles
    color = tiles.textures(tile).get("color")
    texture = color and writing.add(tile, color.suffix, color.data)
    # The same for all tiles, so that borders stay shared; as fine as float32 is at the far end.
    decimals = 3 if np.abs(tiles.root.box).max() > 1e5 and tiles.max_error > 0.5 else 7
    shapes = (
        vrml.shape(part, writing.shadings, texture, decimals)
        for part in writing.shadings.parts(tiles.mesh(tile))
    )
    facts = json.dumps({"key": tile.key, "error": tile.error, "traits": tile.traits})
    start = f"WorldInfo {{ info {quoted(facts)} }}\n"
    start += f"Group {{\nbboxCenter {vector(tile.box.centre)}\nbboxSize {vector(tile.box.size)}\n"
    return b"".join([HEADER, start.encode(), b"children [\n", *shapes, b"]\n}\n"])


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


def _view(box: Box) -> str:
    """From the south, looking down on all of it. The turn makes z the viewer's way up."""
    across = float(np.linalg.norm(box.size))
    tilt = math.radians(35)
    x, y, z = box.centre + 1.3 * across * np.array([0, -math.cos(tilt), math.sin(tilt)])
    return f"""NavigationInfo {{
  type [ "EXAMINE" "FLY" "ANY" ]
  headlight FALSE
  speed {across / 20:.3g}
  avatarSize [ {across / 2000:.3g} 1.6 0.75 ]
  visibilityLimit {across * 100:.3g}
}}
Background {{ skyColor 0.55 0.7 0.9 }}
DirectionalLight {{ direction 0.55 0.35 -0.75 intensity 0.8 ambientIntensity 0.35 }}
Transform {{
  rotation 1 0 0 {math.pi / 2:.6f}
  children Viewpoint {{
    description "Overview"
    position {vector((x, z, -y))}
    orientation 1 0 0 {-tilt:.6f}
  }}
}}
"""
