"""A Blender material as far as other programs can show it, and the way back."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.layers.models import ModelMaterial
from ...core.materials.colors import to_srgb
from ...core.support.images import encode_image
from ...core.tiles.runner import digest
from ..preview.nodes import Graph
from .arrays import pixels_of

COLORS = "Color"
"""The attribute in which a model that is made from its copy has its vertex colours."""
_KEPT_IMAGES = 8
_CARRIED = {"TEX_IMAGE", "NORMAL_MAP", "VERTEX_COLOR", "ATTRIBUTE", "SEPARATE_COLOR"}
_CARRIED |= {"UVMAP", "TEX_COORD", "REROUTE", "BSDF_PRINCIPLED"}

Channel = tuple[Any, int] | None
"""An image and one of its bands; None is white."""
_merged: dict[str, bytes] = {}


def look_of(material: Any) -> ModelMaterial:
    """The Principled BSDF's values, and the first image behind each of its inputs."""
    if not material:
        return ModelMaterial()
    if not (shader := _shader(material)):
        return ModelMaterial(material.name, tuple(material.diffuse_color), material.roughness)
    inputs = shader.inputs
    names = "Base Color", "Alpha", "Roughness", "Metallic", "Normal", "Emission Color"
    color, alpha, rough, metal, normal, glow = (_image_behind(inputs[name]) for name in names)
    if inputs["Base Color"].is_linked:
        rgb = (1.0,) * 3 if color or has_vertex_colors(material) else material.diffuse_color[:3]
    else:
        rgb = inputs["Base Color"].default_value[:3]
    if not any(node.type == "NORMAL_MAP" for node, _ in _upstream(inputs["Normal"])):
        normal = None  # That of a Bump node holds heights.
    bands = {
        "color": [*_rgb(color), *[alpha] * bool(alpha)],
        "surface": [None, rough, metal],
        "normal": _rgb(normal),
        "emission": _rgb(glow),
    }
    opacity = 1.0 if inputs["Alpha"].is_linked else inputs["Alpha"].default_value
    strength = inputs["Emission Strength"].default_value
    light = (1.0,) * 3 if glow else inputs["Emission Color"].default_value[:3]
    return ModelMaterial(
        material.name,
        (rgb[0], rgb[1], rgb[2], opacity),
        1.0 if rough else inputs["Roughness"].default_value,
        1.0 if metal else inputs["Metallic"].default_value,
        (light[0] * strength, light[1] * strength, light[2] * strength),
        "mask" if alpha else "blend" if opacity < 1 else "opaque",
        not material.use_backface_culling,
        {role: _file(each, role) for role, each in bands.items() if any(each)},
    )


def lost_of(material: Any) -> str:
    """The nodes that `look_of` passes over, in words."""
    nodes = material.node_tree.nodes if material.node_tree else ()
    outputs = [node for node in nodes if node.type == "OUTPUT_MATERIAL"]
    used = [node for output in outputs for each in output.inputs for node, _ in _upstream(each)]
    lost = sorted({node.bl_label for node in used if node.type not in _CARRIED})
    return f"the {', '.join(lost)} {'nodes' if len(lost) > 1 else 'node'}" if lost else ""


def has_vertex_colors(material: Any) -> bool:
    shader = material and _shader(material)
    behind = _upstream(shader.inputs["Base Color"]) if shader else ()
    return any(node.type in ("VERTEX_COLOR", "ATTRIBUTE") for node, _ in behind)


