"""A tile's water: an object of its own under the tile's, so that nothing lands on it."""

from typing import Any

import bpy
import numpy as np

from ...core.materials.colors import to_linear
from ...core.meshing.parts import WATER
from ...core.tiles.content import Part
from ...core.tiles.store import fetch
from ...core.tiles.tileset import Tile, TileSet
from ..data import arrays, undoing
from . import shading
from .nodes import Graph, Wire

WATER_OBJECT = "quadterra_water"
"""On a tile's object: that of its water."""
WATER_KEY = "quadterra_water_key"
"""On that object: the part that it holds, or "" once the tile is dry."""
RIPPLE_SIZE, RIPPLE_STRENGTH = 0.9, 0.3
_TEMPLATE = ".QuadTerra Water"


def water_of(target: Any) -> Any:
    water = target.get(WATER_OBJECT)
    return water if water and water.parent == target and water.users_collection else None


def with_water(target: Any) -> list[Any]:
    return [target, water] if (water := water_of(target)) else [target]


def holds_water(target: Any, tile: Tile) -> bool:
    water = water_of(target)
    return (water[WATER_KEY] if water else "") == "".join(tile.part_keys)


def fill_water(target: Any, tile: Tile, tiles: TileSet) -> None:
    if holds_water(target, tile):
        return
    undoing.note_change()
    water = water_of(target) or _new_object(target)
    if water.data.users > 1:
        water.data = water.data.copy()
    water.data.clear_geometry()
    water.data.materials.clear()
    for key in tile.part_keys:
        part = fetch(tiles.store, key, Part)
        mesh, uvs = part.mesh, part.mesh.uvs
        if uvs is not None:
            uvs = abs(uvs - np.array([0, 1], np.float32)).take(mesh.triangles, axis=0)
        arrays.fill_mesh(water.data, mesh.positions, mesh.triangles, mesh.normals, uvs=uvs)
        water.data.materials.append(_material(water.name, part))
    water[WATER_KEY] = "".join(tile.part_keys)


def _new_object(target: Any) -> Any:
    name = f"{target.name} Water"
    water: Any = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    water.parent, water.hide_select, water.visible_shadow = target, True, False
    water.hide_render, water.color = target.hide_render, WATER.color
    target.users_collection[0].objects.link(water)
    target[WATER_OBJECT] = water
    return water


def _material(name: str, part: Part) -> Any:
    image = part.images.get("color")
    key = f"{_TEMPLATE} {bool(image)}"
    template: Any = bpy.data.materials.get((key, None))  # pyright: ignore
    material = (template or _template(key, bool(image))).copy()
    material.name = name
    if image:
        material.node_tree.nodes["color"].image = shading.packed_image(name, image, False)
    return material


def _template(name: str, has_image: bool) -> Any:
    """It follows formats/godot/water.gdshader."""
    material, surface = shading.new_material(name, "water")
    material.surface_render_method, material.roughness = "BLENDED", WATER.roughness
    material.diffuse_color = plain = *to_linear(np.array(WATER.color[:3])), WATER.color[3]
    graph = Graph(material.node_tree)
    if has_image:
        color, alpha = graph.node("TexImage", name="color", extension="EXTEND")
        graph.tree.nodes.active = color.socket.node  # Solid shading shows this one.
    else:
        color, alpha = graph.vector(*plain[:3]), graph.math("ADD", plain[3], 0.0)
    normal = _rippled(graph)
    # A low glance sees the sky in it, and less of the bed.
    mirrored = graph.math("POWER", graph.node("LayerWeight", 0.5, normal)[1], 4.0)
    graph.feed(surface.inputs["Base Color"], color * (mirrored * -0.6 + 1.0))
    graph.feed(surface.inputs["Alpha"], graph.mix(alpha, (alpha * 4.0).clamped(), mirrored))
    graph.feed(surface.inputs["Normal"], normal)
    graph.feed(surface.inputs["Roughness"], WATER.roughness)
    graph.feed(surface.inputs["IOR"], 1.33)
    return material


def _rippled(graph: Graph) -> Wire:
    place, up = graph.node("NewGeometry")[:2]
    noise = graph.node("TexNoise", place, noise_dimensions="2D")[1]
    graph.feed(noise.socket.node.inputs["Scale"], 1 / RIPPLE_SIZE)
    graph.feed(noise.socket.node.inputs["Detail"], 2.0)
    graph.feed(noise.socket.node.inputs["Roughness"], 0.8)
    tilt = (noise - (0.5, 0.5, 0.5)) * (RIPPLE_STRENGTH, RIPPLE_STRENGTH, 0.0)
    return graph.math("NORMALIZE", up + tilt)
