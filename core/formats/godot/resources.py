"""Godot's own files for a model and for a MultiMesh. A scene cannot refer to a mesh in a .glb."""

import json

import numpy as np

from ...layers.models import ModelMaterial, ModelPart, SceneModel
from ...materials.colors import to_srgb
from ..gltf.container import fractions
from ..gltf.document import y_up
from ..instancing import Y_UP, tangents, turned
from ..output import TileOutput, printable
from ..vrml.numbers import to_text
from .importing import MODEL_IMAGE_SETTINGS

_VERTEX, _NORMAL, _TANGENT, _COLOR, _UV, _INDEX, _LAYOUT_2 = (
    1 << n for n in (0, 1, 2, 3, 4, 12, 35)
)
_TRANSPARENCY = {"opaque": 0, "mask": 2, "blend": 4}
_GREEN, _BLUE = 1, 2


def quoted(text: str) -> str:
    return json.dumps(printable(text), ensure_ascii=False)


def array_mesh(output: TileOutput, model: SceneModel) -> bytes:
    """A .tres with the model's materials, whose images are added to the output."""
    files: dict[str, str] = {}
    materials, surfaces = [], []
    for number, part in enumerate(model.parts):
        images = {}
        for role in part.material.images if part.uvs is not None else ():
            file = output.add_image(part.material, role)
            if file not in files:
                output.folder.hand_over(f"tiles/{file}.import", MODEL_IMAGE_SETTINGS)
            images[role] = f'ExtResource("{files.setdefault(file, str(len(files)))}")'
        materials.append(f'[sub_resource type="StandardMaterial3D" id="{number}"]')
        fields = _material(part.material, images, part.colors is not None)
        materials += (f"{key} = {value}" for key, value in fields.items())
        fields = _surface(part) | {"material": f'SubResource("{number}")'}
        surfaces.append("{" + ", ".join(f'"{k}": {value}' for k, value in fields.items()) + "}")
    lines = [
        '[gd_resource type="ArrayMesh" format=3]',
        *(f'[ext_resource type="Texture2D" path="{file}" id="{n}"]' for file, n in files.items()),
        *materials,
        f"[resource]\nresource_name = {quoted(model.name)}\n_surfaces = [{', '.join(surfaces)}]\n",
    ]
    return "\n".join(lines).encode()


def multimesh(mesh_file: str, matrices: np.ndarray) -> bytes:
    """A .tres. A binary resource could not name its mesh by a relative path."""
    rows = turned(matrices, Y_UP)[:, :3].astype(np.float64)
    numbers = to_text(rows.round(5).reshape(-1, 1), 7, b",")[1:]
    start = f"""[gd_resource type="MultiMesh" format=3]
[ext_resource type="ArrayMesh" path="{mesh_file}" id="0"]
[resource]
transform_format = 1
instance_count = {len(rows)}
mesh = ExtResource("0")
buffer = PackedFloat32Array("""
    return start.encode() + numbers + b")\n"


def aabb(low: np.ndarray, high: np.ndarray) -> str:
    """From corners with z up."""
    numbers = low[0], low[2], -high[1], *np.subtract(high, low)[[0, 2, 1]]
    return f"AABB({', '.join(f'{number:.9g}' for number in numbers)})"


def _material(look: ModelMaterial, images: dict[str, str], has_colors: bool) -> dict[str, object]:
    fields: dict[str, object] = {
        "resource_name": quoted(look.name),
        "transparency": _TRANSPARENCY[look.alpha_mode],
        "cull_mode": 2 * look.is_double_sided,
        "vertex_color_use_as_albedo": json.dumps(has_colors),
        "vertex_color_is_srgb": "true",
        "albedo_color": _color(look.color[:3], look.color[3]),
        "metallic": look.metalness,
        "roughness": look.roughness,
    }
    if "color" in images:
        fields["albedo_texture"] = images["color"]
    if "surface" in images:
        fields |= {"roughness_texture": images["surface"], "roughness_texture_channel": _GREEN}
        fields |= {"metallic_texture": images["surface"], "metallic_texture_channel": _BLUE}
    if "normal" in images:
        fields |= {"normal_enabled": "true", "normal_texture": images["normal"]}
    if (most := max(look.emission)) > 0:
        fields |= {"emission_enabled": "true", "emission_energy_multiplier": most}
        fields["emission"] = _color(tuple(np.divide(look.emission, most)), 1)
        if "emission" in images:
            fields |= {"emission_operator": 1, "emission_texture": images["emission"]}
    return fields


def _surface(part: ModelPart) -> dict[str, object]:
    """Positions, then normals with tangents; colours with UVs; and clockwise triangles."""
    count, flags = len(part.positions), _VERTEX | _NORMAL | _TANGENT | _INDEX | _LAYOUT_2
    along = (
        np.tile(np.array([1, 0, 0, 1], np.float32), (count, 1))
        if part.uvs is None
        else tangents(part)
    )
    sideways = _octahedral(y_up(along[:, :3]))
    sideways[:, 1] = 0.5 + np.maximum(sideways[:, 1], 1 / 32767) * along[:, 3] / 2
    directions = fractions(np.c_[_octahedral(y_up(part.normals)), sideways], "<u2")
    attributes = [np.zeros((count, 0), np.uint8)]
    if part.colors is not None:
        colors = part.colors.clip(0, 1)
        attributes.append(fractions(np.c_[to_srgb(colors[:, :3]), colors[:, 3]], "u1"))
        flags |= _COLOR
    if part.uvs is not None:
        attributes.append(part.uvs.astype("<f4", order="C").view(np.uint8))
        flags |= _UV
    corners = part.triangles[:, ::-1].astype("<u2" if count <= 1 << 16 else "<u4")
    return {
        "aabb": aabb(part.positions.min(axis=0), part.positions.max(axis=0)),
        "format": flags,
        "primitive": 3,
        "vertex_count": count,
        "vertex_data": _byte_array(y_up(part.positions).tobytes() + directions.tobytes()),
        "attribute_data": _byte_array(np.hstack(attributes).tobytes()),
        "index_count": corners.size,
        "index_data": _byte_array(corners.tobytes()),
    }


def _octahedral(vectors: np.ndarray) -> np.ndarray:
    """(n, 2) from 0 to 1."""
    folded = vectors / np.maximum(abs(vectors).sum(axis=1, keepdims=True), 1e-30)
    below = (1 - abs(folded[:, 1::-1])) * np.where(folded[:, :2] < 0, -1.0, 1.0)
    return np.where(folded[:, 2:] < 0, below, folded[:, :2]) / 2 + 0.5


def _color(linear: tuple[float, ...], alpha: float) -> str:
    return "Color({:.5g}, {:.5g}, {:.5g}, {:.5g})".format(*to_srgb(np.array(linear)), alpha)


def _byte_array(data: bytes) -> str:
    numbers = np.frombuffer(data, np.uint8).reshape(-1, 1)
    return f"PackedByteArray({to_text(numbers, start=b',')[1:].decode()})"
