"""Godot 4: a scene of one .glb per tile, which switch by their visibility ranges."""

import json
import math
from functools import cache, partial

import numpy as np

from ...support.steps import Progress, Steps
from ...tiles.choosing import switch_distance
from ...tiles.content import Part, TileContent
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..gltf.document import Glb
from ..output import TileOutput, printable
from .ground import GroundShading
from .importing import IMAGE_SETTINGS, MESH_SETTINGS, add_imported
from .water import WaterShading

ENTRY = "terrain.tscn"


def write(output: TileOutput) -> Steps[bytes]:
    tiles, ground, water = output.tiles, GroundShading(output), WaterShading()
    resources, nodes, editable = [], [], []
    coarser: dict[Node, str | None] = {tiles.root.key: None}
    for done, tile in enumerate(tiles, 1):
        name = f"Tile_{tile.label}"
        coarser |= dict.fromkeys(tile.children, name if tile.triangle_count else coarser[tile.key])
        if tile.triangle_count:
            glb = Glb(tiles, output.settings)
            content = tiles.content(tile, collision=not tile.children)
            images = cache(partial(_images, output, tile))
            glb.add("Mesh", tile, content, images)
            file = "tiles/" + add_imported(output, tile, "glb", glb.content(), MESH_SETTINGS)
            resources.append(f'[ext_resource type="PackedScene" path="{file}" id="{name}"]')
            look = ground.override(tile, images(content.parts[0]))
            look += water.override(tile, content, images)
            nodes += _nodes(output, tile, content, name, coarser[tile.key], look)
            editable.append(f'[editable path="{name}"]')
        yield Progress("Writing", done, len(tiles))
    root = f'[node name="Terrain" type="Node3D"]\nmetadata/terrain = {_quoted(tiles.name)}'
    root += f"\nmetadata/files = {json.dumps(output.attached)}"
    sections = ["[gd_scene format=3]", "\n".join(resources + water.files)]
    sections += *(yield from ground.resources()), *water.resources()
    sections += root, *nodes, "\n".join(editable)
    return "\n\n".join(sections).encode() + b"\n"


def _images(output: TileOutput, tile: Tile, part: Part) -> dict[str, str]:
    """Beside the mesh: those inside it get no mipmaps, or are copied out by Godot."""
    return {
        role: add_imported(output, tile, f"{role}.{suffix}", data, IMAGE_SETTINGS)
        for role, (data, suffix) in part.images.items()
    }


def _nodes(
    output: TileOutput,
    tile: Tile,
    content: TileContent,
    name: str,
    coarser: str | None,
    look: list[str],
) -> list[str]:
    instance = [
        f'[node name="{name}" parent="." instance=ExtResource("{name}")]',
        f"metadata/depth = {output.tiles.depth(tile)}",
        f"metadata/error = {float(tile.error)!r}",
        f"metadata/traits = PackedStringArray({', '.join(map(_quoted, tile.traits))})",
    ]
    # Ranges count only on the mesh inside the instance.
    mesh = [f'[node name="Mesh" parent="{name}" index="0"]', *look]
    if coarser:
        mesh.append(f'visibility_parent = NodePath("../../{coarser}/Mesh")')
    if tile.children:
        mesh.append(f"visibility_range_begin = {_switch_range(output, tile, content)!r}")
    return ["\n".join(instance), "\n".join(mesh)]


def _switch_range(output: TileOutput, tile: Tile, content: TileContent) -> float:
    """Godot measures to the middle of the mesh, but any corner of the box may be the nearest."""
    middle = Box.around(np.vstack([part.mesh.positions for part in content.parts])).centre
    radius = math.hypot(*np.abs(tile.box - middle).max(axis=0))
    return radius + float(switch_distance(tile.error, output.settings.screen_error))


def _quoted(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)
