"""A voxel terrain's section marks: keeping them true, searching by them, and their file."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from ...materials.marks import SectionMarks
from ...tree import CHUNK_LEVEL, REGION_LEVEL, Node
from ..storage.regions import Entry, square_of
from .runs import BITS, MASK, Z_BIAS, check_listed, spans, unpack

if TYPE_CHECKING:
    from .terrain import VoxelTerrain

CHUNK = 1 << CHUNK_LEVEL


class MarkKeeper:
    """Notes again the regions that changed since it last looked, so no write has to tell it."""

    def __init__(self) -> None:
        self._marks: SectionMarks | None = None
        self._noted: dict[Node, Entry] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return MarkKeeper, ()

    def current(self, terrain: "VoxelTerrain") -> SectionMarks:
        if self._marks is None or not self._marks.suits(terrain.palette):
            self._marks, self._noted = SectionMarks(terrain.palette), {}
        marks, entries = self._marks, terrain.regions.entries
        is_marked = marks.materials_with(*marks.traits)
        if not is_marked.any():
            return marks
        for node, entry in list(self._noted.items()):
            if entries.get(node) is not entry:
                for x, y, _ in square_of(node).blocks(CHUNK):
                    marks.forget_chunk((x, y))
                del self._noted[node]
        for node in entries.keys() - self._noted.keys():
            square = square_of(node)
            keys, values = terrain.runs(square)
            marked = np.flatnonzero(is_marked.take(values))
            (x, y, bottoms), tops = unpack(keys[marked]), unpack(keys[marked + 1])[2]
            marks.note_runs(x + square.x0, y + square.y0, bottoms, tops, values[marked])
            self._noted[node] = entries[node]
        return marks


def _marks_of(terrain: "VoxelTerrain") -> SectionMarks:
    from .terrain import VoxelTerrain

    return VoxelTerrain.check_kind(terrain).marks


def cells_with(terrain: "VoxelTerrain", trait: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x, y and z of the cells whose material has a trait. Only marked chunks are read."""
    marks, found = _marks_of(terrain), [np.zeros((3, 0), np.int64)]
    has_trait = marks.materials_with(trait)
    regions: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for chunk in marks.ordered_chunks(trait):
        east, north = (n >> REGION_LEVEL - CHUNK_LEVEL for n in chunk)
        regions.setdefault((east, north), []).append(chunk)
    within = np.indices((CHUNK, CHUNK), dtype=np.int64).reshape(2, 1, -1)
    for chunks in regions.values():
        x, y = (np.transpose(chunks)[:, :, None] * CHUNK + within).reshape(2, -1)
        starts, ends, _ = terrain.runs_at(x, y).mapped(has_trait).intervals()
        check_listed(sum(part.shape[1] for part in found) + int((ends - starts).sum()))
        cells = spans(starts, ends - starts)
        found.append(np.stack([x[cells >> BITS], y[cells >> BITS], (cells & MASK) - Z_BIAS]))
    x, y, z = np.concatenate(found, axis=1)
    return x, y, z


def marks_file(terrain: "VoxelTerrain") -> bytes:
    """The marks as JSON: for each trait, [chunk x, chunk y, lowest section, mask in hex]."""
    marks = _marks_of(terrain)

    def row(chunk: tuple[int, int], trait: str) -> list[int | str]:
        mask = marks.sections_of(chunk, trait)
        unmarked = (mask & -mask).bit_length() - 1
        return [*chunk, marks.floor + unmarked, f"{mask >> unmarked:x}"]

    document = {
        "format": "quadterra-marks",
        "version": 1,
        "section_size": CHUNK,
        "voxel_size": terrain.voxel_size,
        "traits": {t: [row(chunk, t) for chunk in marks.ordered_chunks(t)] for t in marks.traits},
    }
    return json.dumps(document, separators=(",", ":")).encode()