def material_from(look: ModelMaterial, has_colors: bool) -> Any:
    material: Any = bpy.data.materials.new(look.name)
    if not material.node_tree:
        material.use_nodes = True
    material.diffuse_color, material.use_backface_culling = look.color, not look.is_double_sided
    graph, inputs = Graph(material.node_tree), _shader(material).inputs
    images = {role: graph.node("TexImage", image=_image(look, role)) for role in look.images}
    inputs["Base Color"].default_value, inputs["Alpha"].default_value = look.color, look.color[3]
    inputs["Roughness"].default_value = look.roughness
    inputs["Metallic"].default_value = look.metalness
    inputs["Emission Color"].default_value = *look.emission, 1
    inputs["Emission Strength"].default_value = 1
    tints = [images["color"][0]] if "color" in images else []
    tints += graph.node("VertexColor", layer_name=COLORS)[:1] if has_colors else []
    if tints:
        color = tints[0] * tints[1] if len(tints) > 1 else tints[0]
        graph.feed(inputs["Base Color"], color if min(look.color) == 1 else color * look.color[:3])
    if "color" in images and look.alpha_mode != "opaque":
        graph.feed(inputs["Alpha"], images["color"][1])
    if "surface" in images:
        _, rough, metal = graph.node("SeparateColor", images["surface"][0])
        graph.feed(inputs["Roughness"], rough * look.roughness)
        graph.feed(inputs["Metallic"], metal * look.metalness)
    if "normal" in images:
        graph.feed(inputs["Normal"], graph.node("NormalMap", None, images["normal"][0])[0])
    if "emission" in images:
        graph.feed(inputs["Emission Color"], images["emission"][0] * look.emission)
    return material


def _image(look: ModelMaterial, role: str) -> Any:
    image: Any = bpy.data.images.new(f"{look.name} {role}", 1, 1)
    image.pack(data=look.images[role], data_len=len(look.images[role]))
    image.source = "FILE"
    image.colorspace_settings.is_data = role in ("surface", "normal")
    return image


def _shader(material: Any) -> Any:
    nodes = material.node_tree.nodes if material.node_tree else ()
    shaders = [node for node in nodes if node.type == "BSDF_PRINCIPLED"]
    return next((node for node in shaders if node.outputs[0].is_linked), None)


def _upstream(socket: Any) -> list[tuple[Any, Any]]:
    """The nodes that feed an input, each with its output that does; the nearest first."""
    found = [(link.from_node, link.from_socket) for link in socket.links]
    for node, _ in found:
        links = (link for each in node.inputs if each.is_linked for link in each.links)
        found += [
            pair for link in links if (pair := (link.from_node, link.from_socket)) not in found
        ]
    return found


def _image_behind(socket: Any) -> Channel:
    band = 0
    for node, output in _upstream(socket):
        if node.type == "SEPARATE_COLOR":
            band = list(node.outputs).index(output)
        if node.type == "TEX_IMAGE" and node.image and all(node.image.size):
            return node.image, 3 if output.name == "Alpha" else band
    return None


def _rgb(channel: Channel) -> list[Channel]:
    return [channel and (channel[0], band) for band in range(3)]


def _file(channels: list[Channel], role: str) -> bytes:
    """The image's own file if that will do, and else a PNG of these bands."""
    images = list(dict.fromkeys(channel[0] for channel in channels if channel))
    files = [_bytes_of(image) for image in images]
    is_whole = channels == [(images[0], band) for band in range(len(channels))]
    if is_whole and files[0] and images[0].file_format in ("PNG", "JPEG"):
        return files[0]
    key = digest(role, [c and (images.index(c[0]), c[1]) for c in channels], list(map(hash, files)))
    if not (all(files) and key in _merged):
        if len(_merged) >= _KEPT_IMAGES:
            del _merged[next(iter(_merged))]
        _merged[key] = encode_image(_pixels(channels, role in ("color", "emission")), "png")
    return _merged[key]


def _bytes_of(image: Any) -> bytes:
    """Empty unless a file holds it as it is now."""
    if image.source != "FILE" or image.is_dirty:
        return b""
    if image.packed_file:
        return image.packed_file.data
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    return path.read_bytes() if path.is_file() else b""


def _pixels(channels: list[Channel], is_color: bool) -> np.ndarray:
    read = {image: pixels_of(image)[::-1] for image in {c[0] for c in channels if c}}
    shape = np.max([pixels.shape[:2] for pixels in read.values()], axis=0)
    merged = np.full((*shape, len(channels)), 255, np.uint8)
    for place, (image, band) in ((n, c) for n, c in enumerate(channels) if c):
        values = read[image][..., min(band, image.channels - 1)]
        values = to_srgb(values) if is_color and place < 3 and image.is_float else values
        at = (
            np.arange(n, dtype=np.int64) * m // n for n, m in zip(shape, values.shape, strict=True)
        )
        merged[..., place] = (values.clip(0, 1) * 255).round()[np.ix_(*at)]
    return merged
