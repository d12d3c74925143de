"""The objects of an FBX file: nodes, meshes, materials and images, and how they connect."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

from ...materials.colors import to_linear
from ...meshing.parts import Shading
from .records import Deflated, Id, Records, Value

ROOT = Id(0)
_KINDS = "Model", "NodeAttribute", "Geometry", "Material", "Texture", "Video"
_AXES = {"y": ((1, 1), (2, 1), (0, 1)), "z": ((2, 1), (1, -1), (0, 1))}
"""The number and the sign of the axes that point up, to the front and to the right."""
_CHANNELS = {
    "color": "DiffuseColor",
    "normal": "NormalMap",
    "emission": "EmissiveColor",
    "alpha": "TransparentColor",
}
_CLAMP = 1

Property = tuple[Value, ...]
"""Its type, its type's label, its flags, and then its values."""


class Indexed(NamedTuple):
    values: np.ndarray
    """(n, 2 or 3)"""
    corners: np.ndarray
    """(m, 3) int32: the row of `values` at each corner of each triangle."""


class Polygons(NamedTuple):
    """Triangles of one material, in the file's axes and unit."""

    material: Id
    positions: Indexed
    normals: Indexed
    uvs: Indexed
    is_smooth: bool


class Geometry(NamedTuple):
    """A mesh that nodes can share."""

    number: Id
    materials: list[Id]


