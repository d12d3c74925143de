"""Voxel terrain as a MagicaVoxel .vox file, or as a Cubos .grd file with its .pal."""

import math
import os
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from ...materials.material import Material
from ...materials.palette import Palette
from ...sources.rasters.sidecars import notes
from ...sources.voxels.model import check_grid, check_points, from_y_up
from ...sources.voxels.vox import MAX_MODEL_SIDE
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.folders import write_file
from ...terrain.base import Terrain
from ...terrain.storage.regions import square_of
from ...terrain.voxels.runs import spans, unpack
from ...terrain.voxels.terrain import VoxelTerrain
from .sidecars import not_ours, notes_file, write_with_sidecars

SUFFIXES = ".vox", ".grd"

_VOX_COLORS = 255
_VOX_REACH = 1000  # MagicaVoxel's world ends this far from the origin.
_UNNAMED = Material((0.5, 0.5, 0.5, 1))


@checked
def write_voxels(terrain: Terrain, path: str | os.PathLike[str]) -> None:
    """Write a .vox file, or a .grd file and a .pal file of the same name, as the suffix says."""
    path = Path(path)
    if path.suffix.lower() not in SUFFIXES:
        raise QuadTerraError(f"{path.name} is of no voxel format", " or ".join(SUFFIXES))
    terrain = VoxelTerrain.check_kind(terrain)
    if not (box := terrain.occupied()):
        raise QuadTerraError(f"{terrain.name} has no voxels to write")
    counts = terrain.material_counts()
    palette = terrain.palette.copy()
    for index in np.flatnonzero(counts).tolist():
        if palette.get(index).is_empty:
            palette.set(index, _UNNAMED)

    low, high = np.array(box)
    if path.suffix.lower() == ".vox":
        check_points(int(counts.sum()))
        outside = (low < -_VOX_REACH) | (high > _VOX_REACH)
        shift = np.where(outside & (high - low <= 2 * _VOX_REACH), -((low + high) // 2), 0)
        write_file(path, _vox(terrain, *_vox_colors(palette, counts), shift))
        return
    east, north, up = (high - low).tolist()
    check_grid(east, north, up)
    # The flip is its own inverse.
    cells = from_y_up(terrain.cells(*box)).transpose(1, 0, 2).astype(">u2", order="C")
    colors = _pal(path.with_suffix(".pal"), palette.to_bytes(), np.flatnonzero(counts))
    write_with_sidecars(path, struct.pack(">3I", east, up, north) + cells.data, colors)


def _pal(file: Path, data: bytes, used: np.ndarray) -> dict[Path, bytes]:
    """A project's own palette, which its other grids share, will do if it has the colours used."""
    if file.is_file() and "checksum" not in notes(file):
        theirs = file.read_bytes()
        if any(theirs[end - 16 : end] != data[end - 16 : end] for end in 2 + 16 * used):
            raise not_ours(file)
        return {}
    return notes_file(file, {"checksum": xxh3_64_hexdigest(data)}) | {file: data}


def _vox_colors(palette: Palette, counts: np.ndarray) -> tuple[Palette, np.ndarray]:
    """At most 255 materials, and the index among them for each of the terrain's."""
    used = np.flatnonzero(counts).tolist()
    table = np.arange(len(counts), dtype=np.int64)
    if used[-1] <= _VOX_COLORS:
        return palette, table
    # The file has neither names nor traits, so materials that differ only in those are one.
    kept = Palette()
    for index in used:
        old = palette.get(index)
        table[index] = kept.add(Material(old.color, "", old.roughness, old.metalness, old.emission))
    if len(kept) > _VOX_COLORS:
        raise QuadTerraError(
            f"The terrain has {len(kept):,} colours",
            f"at most {_VOX_COLORS} for a .vox file",
            "merge similar ones with a similarity below 1, or write a .grd file",
        )
    return kept, table


def _vox(terrain: VoxelTerrain, palette: Palette, table: np.ndarray, shift: np.ndarray) -> bytes:
    chunks, nodes = [], []
    for model, (cells, materials) in enumerate(_models(terrain)):
        corner = cells.min(axis=1)
        size = cells.max(axis=1) - corner + 1
        rows = np.empty((len(materials), 4), np.uint8)
        rows[:, :3], rows[:, 3] = (cells - corner[:, None]).T, table[materials]
        chunks += [_chunk(b"SIZE", *size.tolist()), _chunk(b"XYZI", len(rows), rows.tobytes())]
        node, place = 2 + 2 * model, " ".join(map(str, corner + size // 2 + shift))
        nodes += [
            _chunk(b"nTRN", node, {}, node + 1, -1, 0, 1, {"_t": place}),
            _chunk(b"nSHP", node + 1, {}, 1, model, {}),
        ]
    materials = [palette.get(index) for index in range(1, _VOX_COLORS + 1)]
    colors = [round(255 * part) for m in materials for part in (*m.color[:3], 1)]
    chunks += [
        _chunk(b"nTRN", 0, {}, 1, -1, -1, 1, {}),
        _chunk(b"nGRP", 1, {}, len(nodes) // 2, *range(2, 2 + len(nodes), 2)),
        *nodes,
        _chunk(b"LAYR", 0, {}, -1),
        _chunk(b"RGBA", bytes(colors), 0),
        *(_chunk(b"MATL", index, _shading(m)) for index, m in enumerate(materials, 1)),
    ]
    header = struct.pack("<4sI4sII", b"VOX ", 150, b"MAIN", 0, sum(map(len, chunks)))
    return b"".join([header, *chunks])


def _models(terrain: VoxelTerrain) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(3, n) cells and (n,) materials for each occupied cube of a model's size."""
    for node in terrain.regions:
        for _, _, square in square_of(node).blocks(MAX_MODEL_SIDE):
            starts, ends, materials = terrain.runs(square).intervals()
            x, y, z = unpack(spans(starts, ends - starts))
            cells = np.array([x + square.x0, y + square.y0, z], np.int32)
            materials, storeys = np.repeat(materials, ends - starts), cells[2] // MAX_MODEL_SIDE
            order = np.argsort(storeys, kind="stable")
            if len(order):
                for chosen in np.split(order, np.flatnonzero(np.diff(storeys[order])) + 1):
                    yield cells.take(chosen, axis=1), materials[chosen]


def _shading(material: Material) -> dict[str, object]:
    about: dict[str, object] = {"_rough": material.roughness}
    kinds = []
    if material.is_transparent:
        kinds.append("_glass")
        about["_trans"] = about["_alpha"] = 1 - material.color[3]
    if material.metalness or (material.roughness != Material.roughness and not kinds):
        kinds.append("_metal")
        about["_metal"] = material.metalness
    if material.emission:
        kinds.append("_emit")
        about["_flux"] = flux = min(max(math.ceil(math.log2(material.emission)), 0), 4)
        about["_emit"] = min(material.emission / 2**flux, 1)
    return {"_type": "_blend" if len(kinds) > 1 else kinds[0] if kinds else "_diffuse", **about}


def _chunk(kind: bytes, *fields: int | bytes | dict) -> bytes:
    content = b"".join(map(_field, fields))
    return struct.pack("<4sII", kind, len(content), 0) + content


def _field(value: int | bytes | dict) -> bytes:
    if isinstance(value, dict):
        parts = (part for pair in value.items() for part in pair)
        texts = [(f"{part:g}" if isinstance(part, float) else str(part)).encode() for part in parts]
        return _field(len(value)) + b"".join(_field(len(text)) + text for text in texts)
    return value if isinstance(value, bytes) else struct.pack("<i", value)
