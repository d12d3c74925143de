"""Godot 4: a scene of one .glb per tile, which switch by their visibility ranges."""

import json
import math

import numpy as np

from ...support.steps import Progress, Steps
from ...tiles.choosing import switch_distance
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..collision import Collider
from ..gltf.document import Glb
from ..output import Writing, printable

ENTRY = "terrain.tscn"
MESH_SETTINGS = b"""[remap]

importer="scene"
importer_version=1
type="PackedScene"

[params]

nodes/use_name_suffixes=true
meshes/ensure_tangents=false
meshes/generate_lods=false
meshes/force_disable_compression=true
gltf/embedded_image_handling=3
"""
"""Godot's own levels and compression move borders."""
IMAGE_SETTINGS = b"""[remap]

importer="texture"
type="CompressedTexture2D"

[params]

compress/mode=0
compress/normal_map=2
mipmaps/generate=true
roughness/mode=1
detect_3d/compress_to=0
"""
"""Block compression would make the texels that neighbours share differ."""


def write(writing: Writing) -> Steps[bytes]:
    tiles, collider = writing.tiles, Collider(writing)
    resources, nodes, editable = [], [], []
    coarser: dict[Node, str | None] = {tiles.root.key: None}
    for done, tile in enumerate(tiles, 1):
        name, file = f"Tile_{tile.label}", f"tiles/{tile.label}.glb"
        coarser |= dict.fromkeys(tile.children, name if tile.triangle_count else coarser[tile.key])
        if tile.triangle_count:
            glb = Glb(writing.shadings, for_godot=True)
            parts = glb.add("Mesh", tiles, tile, _images(writing, tile))
            if not tile.children:
                drawn = {positions: collider.solid(tile, part) for positions, part in parts.items()}
                glb.add_shape("Collision-colonly", drawn, collider.hidden(tile))
            writing.replace(tile, file, glb.content())
            writing.folder.hand_over(f"{file}.import", MESH_SETTINGS)
            resources.append(f'[ext_resource type="PackedScene" path="{file}" id="{name}"]')
            nodes += _nodes(writing, tile, name, coarser[tile.key])
            editable.append(f'[editable path="{name}"]')
        yield Progress("Writing", done, len(tiles))
    root = f'[node name="Terrain" type="Node3D"]\nmetadata/terrain = {_quoted(tiles.name)}'
    sections = ["[gd_scene format=3]", "\n".join(resources), root, *nodes, "\n".join(editable)]
    return "\n\n".join(sections).encode() + b"\n"


def _images(writing: Writing, tile: Tile) -> dict[str, str]:
    """Beside the mesh: those inside it get no mipmaps, or are copied out by Godot."""
    names = {}
    for role, texture in writing.tiles.textures(tile).items():
        names[role] = f"{tile.label}_{role}.{texture.suffix}"
        writing.replace(tile, f"tiles/{names[role]}", texture.data)
        writing.folder.hand_over(f"tiles/{names[role]}.import", IMAGE_SETTINGS)
    return names


def _nodes(writing: Writing, tile: Tile, name: str, coarser: str | None) -> list[str]:
    instance = [
        f'[node name="{name}" parent="." instance=ExtResource("{name}")]',
        f"metadata/depth = {writing.tiles.depth(tile)}",
        f"metadata/error = {float(tile.error)!r}",
        f"metadata/traits = PackedStringArray({', '.join(map(_quoted, tile.traits))})",
    ]
    # Ranges count only on the mesh inside the instance.
    mesh = [f'[node name="Mesh" parent="{name}" index="0"]']
    if coarser:
        mesh.append(f'visibility_parent = NodePath("../../{coarser}/Mesh")')
    if tile.children:
        mesh.append(f"visibility_range_begin = {_switch_range(writing, tile)!r}")
    return ["\n".join(instance), "\n".join(mesh)]


def _switch_range(writing: Writing, tile: Tile) -> float:
    """Godot measures to the middle of the mesh, but any corner of the box may be the nearest."""
    middle = Box.around(writing.tiles.mesh(tile).positions).centre
    radius = math.hypot(*np.abs(tile.box - middle).max(axis=0))
    return radius + float(switch_distance(tile.error, writing.settings.screen_error))


def _quoted(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)
