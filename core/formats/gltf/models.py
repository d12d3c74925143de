"""Models and their instances in glTF, by EXT_mesh_gpu_instancing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...layers.models import ModelMaterial, ModelPart
from ..instancing import Y_UP, tangents, turned
from ..output import TileOutput, printable
from .container import INDICES, GlbContainer, described, fractions, indices_of, target_of
from .document import y_up
from .materials import LINEAR, LINEAR_MIPMAPS, MIME_TYPES, emission_fields

INSTANCING = "EXT_mesh_gpu_instancing"
_SLOTS = {
    "color": "baseColorTexture",
    "surface": "metallicRoughnessTexture",
    "normal": "normalTexture",
    "emission": "emissiveTexture",
}


class _Span(NamedTuple):
    """An array in a model's bytes."""

    view: dict[str, int]
    accessor: dict[str, Any]


class _PackedModel(NamedTuple):
    data: bytes
    primitives: list[dict[str, _Span]]
    file: str | None


class GltfModels:
    """With `is_shared`, a model's arrays and images are files that all tiles refer to."""

    def __init__(self, output: TileOutput, *, is_shared: bool) -> None:
        self.output, self.is_shared = output, is_shared
        self._packed: dict[str, _PackedModel] = {}
        self._known: WeakKeyDictionary[GlbContainer, dict[str | bytes, int]] = WeakKeyDictionary()
        """The meshes and images that each file has, by name and by content."""

    def place(self, file: GlbContainer, instances: Mapping[str, np.ndarray]) -> None:
        """A model that stands only once needs no extension."""
        for name, matrices in instances.items():
            if not len(matrices):
                continue
            poses = self.output.instancer.poses(name, turned(matrices, Y_UP))
            columns = dict(zip(("translation", "rotation", "scale"), poses, strict=True))
            node: dict[str, Any] = {"name": printable(name), "mesh": self._mesh(file, name)}
            if len(matrices) == 1:
                node |= {key: rows[0].tolist() for key, rows in columns.items()}
            else:
                file.require(INSTANCING)
                attributes = {key.upper(): _rows(file, rows) for key, rows in columns.items()}
                node["extensions"] = {INSTANCING: {"attributes": attributes}}
            file.add_node(node)

    def _mesh(self, file: GlbContainer, name: str) -> int:
        known, model = self._known.setdefault(file, {}), self.output.instancer.models[name]
        if name in known:
            return known[name]
        if name not in self._packed:
            self._packed[name] = self._pack(name)
        data, spans, address = self._packed[name]
        buffer, start = (file.link(address, len(data)), 0) if address else (0, file.embed(data))
        primitives = []
        for part, own in zip(model.parts, spans, strict=True):
            found = {}
            for key, (view, accessor) in own.items():
                view = view | {"buffer": buffer, "byteOffset": start + view["byteOffset"]}
                accessor = {"bufferView": file.append("bufferViews", view)} | accessor
                found[key] = file.append("accessors", accessor)
            material = self._material(file, part.material, part.uvs is not None)
            primitives.append(
                {INDICES: found.pop(INDICES), "attributes": found, "material": material}
            )
        known[name] = file.append("meshes", {"name": printable(name), "primitives": primitives})
        return known[name]

    def _pack(self, name: str) -> _PackedModel:
        instancer, data, primitives = self.output.instancer, bytearray(), []
        for part in instancer.models[name].parts:
            primitives.append(spans := {})
            for key, values in _arrays(part).items():
                view = {"byteOffset": len(data), "byteLength": values.nbytes}
                spans[key] = _Span(view | {"target": target_of(key)}, described(key, values))
                data += values.tobytes() + bytes(-values.nbytes % 4)
        file = (
            self.output.add_shared(instancer.label(name), "bin", bytes(data))
            if self.is_shared
            else None
        )
        return _PackedModel(bytes(data), primitives, file)

    def _material(self, file: GlbContainer, look: ModelMaterial, has_uvs: bool) -> int:
        surface: dict[str, Any] = {
            "baseColorFactor": np.clip(look.color, 0, 1).tolist(),
            "metallicFactor": min(max(look.metalness, 0), 1),
            "roughnessFactor": min(max(look.roughness, 0), 1),
        }
        # three.js writes the name into its shader, where it must stay on one line.
        name = re.sub(r"[\s\\*]", " ", printable(look.name))
        material = {"name": name, "pbrMetallicRoughness": surface}
        material |= {"alphaMode": look.alpha_mode.upper(), "doubleSided": look.is_double_sided}
        if any(look.emission):
            material |= emission_fields(file, look.emission)
        for role in look.images if has_uvs else ():
            sampler = file.shared("samplers", {"magFilter": LINEAR, "minFilter": LINEAR_MIPMAPS})
            texture = {"source": self._image(file, look, role), "sampler": sampler}
            owner = surface if role in ("color", "surface") else material
            owner[_SLOTS[role]] = {"index": file.shared("textures", texture)}
        return file.shared("materials", material)

    def _image(self, file: GlbContainer, look: ModelMaterial, role: str) -> int:
        known, data = self._known[file], look.images[role]
        if data not in known:
            if self.is_shared:
                image = {"uri": self.output.add_image(look, role)}
            else:
                image = {"bufferView": file.view(data), "mimeType": MIME_TYPES[look.suffix(role)]}
            known[data] = file.append("images", image)
        return known[data]


def _arrays(part: ModelPart) -> dict[str, np.ndarray]:
    arrays = {"POSITION": y_up(part.positions), "NORMAL": y_up(part.normals)}
    if part.uvs is not None and part.material.images:
        arrays["TEXCOORD_0"] = part.uvs.astype("<f4")
        if "normal" in part.material.images:
            arrays["TANGENT"] = y_up(tangents(part))
    if part.colors is not None:
        arrays["COLOR_0"] = fractions(part.colors.clip(0, 1), "<u2")
    return arrays | {INDICES: indices_of(part.triangles, len(part.positions))}


def _rows(file: GlbContainer, values: np.ndarray) -> int:
    rows = values.astype("<f4")
    return file.append("accessors", {"bufferView": file.view(rows.tobytes())} | described("", rows))
