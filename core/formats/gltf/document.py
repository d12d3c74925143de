"""Tiles as binary glTF 2.0."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...meshing.mesh import Mesh
from ...settings import ExportSettings
from ...tiles.content import Part, Texture, TileContent
from ...tiles.tileset import Tile, TileSet
from . import draco
from .container import INDICES, GlbContainer, described, fractions, indices_of, target_of
from .facing import pieces
from .materials import GltfMaterials

PLACES = "_SAMPLE"
QUANTIZATION = "KHR_mesh_quantization"


class Glb(GlbContainer):
    """One file: add nodes, then take its content."""

    def __init__(self, tiles: TileSet, settings: ExportSettings) -> None:
        """Godot reads no extensions for size, and takes few primitives in a mesh.

        One of its renderers darkens vertex colours, so blocks take theirs from an image.
        """
        super().__init__()
        for_godot = settings.format == "godot"
        self._compress = settings.compress and not for_godot
        self._quantize = settings.quantize and not (for_godot or self._compress)
        self._keeps_parts_whole = for_godot or self._compress
        self._vertex_step = tiles.vertex_step if self._quantize or self._compress else None
        self._materials = GltfMaterials(self, tiles.shadings, self._compress, for_godot)
        self._facings: dict[bytes, tuple[int, int]] = {}
        """Where the longest run so far of each normal starts, and its length."""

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
        if not self._keeps_parts_whole:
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
                self.accessor("POSITION", y_up(more.positions)): more.triangles
            }
        primitives = []
        for positions, own in triangles.items():
            if len(own):
                indices = indices_of(own, self.document["accessors"][positions]["count"])
                accessor = self.accessor(INDICES, indices)
                primitives.append({"attributes": {"POSITION": positions}, INDICES: accessor})
        if primitives:
            self._node(name, primitives)

    def _node(self, name: str, primitives: list[dict[str, Any]]) -> dict[str, Any]:
        node: dict[str, Any] = {"name": name}
        if primitives:
            node["mesh"] = self.append("meshes", {"name": name, "primitives": primitives})
        self.add_node(node)
        return node

    def _primitive(
        self, part: Part, images: Mapping[str, Texture | str], cell: np.ndarray | None
    ) -> dict[str, Any]:
        mesh, (material, colors) = part.mesh, self._materials.add(part, images)
        positions = y_up(mesh.positions)
        if cell is not None:
            positions = np.rint(positions / cell).astype("<i2" if self._quantize else "<f4")
        assert mesh.normals is not None
        attributes = {"POSITION": positions, "NORMAL": mesh.normals, **colors}
        if "normal" in images and mesh.tangents is not None:
            attributes["TANGENT"] = self._directions(
                mesh.tangents, self._quantize or self._compress
            )
        if part.places is not None:
            attributes[PLACES] = part.places.astype("<f4", order="C")
        geometry = (self._compressed if self._compress else self._plain)(attributes, mesh)
        return geometry | {"material": material, "extras": {"skirtTriangles": mesh.skirt_count}}

    def _plain(self, attributes: dict[str, np.ndarray], mesh: Mesh) -> dict[str, Any]:
        accessors = {}
        for name, values in attributes.items():
            if name == "TEXCOORD_0" and values.dtype.kind == "f":
                values = fractions(values, "<u2")
            is_normal = name == "NORMAL"
            accessors[name] = self._normals(values) if is_normal else self.accessor(name, values)
        indices = indices_of(mesh.triangles, len(mesh.positions))
        return {"attributes": accessors, INDICES: self.accessor(INDICES, indices)}

    def _compressed(self, attributes: dict[str, np.ndarray], mesh: Mesh) -> dict[str, Any]:
        self.require(draco.EXTENSION)
        attributes = attributes | {"NORMAL": y_up(attributes["NORMAL"])}
        data, ids, count = draco.encode(attributes, mesh.triangles, mesh.skirt_count)
        indices = described(INDICES, indices_of(mesh.triangles, count))
        return {
            "attributes": {
                name: self.append("accessors", described(name, values) | {"count": count})
                for name, values in attributes.items()
            },
            INDICES: self.append("accessors", indices),
            "extensions": {draco.EXTENSION: {"bufferView": self.view(data), "attributes": ids}},
        }

    def _normals(self, normals: np.ndarray) -> int:
        """Pieces that face alike share their bytes. Without normals, CesiumJS would not shade."""
        if normals.strides[0]:
            return self.accessor("NORMAL", self._directions(normals, self._quantize))
        row, count = self._directions(normals[:1], self._quantize), len(normals)
        if self._quantize:
            repeated, shift = np.pad(row[0], (0, 1)), 0
        else:
            # Read from its first, second or third float, 0 0 1 0 0 1 faces along z, y or x.
            repeated, shift = np.array([0, 0, row.sum()], "<f4"), 8 - 4 * int(abs(row).argmax())
        start, held = self._facings.get(repeated.tobytes(), (0, 0))
        if held < count:
            start = self.embed(repeated.tobytes() * (count + 1))
            self._facings[repeated.tobytes()] = start, held = start, count
        stride = repeated.nbytes
        view = {"buffer": 0, "byteOffset": start + shift, "byteLength": held * stride}
        view |= {"byteStride": stride, "target": target_of("NORMAL")}
        accessor = described("NORMAL", row) | {"count": count}
        return self.append("accessors", {"bufferView": self.shared("bufferViews", view)} | accessor)

    def _directions(self, vectors: np.ndarray, in_bytes: bool) -> np.ndarray:
        if not in_bytes:
            return y_up(vectors)
        self.require(QUANTIZATION)
        return fractions(y_up(vectors), "i1")


def y_up(vectors: np.ndarray) -> np.ndarray:
    """(n, 3 or 4) from z up: (x, z, -y)."""
    turned = vectors.astype("<f4")
    turned[:, 1] = vectors[:, 2]
    turned[:, 2] = 0 - vectors[:, 1]
    return turned
