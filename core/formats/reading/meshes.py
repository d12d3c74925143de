"""The file of one tile read back: a .glb or VRML of ours."""

import json
import re
import struct
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...materials.colors import to_srgb
from ...meshing.mesh import Mesh
from ...meshing.parts import GROUND, WATER, Shadings
from ...support.images import decode_image, encode_image
from ...tiles.content import Images, Meshed, Part, Texture
from ..gltf import draco
from ..gltf.container import COMPONENTS, TYPES
from ..gltf.document import PLACES
from ..gltf.materials import WEBP

_DTYPES = {code: "<" + name for name, code in COMPONENTS.items()}
_WIDTHS = {name: width for width, name in TYPES.items()}

TileFile = tuple[Meshed | Part, ...]
"""The terrain's own surface, and then the further parts."""


class _GlbReader:
    def __init__(self, data: bytes) -> None:
        (length,) = struct.unpack_from("<I", data, 12)
        self.document = json.loads(data[20 : 20 + length])
        self.binary = memoryview(data)[28 + length :]

    def geometry(self, primitive: dict[str, Any]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The attributes, with fractions as floats, and the triangles."""
        if packed := primitive.get("extensions", {}).get(draco.EXTENSION):
            found, indices = draco.decode(self._bytes(packed), packed["attributes"])
        else:
            found = {name: self._array(index) for name, index in primitive["attributes"].items()}
            indices = self._array(primitive["indices"])
        for name, index in primitive["attributes"].items():
            if (accessor := self.document["accessors"][index]).get("normalized"):
                most = np.iinfo(_DTYPES[accessor["componentType"]]).max
                found[name] = found[name].astype(np.float32) / np.float32(most)
        return found, indices.reshape(-1, 3).astype(np.int32)

    def texture(self, index: int) -> Texture:
        """A WebP becomes a PNG, which every format can hold."""
        texture = self.document["textures"][index]
        image = self.document["images"][texture.get("extensions", {}).get(WEBP, texture)["source"]]
        if image["mimeType"] == "image/webp":
            return Texture(encode_image(decode_image(self._bytes(image)), "png"), "png")
        return Texture(self._bytes(image), "png" if image["mimeType"] == "image/png" else "jpg")

    def _bytes(self, owner: dict[str, Any]) -> bytes:
        view = self.document["bufferViews"][owner["bufferView"]]
        return bytes(self.binary[view["byteOffset"] :][: view["byteLength"]])

    def _array(self, index: int) -> np.ndarray:
        accessor = self.document["accessors"][index]
        view = self.document["bufferViews"][accessor["bufferView"]]
        dtype = np.dtype(_DTYPES[accessor["componentType"]])
        shape = accessor["count"], _WIDTHS[accessor["type"]]
        strides = view.get("byteStride", shape[1] * dtype.itemsize), dtype.itemsize
        return np.ndarray(shape, dtype, self.binary, view["byteOffset"], strides)


def read_glb(path: Path, shadings: Shadings) -> TileFile:
    file, parts, places = _GlbReader(path.read_bytes()), [], None
    node = file.document["nodes"][0]  # The others are instances.
    for primitive in file.document["meshes"][node["mesh"]]["primitives"]:
        found, triangles = file.geometry(primitive)
        material = file.document["materials"][primitive["material"]]
        textures = {
            "color": material["pbrMetallicRoughness"].get("baseColorTexture"),
            "normal": material.get("normalTexture"),
        }
        images = {role: file.texture(each["index"]) for role, each in textures.items() if each}
        colors = found.get("COLOR_0")
        if PLACES in found:
            places = found[PLACES].reshape(len(found["POSITION"]), 2).T
        part = Mesh(
            _z_up(found["POSITION"] * np.array(node.get("scale", 1.0))),
            triangles,
            0.0,
            _z_up(found["NORMAL"]),
            uvs=found["TEXCOORD_0"] if images else None,
            tangents=_z_up(found["TANGENT"]) if "TANGENT" in found else None,
            skirt_count=primitive["extras"]["skirtTriangles"],
        )
        if colors is not None:
            colors = np.c_[to_srgb(colors[:, :3]), colors[:, 3]]
        parts.append((material["name"], _colored(part, material["name"], colors, shadings), images))
    return _sorted(parts, places)


def read_vrml(path: Path, shadings: Shadings) -> TileFile:
    def numbers(shape: bytes, start: bytes, width: int, dtype: type = np.float32) -> np.ndarray:
        text, _ = shape.split(start)[1].split(b"]", 1)
        return np.array(text.split(), dtype).reshape(-1, width)

    parts = []
    for shape in path.read_bytes().split(b"\nShape {")[1:]:
        ((name, skirt_count),) = re.findall(rb"# (\w+), skirt triangles: (\d+)", shape)
        part = Mesh(
            numbers(shape, b" Coordinate { point [", 3),
            numbers(shape, b"coordIndex [", 4, np.int32)[:, :3],
            0.0,
            numbers(shape, b"vector [", 3) if b"vector [" in shape else None,
            skirt_count=int(skirt_count),
        )
        images = {}
        for image in re.findall(rb'url "([-\w.]+)"', shape):
            file = path.with_name(image.decode())
            images["color"] = Texture(file.read_bytes(), file.suffix[1:])
            upright = numbers(shape, b"TextureCoordinate { point [", 2)
            part = replace(part, uvs=abs(upright - np.array([0, 1], np.float32)))
        colors = numbers(shape, b"color [", 3) if b"color [" in shape else None
        parts.append((name.decode(), _colored(part, name.decode(), colors, shadings), images))
    return _sorted(parts, None)


def _sorted(parts: list[tuple[str, Mesh, Images]], places: np.ndarray | None) -> TileFile:
    solid = [(mesh, images) for name, mesh, images in parts if name != WATER.name]
    images = {role: image for _, own in solid for role, image in own.items()}
    return (
        Meshed(mesh=joined([mesh for mesh, _ in solid]), images=images, places=places),
        *(Part(WATER, joined([mesh]), own) for name, mesh, own in parts if name == WATER.name),
    )


def joined(parts: list[Mesh]) -> Mesh:
    """The ground is one part. Blocks come in several, whose skirts go to the end."""
    for part in parts:
        if not 0 <= part.triangles.min() <= part.triangles.max() < len(part.positions):
            raise ValueError("A triangle names no vertex")
    if parts and parts[0].materials is None:
        (ground,) = parts
        return ground
    starts = np.cumsum([0, *(len(part.positions) for part in parts)], dtype=np.int32)
    rows = [
        np.c_[part.triangles + start, part.materials]
        for part, start in zip(parts, starts, strict=False)
    ]
    halves = [np.split(own, [len(part.surface)]) for own, part in zip(rows, parts, strict=True)]
    table = np.vstack([np.zeros((0, 4), np.int32), *(pair[n] for n in (0, 1) for pair in halves)])
    return Mesh(
        np.vstack([np.zeros((0, 3), np.float32), *(part.positions for part in parts)]),
        np.ascontiguousarray(table[:, :3]),
        0.0,
        materials=table[:, 3].astype(np.uint16),
        skirt_count=sum(part.skirt_count for part in parts),
    )


def _colored(part: Mesh, name: str, colors: np.ndarray | None, shadings: Shadings) -> Mesh:
    if colors is None:
        return part
    indices = shadings.indices(name, colors)
    if name == GROUND.name:
        return replace(part, vertex_materials=indices)
    return replace(part, materials=indices[part.triangles[:, 0]])


def _z_up(vectors: np.ndarray) -> np.ndarray:
    turned = vectors.astype(np.float32)
    turned[:, 1], turned[:, 2] = 0 - vectors[:, 2], vectors[:, 1]
    return turned
