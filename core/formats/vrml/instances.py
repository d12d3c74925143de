"""Instances in VRML97 and X3D: a model is a file, which a tile inlines once and then reuses."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from ...layers.models import ModelPart
from ...materials.colors import to_srgb
from ...tiles.scatter.thinning import InstanceGroup
from ..instancing import Groups
from ..output import TileOutput
from .nodes import HEADER, X3D_END, X3D_START, Attribute, quoted, vector
from .numbers import exact_text, to_text


class InlinedModels(ABC):
    """A subclass has the words of one format."""

    title: ClassVar[str]
    suffix: ClassVar[str]
    lost_images: ClassVar[tuple[str, ...]]
    frame: ClassVar[tuple[bytes, bytes]]
    """What a file begins and ends with."""
    definition: ClassVar[str]
    use: ClassVar[str]
    transform: ClassVar[bytes]
    choice: ClassVar[bytes]
    """A LOD node, from its centre, its range, and what it shows within that and beyond."""

    def __init__(self, output: TileOutput) -> None:
        self.output, self.instancer = output, output.instancer
        self._files: dict[str, str] = {}

    def nodes(self, groups: Groups) -> list[bytes]:
        found = []
        for name, group in groups.items():
            label = self.instancer.label(name)
            use = self.use.format(label).encode()
            definition = self.definition.format(label, quoted(self._file(name))).encode()
            found.append(self._group(name, group, use).replace(use, definition, 1))
        return found

    @abstractmethod
    def shape(self, part: ModelPart, images: Mapping[str, str]) -> list[bytes]:
        """`images` has quoted addresses."""

    def _group(self, name: str, group: InstanceGroup, use: bytes) -> bytes:
        places, quaternions, scales = self.instancer.poses(name, group.matrices)
        sines = np.linalg.norm(quaternions[:, :3], axis=1, keepdims=True)
        axes = np.where(sines > 1e-9, quaternions[:, :3] / np.maximum(sines, 1e-9), (0, 0, 1.0))
        turns = np.c_[axes, 2 * np.arctan2(sines, quaternions[:, 3:])]
        texts = to_text(places, 3), to_text(turns.round(5), 7), to_text(scales, 7)
        rows = zip(*(text.split(b"\n")[1:] for text in texts), strict=True)
        own = b"".join(map((self.transform + b"\n").replace(b"MODEL", use).__mod__, rows))
        if not group.children:
            return own
        near = b"".join(self._group(name, child, use) for child in group.children)
        reach = group.distance + np.linalg.norm(np.ptp(group.box, axis=0)) / 2
        return self.choice % (vector(group.box.mean(axis=0)).encode(), reach, near, own)

    def _file(self, name: str) -> str:
        if name not in self._files:
            self.instancer.note_lost_images(name, self.title, *self.lost_images)
            shapes = []
            for part in self.instancer.models[name].parts:
                roles = [] if part.uvs is None else part.material.images
                kept = (role for role in roles if role not in self.lost_images)
                files = {role: quoted(self.output.add_image(part.material, role)) for role in kept}
                shapes += self.shape(part, files)
            content = [self.frame[0], *shapes, self.frame[1]]
            label = self.instancer.label(name)
            self._files[name] = self.output.add_shared(label, self.suffix, content)
        return self._files[name]


class VrmlModels(InlinedModels):
    title, suffix, lost_images = "VRML97", "wrl", ("normal", "surface", "emission")
    frame = HEADER, b""
    definition, use = "DEF {} Inline {{ url {} }}", "USE {} "
    transform = b"Transform { translation %b rotation %b scale %b children MODEL}"
    choice = b"LOD { center %b range [%.6g] level [" + b" Group { children [\n%b] }" * 2 + b" ] }\n"

    def shape(self, part: ModelPart, images: Mapping[str, str]) -> list[bytes]:
        fields = " ".join(map(" ".join, _material(part, images).items()))
        texture = f"texture ImageTexture {{ url {images['color']} }}" if images else ""
        start = f"Shape {{ appearance Appearance {{ material Material {{ {fields} }} {texture} }}\n"
        start += "geometry IndexedFaceSet {\n" + "solid FALSE\n" * part.material.is_double_sided
        pieces = [start.encode()]
        for container, node, field, text in _attributes(part, images):
            pieces += [f"{container} {node} {{ {field} [".encode(), text, b"\n] }\n"]
        faces = to_text(part.triangles, start=b" -1\n")[3:]
        return [*pieces, b"coordIndex [", faces, b" -1\n]\n}\n}\n"]


class X3dModels(InlinedModels):
    title, suffix, lost_images = "X3D", "x3d", ("surface",)
    frame = X3D_START.encode(), X3D_END.encode()
    definition, use = "<Inline DEF=\"{}\" url='{}'/>", '<Inline USE="{}"/>'
    transform = b'<Transform translation="%b" rotation="%b" scale="%b">MODEL</Transform>'
    choice = b'<LOD center="%b" range="%.6g"><Group>\n%b</Group><Group>\n%b</Group></LOD>\n'
    _CONTAINERS: ClassVar = {"color": "diffuse", "normal": "normal", "emission": "emissive"}

    def shape(self, part: ModelPart, images: Mapping[str, str]) -> list[bytes]:
        fields = " ".join(f'{name}="{value}"' for name, value in _material(part, images).items())
        textures = "".join(
            f"<ImageTexture url='{file}' containerField=\"{self._CONTAINERS[role]}Texture\"/>"
            for role, file in images.items()
        )
        start = f'<Shape><Appearance alphaMode="{part.material.alpha_mode.upper()}">\n'
        start += f"<Material {fields}>{textures}</Material></Appearance>\n"
        solid = "false" if part.material.is_double_sided else "true"
        start += f'<IndexedTriangleSet solid="{solid}" index="'
        pieces = [start.encode(), to_text(part.triangles), b'">\n']
        for _, node, field, text in _attributes(part, images):
            pieces += [f'<{node} {field}="'.encode(), text, b'"/>\n']
        return [*pieces, b"</IndexedTriangleSet>\n</Shape>\n"]


def _material(part: ModelPart, images: Mapping[str, str]) -> dict[str, str]:
    look = part.material
    is_lit = "emission" in images or "emission" not in look.images
    return {
        "diffuseColor": vector(_srgb(np.array(look.color[:3]))),
        "emissiveColor": vector(_srgb(np.array(look.emission)) * is_lit),
        "transparency": f"{(1 - look.color[3]) * (look.alpha_mode == 'blend'):.3g}",
        "ambientIntensity": "1",
    }


def _attributes(part: ModelPart, images: Mapping[str, str]) -> list[Attribute]:
    found = [
        Attribute("coord", "Coordinate", "point", exact_text(part.positions)),
        Attribute("normal", "Normal", "vector", to_text(part.normals, 3)),
    ]
    if images and part.uvs is not None:
        upright = (part.uvs * (1, -1) + (0, 1)).round(5)
        found.append(Attribute("texCoord", "TextureCoordinate", "point", to_text(upright, 7)))
    if part.colors is not None:  # They take the place of the material's colour.
        colors = _srgb(part.colors[:, :3] * part.material.color[:3])
        found.append(Attribute("color", "Color", "color", to_text(colors, 3)))
    return found


def _srgb(linear: np.ndarray) -> np.ndarray:
    return to_srgb(linear.clip(0, 1)).round(3)
