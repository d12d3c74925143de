"""Tiles as binary glTF 2.0."""

import json
import struct
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ...materials.colors import to_linear, to_srgb
from ...meshing.mesh import Mesh
from ...meshing.parts import Shadings, swatch_pixels, swatch_side
from ...support.errors import QuadTerraError
from ...support.folders import Content
from ...support.images import encode_image
from ...tiles.content import Part, Texture, TileContent
from ...tiles.tileset import Tile, TileSet
from .facing import pieces

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
VERTICES, INDICES = 34962, 34963
LINEAR, LINEAR_MIPMAPS, NEAREST, CLAMP = 9729, 9987, 9728, 33071
PLACES = "_SAMPLE"
MAX_BYTES = (1 << 32) - (1 << 28)
"""A file's length has 32 bits, and its JSON needs room too."""


class Glb:
    """One file: add nodes, then take its content."""

    def __init__(self, tiles: TileSet, quantize: bool = False, for_godot: bool = False) -> None:
        """Godot takes few primitives in a mesh, and one of its renderers darkens vertex colours.

        For it, parts stay whole and blocks take their colours from an image.
        """
        self.shadings, self.quantize, self.for_godot = tiles.shadings, quantize, for_godot
        self._vertex_step = tiles.vertex_step if quantize else None
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "QuadTerra"},
            "scene": 0,
            "scenes": [{}],
        }
        self.length = 0
        """The bytes of the arrays and images so far."""
        self._chunks: list[bytes | memoryview] = []
        self._facings: dict[bytes, dict[str, Any]] = {}
        """The longest accessor so far that repeats each normal."""

    def add(
        self,
        name: str,
        tile: Tile,
        content: TileContent,
        addresses: Callable[[Part], Mapping[str, str]] | None = None,
    ) -> None:
        """`addresses` names the files that hold a part's images, which then stay outside.

        Collision, which only Godot takes, gets a node of its own.
        """
        parts = content.parts
        if not self.for_godot:
            parts = [piece for part in parts for piece in pieces(part)]
        cell = self._whole_cells(tile, content)
        primitives = [
            self._primitive(part, addresses(part) if addresses else part.images, cell)
            for part in parts
        ]
        node = self._node(name, primitives)
        if cell is not None:
            node["scale"] = cell.tolist()
        if content.collision:
            drawn, hidden = content.collision
            accessors = {
                part.name: primitive["attributes"]["POSITION"]
                for part, primitive in zip(parts, primitives, strict=True)
            }
            self._shape("Collision-colonly", {accessors[n]: drawn[n] for n in drawn}, hidden)

    def _whole_cells(self, tile: Tile, content: TileContent) -> np.ndarray | None:
        """A voxel's size with y up, if 16 bits count this tile's vertices in voxels."""
        if not (self._vertex_step and all(part.shading.is_faceted for part in content.parts)):
            return None
        size = np.array(self._vertex_step, float)
        return size[[0, 2, 1]] if np.abs(tile.box / size).max() < 32767 else None

    def _shape(self, name: str, triangles: dict[int, np.ndarray], more: Mesh | None) -> None:
        """Triangles without a look, if any: by the accessor of their positions, and a mesh."""
        if more:
            triangles = triangles | {
                self._accessor(y_up(more.positions), bounded=True): more.triangles
            }
        primitives = [
            {"attributes": {"POSITION": positions}, "indices": self._indices(positions, own)}
            for positions, own in triangles.items()
            if len(own)
        ]
        if primitives:
            self._node(name, primitives)

    def content(self) -> Content:
        buffers = {"buffers": [{"byteLength": self.length}]} if self.length else {}
        text = json.dumps(self.document | buffers, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        body = [struct.pack("<I4s", len(text), b"JSON"), text]
        if self.length:
            body += [struct.pack("<I4s", self.length, b"BIN"), *self._chunks]
        return [struct.pack("<4sII", b"glTF", 2, 12 + sum(map(len, body))), *body]

    def _node(self, name: str, primitives: list[dict[str, Any]]) -> dict[str, Any]:
        node: dict[str, Any] = {"name": name}
        if primitives:
            node["mesh"] = self._append("meshes", {"name": name, "primitives": primitives})
        self.document["scenes"][0].setdefault("nodes", []).append(self._append("nodes", node))
        return node

    def _primitive(
        self, part: Part, textures: Mapping[str, Texture | str], cell: np.ndarray | None
    ) -> dict[str, Any]:
        mesh, shading = part.mesh, part.shading
        surface: dict[str, Any] = {
            "metallicFactor": shading.metalness,
            "roughnessFactor": shading.roughness,
        }
        material: dict[str, Any] = {"name": shading.name, "pbrMetallicRoughness": surface}
        positions = y_up(mesh.positions)
        if cell is not None:
            positions = np.rint(positions / cell).astype("<i2")
        attributes = {"POSITION": self._accessor(positions, bounded=True)}
        if mesh.normals is not None:
            attributes["NORMAL"] = self._normals(mesh.normals)
        if textures and mesh.uvs is not None:
            attributes["TEXCOORD_0"] = self._fractions(mesh.uvs, "<u2")
            surface["baseColorTexture"] = self._texture(textures["color"])
        elif (indices := mesh.vertex_materials) is not None:
            is_swatched = self.for_godot and shading.is_faceted
            if not is_swatched:
                attributes["COLOR_0"] = self._colors(indices, shading.transparent)
            if is_swatched or shading.emission:
                used, attributes["TEXCOORD_0"] = self._swatch_places(indices)
                if is_swatched:
                    surface["baseColorTexture"] = self._swatch_image(self.shadings.colors[used])
                if shading.emission:
                    material |= self._glow(used, shading.emission)
        else:
            surface["baseColorFactor"] = [
                *to_linear(np.array(shading.color[:3])).tolist(),
                shading.color[3],
            ]
        if "normal" in textures and mesh.tangents is not None:
            attributes["TANGENT"] = self._fractions(y_up(mesh.tangents), "i1")
            material["normalTexture"] = self._texture(textures["normal"])
        if part.places is not None:
            attributes[PLACES] = self._accessor(part.places.astype("<f4", order="C"))
        if shading.is_double_sided:
            material["doubleSided"] = True
        if shading.transparent:
            material["alphaMode"] = "BLEND"
        return {
            "attributes": attributes,
            "indices": self._indices(attributes["POSITION"], mesh.triangles),
            "material": self._shared("materials", material),
            "extras": {"skirtTriangles": mesh.skirt_count},
        }

    def _indices(self, positions: int, triangles: np.ndarray) -> int:
        # The largest index of a type restarts a strip.
        is_short = self.document["accessors"][positions]["count"] < 65536
        indices = triangles.astype("<u2" if is_short else "<u4")
        return self._accessor(indices.reshape(-1, 1), target=INDICES)

    def _normals(self, normals: np.ndarray) -> int:
        """Pieces that face alike share their bytes. Without normals, CesiumJS would not shade."""
        if normals.strides[0]:
            return self._fractions(y_up(normals), "i1")
        known = self._facings.get(normals[0].tobytes())
        if known and known["count"] >= len(normals):
            return self._append("accessors", known | {"count": len(normals)})
        index = self._fractions(y_up(normals[:1]).repeat(len(normals), axis=0), "i1")
        self._facings[normals[0].tobytes()] = self.document["accessors"][index]
        view = self.document["bufferViews"][-1]
        view["byteStride"] = view["byteLength"] // len(normals)
        return index

    def _fractions(self, values: np.ndarray, small: str) -> int:
        """Values from -1 to 1, in the integer type `small` when quantizing."""
        if not self.quantize:
            return self._accessor(values)
        for table in "extensionsUsed", "extensionsRequired":
            self._shared(table, "KHR_mesh_quantization")
        return self._accessor(np.rint(values * np.iinfo(small).max).astype(small), normalized=True)

    def _colors(self, materials: np.ndarray, transparent: bool) -> int:
        colors = _linear_colors(self.shadings, transparent).take(materials, axis=0)
        return self._accessor(colors, normalized=True)

    def _glow(self, used: np.ndarray, most: float) -> dict[str, Any]:
        """glTF has no emission per vertex, so vertices point into an image of the lights."""
        light = to_linear(self.shadings.colors[used, :3]) * self.shadings.emissions[used, None]
        image = self._swatch_image(to_srgb(light / most))
        fields = {"emissiveTexture": image, "emissiveFactor": [min(most, 1)] * 3}
        if most > 1:
            fields["extensions"] = {"KHR_materials_emissive_strength": {"emissiveStrength": most}}
            self._shared("extensionsUsed", "KHR_materials_emissive_strength")
        return fields

    def _swatch_places(self, indices: np.ndarray) -> tuple[np.ndarray, int]:
        """The palette indices in use, and each vertex's place in an image of them."""
        present = np.bincount(indices) > 0
        used, texels = np.flatnonzero(present), np.cumsum(present, dtype=np.int64) - 1
        side = swatch_side(len(used))
        places = (np.c_[texels % side, texels // side] + 0.5) / side
        # Plain glTF has these in 16 bits too.
        fractions = np.rint(places * 65535).astype("<u2").take(indices, axis=0)
        return used, self._accessor(fractions, normalized=True)

    def _swatch_image(self, srgb: np.ndarray) -> dict[str, int]:
        return self._texture(Texture(encode_image(swatch_pixels(srgb), "png"), "png"), smooth=False)

    def _texture(self, texture: Texture | str, smooth: bool = True) -> dict[str, int]:
        if isinstance(texture, str):
            image = self._append("images", {"uri": texture})
        else:
            kind = "image/png" if texture.suffix == "png" else "image/jpeg"
            view = self._view(texture.data)
            image = self._append("images", {"bufferView": view, "mimeType": kind})
        near, far = (LINEAR, LINEAR_MIPMAPS) if smooth else (NEAREST, NEAREST)
        sampler = {"magFilter": near, "minFilter": far, "wrapS": CLAMP, "wrapT": CLAMP}
        entry = {"source": image, "sampler": self._shared("samplers", sampler)}
        return {"index": self._append("textures", entry)}

    def _accessor(
        self, values: np.ndarray, target: int = VERTICES, bounded: bool = False, **extra: Any
    ) -> int:
        rows, layout = values, {}
        if target == VERTICES and values[0].nbytes % 4:
            rows = np.zeros((len(values), 4), values.dtype)
            rows[:, :3], layout = values, {"byteStride": rows.strides[0]}
        accessor = {
            "bufferView": self._view(
                np.ascontiguousarray(rows).data.cast("B"), target=target, **layout
            ),
            "componentType": COMPONENTS[values.dtype.str[1:]],
            "count": len(values),
            "type": TYPES[values.shape[1]],
            **extra,
        }
        if bounded:
            axes = np.ascontiguousarray(values.T)
            accessor |= {"min": axes.min(axis=1).tolist(), "max": axes.max(axis=1).tolist()}
        return self._append("accessors", accessor)

    def _view(self, data: bytes | memoryview, **extra: int) -> int:
        view = {"buffer": 0, "byteOffset": self.length, "byteLength": len(data), **extra}
        self._chunks += [data, bytes(-len(data) % 4)]
        self.length += len(data) + len(self._chunks[-1])
        if self.length > MAX_BYTES:
            raise QuadTerraError(
                "These tiles fill more than the 4 GB of a .glb", advice="choose a coarser depth"
            )
        return self._append("bufferViews", view)

    def _append(self, table: str, entry: Any) -> int:
        self.document.setdefault(table, []).append(entry)
        return len(self.document[table]) - 1

    def _shared(self, table: str, entry: Any) -> int:
        entries = self.document.get(table, [])
        return entries.index(entry) if entry in entries else self._append(table, entry)


@lru_cache(2)
def _linear_colors(shadings: Shadings, transparent: bool) -> np.ndarray:
    srgb = shadings.colors
    linear = np.c_[to_linear(srgb[:, :3]), srgb[:, 3] if transparent else np.ones(len(srgb))]
    return (linear * 65535).round().astype("<u2")


def y_up(vectors: np.ndarray) -> np.ndarray:
    """(n, 3 or 4) from z up: (x, z, -y)."""
    turned = vectors.astype("<f4")
    turned[:, 1] = vectors[:, 2]
    turned[:, 2] = 0 - vectors[:, 1]
    return turned
