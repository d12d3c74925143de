"""Godot 4: a scene of one .glb per tile, which switch by their visibility ranges."""

import json
import math
from functools import cache, partial

import numpy as np

from ...support.steps import Progress, Steps
from ...tiles.choosing import switch_distance
from ...tiles.content import Part
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..gltf.document import Glb
from ..instancing import switching
from ..output import TileOutput
from .ground import GroundShading
from .importing import IMAGE_SETTINGS, MESH_SETTINGS, add_imported
from .instances import MultiMeshes
from .resources import quoted
from .water import WaterShading

ENTRY = "terrain.tscn"


def write(output: TileOutput) -> Steps[bytes]:
    tiles, ground, water = output.tiles, GroundShading(output), WaterShading()
    resources, nodes, editable, multimeshes = [], [], [], MultiMeshes(output)
    coarser: dict[Node, str | None] = {tiles.root.key: None}
    for done, tile in enumerate(tiles, 1):
        name = f"Tile_{tile.label}"
        coarser |= dict.fromkeys(tile.children, name if tile.triangle_count else coarser[tile.key])
        groups = output.instancer.groups(tile)
        if tile.triangle_count:
            glb = Glb(tiles, output.settings)
            content = tiles.content(tile, collision=not tile.children)
            content = multimeshes.with_collision(content, groups)
            images = cache(partial(_images, output, tile))
            glb.add("Mesh", tile, content, images)
            file = "tiles/" + add_imported(output, tile, "glb", glb.content(), MESH_SETTINGS)
            resources.append(f'[ext_resource type="PackedScene" path="{file}" id="{name}"]')
            look = ground.override(tile, images(content.parts[0]))
            look += water.override(tile, content, images)
            middle = Box.around(np.vstack([part.mesh.positions for part in content.parts])).centre
            screen_error = output.settings.screen_error
            begin = _switch_range(switching(tile, groups, screen_error), middle, screen_error)
            nodes += _nodes(output, tile, name, coarser[tile.key], look, begin)
            nodes += multimeshes.nodes(tile, groups, coarser[tile.key], middle, begin)
            editable.append(f'[editable path="{name}"]')
        elif groups and not tile.children:
            nodes.append(f'[node name="{name}" type="Node3D" parent="."]')
            nodes += multimeshes.nodes(tile, groups, coarser[tile.key], tile.box.centre, 0)
        yield Progress("Writing", done, len(tiles))
    root = f'[node name="Terrain" type="Node3D"]\nmetadata/terrain = {quoted(tiles.name)}'
    root += f"\nmetadata/files = {json.dumps(output.attached)}"
    sections = ["[gd_scene format=3]", "\n".join(resources + water.files + multimeshes.files)]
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
    name: str,
    coarser: str | None,
    look: list[str],
    begin: float,
) -> list[str]:
    instance = [
        f'[node name="{name}" parent="." instance=ExtResource("{name}")]',
        f"metadata/depth = {output.tiles.depth(tile)}",
        f"metadata/error = {float(tile.error)!r}",
        f"metadata/traits = PackedStringArray({', '.join(map(quoted, tile.traits))})",
    ]
    # Ranges count only on the mesh inside the instance.
    mesh = [f'[node name="Mesh" parent="{name}" index="0"]', *look]
    if coarser:
        mesh.append(f'visibility_parent = NodePath("../../{coarser}/Mesh")')
    if tile.children:
        mesh.append(f"visibility_range_begin = {begin!r}")
    return ["\n".join(instance), "\n".join(mesh)]


def _switch_range(tile: Tile, middle: np.ndarray, screen_error: float) -> float:
    """Godot measures to the middle of the mesh, but any corner of the box may be the nearest."""
    radius = math.hypot(*np.abs(tile.box - middle).max(axis=0))
    return radius + float(switch_distance(tile.error, screen_error))
