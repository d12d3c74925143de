"""Textures for the palette, from Blender's images and materials."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...core.materials.colors import to_srgb
from ...core.materials.material import Material
from ...core.materials.textures import TextureSet
from ...core.sources.textures import with_image
from ...core.support.errors import QuadTerraError
from . import sessions
from .images import pixels_in


def with_file(material: Material, name: str, path: Path) -> Material:
    """`name` is that of a map. Blender reads the file, so EXR will do."""
    if not path.is_file():
        raise QuadTerraError(f"{path} is not a file")
    image: Any = bpy.data.images.load(str(path))
    try:
        if name != "color":
            image.colorspace_settings.is_data = True
        return _with_pixels(material, name, image, None)
    finally:
        bpy.data.images.remove(image)


def take_chosen(obj: Any) -> None:
    """Copy the look of the Blender materials that entries of a height terrain were given."""
    state = obj.quadterra
    if state.kind != "heights" or not sessions.is_local(obj):
        return
    for position in [e.position for e in state.materials if e.material != e.taken]:
        source = state.materials[position].taken = state.materials[position].material
        if source:
            with sessions.editing(obj) as terrain:
                old = terrain.palette.get(position + 1)
                terrain.palette.set(position + 1, _like(old, source))


def _like(material: Material, source: Any) -> Material:
    """With the images that feed the source's Principled BSDF, or else with its plain values."""
    size = material.textures.size if material.textures else TextureSet.size
    nodes = source.node_tree.nodes if source.node_tree else ()
    outputs = [n for n in nodes if n.type == "OUTPUT_MATERIAL" and n.is_active_output]
    feeding = (link.from_node for n in outputs for link in _upstream(n.inputs[0]))
    surface = next((node for node in feeding if node.type == "BSDF_PRINCIPLED"), None)
    color, roughness, sockets = source.diffuse_color, source.roughness, {}
    if surface:
        base, rough = surface.inputs["Base Color"], surface.inputs["Roughness"]
        color, roughness = base.default_value, rough.default_value
        bumps = {
            link.from_node.type: link.from_node for link in _upstream(surface.inputs["Normal"])
        }
        sockets = {"color": base, "roughness": rough, "height": outputs[0].inputs["Displacement"]}
        if "NORMAL_MAP" in bumps:
            sockets["normal"] = bumps["NORMAL_MAP"].inputs["Color"]
        if "BUMP" in bumps and not sockets["height"].is_linked:
            sockets["height"] = bumps["BUMP"].inputs["Height"]
    is_procedural = surface and sockets["color"].is_linked
    plain = material.color if is_procedural else (*to_srgb(color[:3]).clip(0, 1).tolist(), 1.0)
    material = replace(material, color=plain, roughness=min(max(roughness, 0), 1), textures=None)
    for name, socket in sockets.items():
        if found := _image_behind(socket, is_color=name == "color"):
            node, band = found
            material = _with_pixels(material, name, node.image, band)
            size = _metres(node) or size
    return replace(material, textures=material.textures and replace(material.textures, size=size))


def _upstream(socket: Any) -> Iterator[Any]:
    """The links that lead to a socket, the nearest first."""
    waiting, seen = [socket], set()
    for each in waiting:
        for link in each.links if each.enabled else ():
            if not link.is_muted and link.from_node not in seen:
                seen.add(link.from_node)
                waiting += link.from_node.inputs
                yield link


def _image_behind(socket: Any, is_color: bool) -> tuple[Any, int | None] | None:
    """An image node, and the band that is used if it is only one."""
    band, found = None, []
    for link in _upstream(socket):
        node, output = link.from_node, list(link.from_node.outputs).index(link.from_socket)
        if node.type in ("SEPARATE_COLOR", "SEPXYZ"):
            band = output
        elif node.type == "TEX_IMAGE" and node.image:
            found.append((node, 3 if output else band))
    # A colour is often multiplied by an image of occlusion, which is data.
    return min(
        found, key=lambda f: is_color and f[0].image.colorspace_settings.is_data, default=None
    )


def _metres(node: Any) -> float | None:
    """What an image covers, if it is laid out by position and not by UVs."""
    size = 1.0
    for link in _upstream(node.inputs[0]):
        if link.from_node.type == "MAPPING":
            scale = abs(link.from_node.inputs["Scale"].default_value[0]) or 1
            size *= scale if link.from_node.vector_type == "TEXTURE" else 1 / scale
        elif link.from_socket.identifier in ("Object", "Position"):
            return size
    return None


def _with_pixels(material: Material, name: str, image: Any, band: int | None) -> Material:
    pixels = pixels_in(image)[::-1]
    if band is not None and name in ("roughness", "height"):
        pixels = pixels[..., min(band, pixels.shape[2] - 1)]
    # Blender holds an image of more than 8 bits in linear light.
    if image.is_float and (name == "color" or image.colorspace_settings.name == "sRGB"):
        pixels = to_srgb(pixels)
    return with_image(material, name, pixels, image.name)
