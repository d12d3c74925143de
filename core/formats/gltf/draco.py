"""The primitives of KHR_draco_mesh_compression, through DracoPy. No vertex moves.

Positions that lie on a lattice are stored as its whole numbers, and others as they are. So a
compressed tile has the error, the borders and the box of the plain one.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

EXTENSION = "KHR_draco_mesh_compression"
NORMAL_BITS = 9
UV_BITS = 12
"""Within a sixteenth of a texel in a tile of 512 cells."""
LEVEL = 6
"""Higher ones are slower and no smaller."""
_LATTICE_BITS = 23
"""Draco counts the lattice's steps in float32, and its time grows with their number."""
_ORIGIN_STEP, _LEAST_RANGE = 2.0**-6, 64
"""Draco rounds the lattice's origin and range to six decimals, which leaves these exact."""
_HEM = 0
"""The id of an attribute that glTF does not name: is the vertex in skirts alone?"""
_TANGENT = 113
"""An id that no other bytes of a stream are likely to resemble."""
_GENERIC, _INT8, _UINT8 = 4, 1, 2
_TYPES = {0: "POSITION", 1: "NORMAL", 3: "TEXCOORD_0"}
"""The attributes that Draco knows, by its numbers."""


def encode(
    attributes: Mapping[str, np.ndarray], triangles: np.ndarray, skirt_count: int
) -> tuple[bytes, dict[str, int], int]:
    """The bytes, each attribute's id in them, and how many vertices they decode to.

    Attributes are (n, width), by glTF's names. Tangents are int8.
    """
    import DracoPy

    arrays, triangles, is_hem = _with_hems(attributes, triangles, skirt_count)
    options = _lattice(positions := arrays.pop("POSITION"))
    options |= {"normals": arrays.pop("NORMAL").astype(float)}
    options |= {"normal_quantization_bits": NORMAL_BITS, "compression_level": LEVEL}
    if "TEXCOORD_0" in arrays and arrays["TEXCOORD_0"].dtype.kind == "f":
        uvs = arrays.pop("TEXCOORD_0").astype(float)
        options |= {"tex_coord": uvs, "tex_coord_quantization_bits": UV_BITS}
    ids = {name: number for number, name in enumerate(arrays, _HEM + 1)}
    if "TANGENT" in arrays:
        ids["TANGENT"], arrays["TANGENT"] = _TANGENT, arrays["TANGENT"].view(np.uint8)
    options["generic_attributes"] = {_HEM: is_hem} | {ids[name]: arrays[name] for name in ids}

    data = DracoPy.encode(positions, triangles, **options)
    if len((mesh := DracoPy.decode(data)).faces) < len(triangles):
        # The better coder drops triangles with two corners in one place, as at a pole.
        data = DracoPy.encode(positions, triangles, preserve_order=True, **options)
        mesh = DracoPy.decode(data)
    known = (found for found in mesh.attributes if found["attribute_type"] in _TYPES)
    ids |= {_TYPES[found["attribute_type"]]: found["unique_id"] for found in known}
    return _signed(data) if "TANGENT" in ids else data, dict(sorted(ids.items())), len(mesh.points)


def decode(data: bytes, ids: Mapping[str, int]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The attributes and the triangles, in the order of a `Mesh`.

    Skirts and their hems come last, and each skirt triangle starts down from its top.
    """
    import DracoPy

    try:
        mesh = DracoPy.decode(data)
    except DracoPy.FileTypeException as error:
        raise ValueError(error) from error
    arrays = {found["unique_id"]: found["data"] for found in mesh.attributes}
    is_hem = arrays[_HEM].ravel() > 0
    lowered = is_hem.take(mesh.faces)
    is_skirt = lowered.any(axis=1)
    surface, skirts = mesh.faces[~is_skirt], mesh.faces[is_skirt]
    starts = (~lowered & np.roll(lowered, -1, axis=1))[is_skirt].argmax(axis=1)
    skirts = np.take_along_axis(skirts, (starts[:, None] + [0, 1, 2]) % 3, axis=1)

    ranks = is_hem * np.uint8(2)
    ranks[surface] = 1
    order = np.argsort(ranks, kind="stable")
    attributes = {name: arrays[number].take(order, axis=0) for name, number in ids.items()}
    return attributes, np.argsort(order).take(np.vstack([surface, skirts]))


def _with_hems(
    attributes: Mapping[str, np.ndarray], triangles: np.ndarray, skirt_count: int
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """Draco reorders triangles, so each skirt gets a marked vertex, which no surface has."""
    triangles, count = triangles.astype(np.uint32), len(attributes["POSITION"])
    surface, skirts = np.split(triangles, [len(triangles) - skirt_count])
    is_hem = np.ones(count, np.uint8)
    is_hem[surface] = 0
    bare = np.flatnonzero(~is_hem.take(skirts).any(axis=1))
    copied = skirts[bare, 0]
    skirts[bare, 0] = np.arange(count, count + len(bare), dtype=np.uint32)
    grown = {name: np.concatenate([rows, rows[copied]]) for name, rows in attributes.items()}
    return grown, triangles, np.pad(is_hem, (0, len(bare)), constant_values=1)[:, None]


def _signed(data: bytes) -> bytes:
    """DracoPy takes only unsigned bytes. The stream is the same but for the type that it names."""
    unsigned, signed = (bytes([_GENERIC, kind, 4, False, _TANGENT]) for kind in (_UINT8, _INT8))
    return data.replace(unsigned, signed, 1)


def _lattice(positions: np.ndarray) -> dict[str, Any]:
    """The coarsest grid that holds every float32 position, with a power of two as its step."""
    fractions, exponents = np.frexp(positions[positions != 0])
    mantissas = (fractions * (1 << 24)).astype(np.int32)
    step = float(np.ldexp(mantissas & -mantissas, exponents - 24).min(initial=1 << 24))
    low = positions.min(axis=0).astype(float) // _ORIGIN_STEP * _ORIGIN_STEP
    reach = max((positions.max(axis=0) - low).max(), _LEAST_RANGE * (step < _ORIGIN_STEP))
    bits = max(int(reach / step).bit_length(), 1)
    if bits > _LATTICE_BITS:
        return {"quantization_bits": 0}
    return {
        "quantization_bits": bits,
        "quantization_range": step * ((1 << bits) - 1),
        "quantization_origin": low.tolist(),
    }
