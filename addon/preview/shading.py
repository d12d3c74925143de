"""Our materials and images. Those of blocks are images of the palette that faces point into."""

from typing import Any

import bpy
import numpy as np

from ...core.materials.palette import Palette
from ...core.meshing.parts import Shadings
from ...core.support.steps import Progress, Steps
from ...core.tiles.content import Texture
from ..data.arrays import set_pixels

REMOVED_AT_ONCE = 64
"""Datablocks: more would hold up the window."""
SIDE = 256
"""Of the palette's images, which have a pixel for every possible index."""
OWNER = "quadterra_terrain"
ROLE = "quadterra_role"
"""Marks the materials, node groups and images that are made and removed here."""


def palette_uvs(indices: np.ndarray) -> np.ndarray:
    """(n, 2) for n palette indices."""
    return (np.stack([indices % SIDE, indices // SIDE], axis=1, dtype=np.float32) + 0.5) / SIDE


def palette_pixels(table: np.ndarray) -> np.ndarray:
    """The image in which `palette_uvs` finds each index's row. Past the end, row 0 stands in."""
    indices = np.arange(SIDE * SIDE, dtype=np.int64).reshape(SIDE, SIDE)
    return table.take(indices * (indices < len(table)), axis=0)


def palette_materials(obj: Any, *, create: bool = True) -> list[Any]:
    """The terrain's own opaque and transparent material."""
    owned = {m[ROLE]: m for m in bpy.data.materials if m.get(OWNER) == obj}
    images = [images_of(material) for material in owned.values()]
    for role in ("opaque", "transparent") if create else ():
        if role not in owned:
            images = images or [[new_image(f"{obj.name} {n}") for n in ("Finishes", "Colors")]]
            owned[role] = _from_palette(f"{obj.name} {role.title()}", role, *images[0])
            owned[role][OWNER] = obj
    return [owned[role] for role in sorted(owned)]


def standalone(name: str, palette: Palette) -> Any:
    """A material for `palette_uvs` that belongs to no terrain."""
    images = [_released(new_image(f"{name} {part}")) for part in ("Finishes", "Colors")]
    material = _released(_from_palette(name, "opaque", *images))
    paint_palette([material], palette)
    return material


def paint_palette(materials: list[Any], palette: Palette) -> None:
    shadings = Shadings(palette)
    brightest = float(shadings.emissions.max())
    finishes = [(1.0, 0, 0), *((m.roughness, m.metalness, m.emission) for m in palette)]
    tables = np.divide(finishes, (1, 1, brightest or 1)), shadings.colors
    for image, table in zip(images_of(materials[0]), tables, strict=True):
        set_pixels(image, palette_pixels(table))
        image.pack()
    for material in materials:
        for node in material.node_tree.nodes:
            if node.type == "MATH":
                node.inputs[1].default_value = brightest


def detached(material: Any, copies: dict[Any, Any]) -> Any:
    """A copy that the preview will never change, of a material of ours and its images."""
    if not material or ROLE not in material:
        return material
    if material not in copies:
        copies[material] = _released(material.copy())
        for node in copies[material].node_tree.nodes:
            if node.type == "TEX_IMAGE":
                if node.image not in copies:
                    copies[node.image] = _released(node.image.copy())
                node.image = copies[node.image]
    return copies[material]


def dropping_unused() -> Steps[None]:
    for blocks in bpy.data.materials, bpy.data.node_groups, bpy.data.images:
        while unused := [b for b in blocks if not b.users and ROLE in b]:
            bpy.data.batch_remove(unused[:REMOVED_AT_ONCE])
            yield Progress("Tidying up", 0, len(unused))


def _from_palette(name: str, role: str, finishes: Any, colors: Any) -> Any:
    material, surface = new_material(name, role)
    finishes.colorspace_settings.is_data = True
    finish = _image_node(material, finishes, -200)
    parts = _node(material, "ShaderNodeSeparateColor", -240, -200)
    glow = _node(material, "ShaderNodeMath", -60, -400)
    glow.operation = "MULTIPLY"
    color = _image_node(material, colors, 200)
    material.node_tree.nodes.active = color  # Solid shading shows this one.
    _link(color.outputs[0], surface.inputs["Base Color"])
    color.interpolation = finish.interpolation = "Closest"
    _link(finish.outputs[0], parts.inputs[0])
    _link(parts.outputs[0], surface.inputs["Roughness"])
    _link(parts.outputs[1], surface.inputs["Metallic"])
    _link(parts.outputs[2], glow.inputs[0])
    _link(glow.outputs[0], surface.inputs["Emission Strength"])
    _link(color.outputs[0], surface.inputs["Emission Color"])
    if role == "transparent":
        _link(color.outputs[1], surface.inputs["Alpha"])
        material.surface_render_method, material.diffuse_color[3] = "BLENDED", 0.6
    return material


def new_material(name: str, role: str) -> tuple[Any, Any]:
    material: Any = bpy.data.materials.new(name)
    material[ROLE], material.roughness = role, 1
    if not material.node_tree:
        material.use_nodes = True
    surface = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    surface.inputs["Roughness"].default_value = 1
    return material, surface


def images_of(material: Any) -> list[Any]:
    return [node.image for node in material.node_tree.nodes if node.type == "TEX_IMAGE"]


def _image_node(material: Any, image: Any, y: int) -> Any:
    node = _node(material, "ShaderNodeTexImage", -560, y)
    node.image, node.extension = image, "EXTEND"
    return node


def _node(material: Any, kind: str, x: int, y: int) -> Any:
    node = material.node_tree.nodes.new(kind)
    node.location = x, y
    return node


def _link(source: Any, target: Any) -> None:
    source.id_data.links.new(source, target)


def new_image(name: str, shape: tuple[int, ...] = (SIDE, SIDE), is_data: bool = False) -> Any:
    image: Any = bpy.data.images.new(name, shape[1], shape[0], alpha=True, is_data=is_data)
    image[ROLE], image.alpha_mode = "image", "CHANNEL_PACKED"
    return image


def packed_image(name: str, texture: Texture, is_data: bool) -> Any:
    """Blender decodes it when it is first drawn."""
    image: Any = bpy.data.images.new(name, 1, 1, is_data=is_data)
    image[ROLE], image.alpha_mode = "image", "CHANNEL_PACKED"
    image.pack(data=texture.data, data_len=len(texture.data))
    image.source = "FILE"
    return image


def _released(block: Any) -> Any:
    for key in OWNER, ROLE:
        block.pop(key, None)
    return block
