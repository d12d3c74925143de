"""A tile's geometry as VRML97 nodes."""

from collections.abc import Iterable

import numpy as np

from ..materials.colors import to_linear
from ..meshing.parts import Part, Shadings
from .numbers import to_text

HEADER = b"#VRML V2.0 utf8\n"


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def vector(values: Iterable[float]) -> str:
    return " ".join(f"{value:.12g}" for value in values)


def shape(part: Part, shadings: Shadings, texture: str | None, decimals: int) -> bytes:
    """`texture` is the colour image's address; `decimals` is for positions."""
    mesh, shading = part.mesh, part.shading
    color, fields = shadings.colors[0], []
    if texture and mesh.uvs is not None:
        color = np.ones(4)
        fields.append(_node("texCoord TextureCoordinate", "point", abs(mesh.uvs - (0, 1)), 7))
    elif mesh.vertex_materials is not None:
        colors = shadings.colors.take(mesh.vertex_materials, axis=0, mode="clip")
        color = colors.mean(axis=0, dtype=float)
        fields.append(_node("color Color", "color", colors[:, :3], 3))
    if mesh.normals is not None:
        fields.append(_node("normal Normal", "vector", mesh.normals, 3))
    fields.append(_node("coord Coordinate", "point", mesh.positions, decimals))
    faces = np.c_[mesh.triangles, np.full(len(mesh.triangles), -1, np.int32)]
    image = (
        f"texture ImageTexture {{ url {quoted(texture)} repeatS FALSE repeatT FALSE }}"
        if texture
        else ""
    )
    glow = np.minimum(to_linear(color[:3]) * shading.emission, 1).round(3)
    start = f"""Shape {{
appearance Appearance {{
material Material {{
diffuseColor {vector(color[:3].astype(float).round(3))}
emissiveColor {vector(glow.astype(float).round(3))}
transparency {1 - color[3] if shading.transparent else 0:.3g}
ambientIntensity 1
}}
{image}
}}
geometry IndexedFaceSet {{
solid {"FALSE" if shading.transparent else "TRUE"}
# skirt triangles: {mesh.skirt_count}
"""
    return b"".join([start.encode(), *fields, b"coordIndex [", to_text(faces), b"\n]\n}\n}\n"])


def _node(head: str, field: str, values: np.ndarray, decimals: int) -> bytes:
    return b"".join([f"{head} {{ {field} [".encode(), to_text(values, decimals), b"\n] }\n"])
