"""A tile's geometry as VRML97 nodes, and what X3D has in common with them."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...meshing.parts import Shadings
from ...tiles.content import Part
from ...tiles.metadata import facts
from ...tiles.tileset import Tile
from ..output import TileOutput, printable
from .numbers import exact_text, picked_text, to_text

HEADER = b"#VRML V2.0 utf8\n"
X3D_START = """<?xml version="1.0" encoding="UTF-8"?>
<X3D profile="Interactive" version="4.0">
<head>
<component name="Navigation" level="2"/>
<component name="Networking" level="3"/>
<component name="Navigation" level="2"/>
<component name="Shape" level="2"/>
</head>
<Scene>
"""
X3D_END = "</Scene>\n</X3D>\n"


class Attribute(NamedTuple):
    """Numbers for each vertex: the geometry's field, the node that goes there, and its field."""

    container: str
    node: str
    field: str
    text: bytes


def quoted(text: str) -> str:
    return '"' + printable(text).replace("\\", "\\\\").replace('"', '\\"') + '"'


def vector(values: Iterable[float]) -> str:
    return " ".join(f"{value:.12g}" for value in values)


def info(output: TileOutput, tile: Tile) -> str:
    """For the WorldInfo that begins a tile's Group."""
    errors = {"error": tile.error, "screen_error": output.settings.screen_error}
    return quoted(json.dumps(facts(tile) | errors))


def attributes(part: Part, shadings: Shadings) -> list[Attribute]:
    """Blocks get no normals: both formats then shade each face flat."""
    mesh = part.mesh
    found = [Attribute("coord", "Coordinate", "point", exact_text(mesh.positions))]
    if not part.shading.is_faceted and mesh.normals is not None:
        found.append(Attribute("normal", "Normal", "vector", to_text(mesh.normals, 3)))
    if part.images and mesh.uvs is not None:
        upright = abs(mesh.uvs - (0, 1)).round(5)
        found.append(Attribute("texCoord", "TextureCoordinate", "point", to_text(upright, 7)))
    elif mesh.vertex_materials is not None:
        colors = picked_text(shadings.colors[:, :3], mesh.vertex_materials, 3)
        found.append(Attribute("color", "Color", "color", colors))
    return found


def material(part: Part, shadings: Shadings) -> dict[str, str]:
    """The fields of a Material, which has one glow and one transparency for all its vertices."""
    color, glow = np.ones(4) if part.images else np.array(part.shading.color), 0.0
    if not part.images and (indices := part.mesh.vertex_materials) is not None:
        counts = np.bincount(indices, minlength=len(shadings.colors))
        color = np.average(shadings.colors, axis=0, weights=counts)
        glow = min(float(np.average(shadings.emissions, weights=counts)), 1)
    return {
        "diffuseColor": vector(color[:3].round(3)),
        "emissiveColor": vector((color[:3] * glow).round(3)),
        "transparency": f"{(1 - color[3]) * part.shading.transparent:.3g}",
        "ambientIntensity": "1",
    }


def shape(
    part: Part, shadings: Shadings, texture: str | None, is_lit: bool
) -> list[bytes | memoryview]:
    """`texture` is the colour image's address; `is_lit` says that it has the sunlight in it."""
    mesh, looks = part.mesh, []
    if not is_lit:
        fields = material(part, shadings)
        looks.append(f"material Material {{ {' '.join(map(' '.join, fields.items()))} }}")
    if texture:
        looks.append(
            f"texture ImageTexture {{ url {quoted(texture)} repeatS FALSE repeatT FALSE }}"
        )
    start = f"Shape {{\n# {part.shading.name}, skirt triangles: {mesh.skirt_count}\n"
    start += f"appearance Appearance {{ {' '.join(looks)} }}\ngeometry IndexedFaceSet {{\n"
    start += "solid FALSE\n" * part.shading.is_double_sided
    pieces: list[bytes | memoryview] = [start.encode()]
    for container, node, field, text in attributes(part, shadings):
        pieces += [f"{container} {node} {{ {field} [".encode(), text, b"\n] }\n"]
    faces = memoryview(to_text(mesh.triangles, start=b" -1\n"))[3:]
    pieces += [b"coordIndex [", faces, b" -1\n]\n}\n}\n"]
    if part.shading.collides:
        return pieces
    return [b"Collision { collide FALSE children [\n", *pieces, b"] }\n"]