class FbxScene:
    """Each method writes an object and returns its id. Make one with `writing_scene`."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.counts: Counter[str] = Counter()
        self.connections: list[tuple[Value, ...]] = []
        self._textures: dict[tuple[str, str], Id] = {}

    def group(self, name: str, kind: str, parent: Id, texts: Mapping[str, str]) -> Id:
        """`kind` is "Null" or "LodGroup". Engines show `texts` as user properties."""
        node = self._node(name, "Null", parent, texts)
        with self._object("NodeAttribute", name, kind) as attribute:
            self.records.fields(TypeFlags="Null")
        self.connections.append(("OO", attribute, node))
        return node

    def mesh(self, name: str, parts: Sequence[Polygons], parent: Id) -> Id:
        return self._holder(self._node(name, "Mesh", parent, {}), self.geometry(name, parts))

    def instance(
        self,
        name: str,
        geometry: Geometry,
        parent: Id,
        texts: Mapping[str, str],
        pose: np.ndarray | None,
    ) -> Id:
        """`pose` is (3, 3): a move, turns in degrees and a scale. Without one it is hidden."""
        more: dict[str, Property] = {"Visibility": ("Visibility", "", "A", 0.0)}
        if pose is not None:
            kinds = "Lcl Translation", "Lcl Rotation", "Lcl Scaling"
            more = {k: (k, "", "A", *row) for k, row in zip(kinds, pose.tolist(), strict=True)}
        return self._holder(self._node(name, "Mesh", parent, texts, **more), geometry)

    def _holder(self, node: Id, geometry: Geometry) -> Id:
        self.connections += [
            ("OO", child, node) for child in (geometry.number, *geometry.materials)
        ]
        return node

    def geometry(self, name: str, parts: Sequence[Polygons]) -> Geometry:
        slots, records = list(dict.fromkeys(part.material for part in parts)), self.records
        sizes = [len(part.positions.corners) for part in parts]
        is_smooth = np.array([part.is_smooth for part in parts], np.int32)
        # To deflate the corners of blocks takes longer than to build them.
        packed = Deflated if is_smooth.any() else np.asarray
        with self._object("Geometry", name, "Mesh") as geometry:
            points, corners = _joined([part.positions for part in parts], 3)
            corners[:, 2] ^= -1  # This marks a polygon's last corner.
            records.fields(GeometryVersion=124, Vertices=points, PolygonVertexIndex=packed(corners))
            with self._layer("Normal", "ByPolygonVertex", "IndexToDirect"):
                normals, corners = _joined([part.normals for part in parts], 3)
                records.fields(Normals=normals, NormalsIndex=packed(corners))
            with self._layer("Smoothing", "ByPolygon", "Direct"):
                records.fields(Smoothing=Deflated(is_smooth.repeat(sizes)))
            with self._layer("UV", "ByPolygonVertex", "IndexToDirect"):
                uvs, corners = _joined([part.uvs for part in parts], 2)
                records.fields(UV=uvs, UVIndex=packed(corners))
            with self._layer("Material", "ByPolygon", "IndexToDirect"):
                own = np.array([slots.index(part.material) for part in parts], np.int32)
                records.fields(Materials=Deflated(own.repeat(sizes)))
            with records.parent("Layer", 0):
                records.fields(Version=100)
                for kind in "Normal", "Smoothing", "UV", "Material":
                    with records.parent("LayerElement"):
                        records.fields(Type=f"LayerElement{kind}", TypedIndex=0)
        return Geometry(geometry, slots)

    def material(
        self,
        name: str,
        shading: Shading,
        color: Sequence[float],
        images: Mapping[str, str],
        glow: np.ndarray | None = None,
        *,
        repeats: bool = False,
    ) -> Id:
        """`color` is sRGB and alpha. `images` has relative paths, by the roles of `_CHANNELS`."""
        shininess, alpha, white = (10 * (1 - shading.roughness)) ** 2, color[3], np.ones(3)
        colors = {
            "DiffuseColor": to_linear(np.array(color[:3])),
            "SpecularColor": white,
            "ReflectionColor": white,
            "EmissiveColor": white * (shading.emission > 0) if glow is None else glow,
            "TransparentColor": white * (1 - alpha),
        }
        numbers = {
            "EmissiveFactor": shading.emission,
            "SpecularFactor": 0.25,
            "Shininess": shininess,
            "ShininessExponent": shininess,
            "ReflectionFactor": shading.metalness,
            "TransparencyFactor": 1 - alpha,
            "Opacity": alpha,
        }
        with self._object("Material", name, "") as material:
            self.records.fields(Version=102, ShadingModel="Phong", MultiLayer=0)
            _properties(
                self.records,
                **{key: ("Color", "", "A", *rgb.tolist()) for key, rgb in colors.items()},
                **{key: ("Number", "", "A", float(value)) for key, value in numbers.items()},
            )
        for role, path in images.items():
            if (role, path) not in self._textures:
                self._textures[role, path] = self._texture(path, repeats)
            self.connections.append(("OP", self._textures[role, path], material, _CHANNELS[role]))
        return material

    def _texture(self, path: str, repeats: bool) -> Id:
        name, records = path.rpartition("/")[2], self.records
        with self._object("Video", name, "Clip") as video:
            records.fields(Type="Clip")
            _properties(records, Path=("KString", "Url", "", path))
            records.fields(UseMipMap=0, Filename=path, RelativeFilename=path)
        with self._object("Texture", name, "") as texture:
            records.fields(Type="TextureVideoClip", Version=202, TextureName=f"{name}\0\1Texture")
            records.fields(Media=f"{name}\0\1Video", FileName=path, RelativeFilename=path)
            wrap = "enum", "", "", 0 if repeats else _CLAMP
            _properties(records, WrapModeU=wrap, WrapModeV=wrap, UseMaterial=("bool", "", "", 1))
        self.connections.append(("OO", video, texture))
        return texture

    def _node(
        self, name: str, kind: str, parent: Id, texts: Mapping[str, str], **more: Property
    ) -> Id:
        with self._object("Model", name, kind) as node:
            self.records.fields(Version=232)
            _properties(
                self.records,
                DefaultAttributeIndex=_integer(0),
                InheritType=("enum", "", "", 1),
                **more,
                **{key: ("KString", "", "U", text) for key, text in texts.items()},
            )
            self.records.fields(Culling="CullingOff")
        self.connections.append(("OO", node, parent))
        return node

    @contextmanager
    def _object(self, kind: str, name: str, subtype: str) -> Iterator[Id]:
        self.counts[kind] += 1
        number = Id(1_000_000 + self.counts.total())
        with self.records.parent(kind, number, f"{name}\0\1{kind}", subtype):
            yield number

    @contextmanager
    def _layer(self, kind: str, mapping: str, reference: str) -> Iterator[None]:
        with self.records.parent(f"LayerElement{kind}", 0):
            self.records.fields(
                Version=102 if kind == "Smoothing" else 101,
                Name="UVMap" if kind == "UV" else "",
                MappingInformationType=mapping,
                ReferenceInformationType=reference,
            )
            yield


@contextmanager
def writing_scene(file: BinaryIO, up: str, units_per_metre: int) -> Iterator[FbxScene]:
    """`up` is "y" or "z"."""
    scene = FbxScene(records := Records(file))
    with records.parent("GlobalSettings"):
        records.fields(Version=1000)
        axes = {}
        for name, (axis, sign) in zip(("Up", "Front", "Coord"), _AXES[up], strict=True):
            axes |= {f"{name}Axis": _integer(axis), f"{name}AxisSign": _integer(sign)}
        centimetres = "double", "Number", "", 100 / units_per_metre
        _properties(
            records, **axes, UnitScaleFactor=centimetres, OriginalUnitScaleFactor=centimetres
        )
    with records.parent("Documents"):
        records.fields(Count=1)
        with records.parent("Document", Id(1_000_000), "Scene", "Scene"):
            records.fields(RootNode=ROOT)
    definitions = file.tell()
    _define(scene)
    with records.parent("Objects"):
        yield scene
    with records.at(definitions):
        _define(scene)
    with records.parent("Connections"):
        for connection in scene.connections:
            records.add("C", *connection)
    records.finish()


def _define(scene: FbxScene) -> None:
    """How many objects there are. It takes the same bytes before and after they are known."""
    records, counts = scene.records, {kind: scene.counts[kind] for kind in _KINDS}
    with records.parent("Definitions"):
        records.fields(Version=100, Count=1 + scene.counts.total())
        for kind, count in ({"GlobalSettings": 1} | counts).items():
            with records.parent("ObjectType", kind):
                records.fields(Count=count)


def _properties(records: Records, **properties: Property) -> None:
    with records.parent("Properties70"):
        for name, values in properties.items():
            records.add("P", name, *values)


def _integer(value: int) -> Property:
    return "int", "Integer", "", value


def _joined(parts: Sequence[Indexed], width: int) -> Indexed:
    values, corners, start = [np.zeros((0, width))], [np.zeros((0, 3), np.int32)], 0
    for part in parts:
        values.append(part.values)
        corners.append(part.corners + np.int32(start))
        start += len(part.values)
    return Indexed(np.concatenate(values), np.concatenate(corners))
