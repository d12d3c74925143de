"""Qubicle Binary (.qb) files: matrices of colours, y up, plain or run-length coded."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...materials.material import Material
from ...materials.palette import MAX_MATERIALS, Palette
from ...settings import ReadSettings
from ...support.errors import QuadTerraError
from .binary import Cursor, damaged
from .model import Model, VoxelBatch, check_grid, check_points
from .vox_scene import MAX_SHIFT

MAX_MATRICES = 65_536

_RUN, _NEXT_SLICE = 2, 6
_BATCH = 1 << 20


class _Matrix(NamedTuple):
    """Visible runs of one colour, in a grid whose x is fastest and z slowest."""

    size: tuple[int, ...]
    position: tuple[int, ...]
    starts: np.ndarray
    lengths: np.ndarray
    colors: np.ndarray


def read(path: Path, settings: ReadSettings) -> Model:
    file = Cursor(path.read_bytes())
    _version, *flags, count = file.unpack("<6I")
    if max(flags) > 1:
        raise QuadTerraError("The header is not Qubicle's", "a Qubicle Binary file")
    if count > MAX_MATRICES:
        raise QuadTerraError(f"The file has {count:,} matrices", f"at most {MAX_MATRICES:,}")
    blue_first, right_handed, coded, _has_face_masks = flags
    matrices = [_matrix(file, coded) for _ in range(count)]
    file.finish()
    check_points(sum(int(matrix.lengths.sum(dtype=np.int64)) for matrix in matrices))

    used = np.unique(np.concatenate([np.zeros(0, np.uint32), *(m.colors for m in matrices)]))
    notices = []
    # Five bits a channel always fit.
    for mask in 0xFFFFFF, 0xFEFEFE, 0xFCFCFC, 0xF8F8F8:
        _, first, indices = np.unique(used & mask, return_index=True, return_inverse=True)
        if len(first) <= MAX_MATERIALS:
            break
        notices = [f"Merged the closest of {len(used):,} colours to fit the palette"]
    channels = used[first, None] >> np.array([16, 8, 0] if blue_first else [0, 8, 16]) & 255
    palette = Palette(map(Material, (channels / 255).tolist()))
    materials = (indices + 1).astype(np.uint16)
    batches = (
        points
        for matrix in matrices
        for points in _points(matrix, materials[used.searchsorted(matrix.colors)], right_handed)
    )
    return Model(palette, batches, notices)


def _matrix(file: Cursor, coded: bool) -> _Matrix:
    file.take(file.take(1)[0])  # The name.
    size, position = file.unpack("<3I"), file.unpack("<3i")
    check_grid(*size)
    if max(map(abs, position)) > MAX_SHIFT:
        raise QuadTerraError(f"A matrix stands at {position}", f"at most {MAX_SHIFT:,} cells out")
    if coded:
        starts, lengths, colors = _runs(file, size[0] * size[1], size[2])
        visible = colors >> 24 > 0
        starts, lengths, colors = starts[visible], lengths[visible], colors[visible]
    else:
        colors = file.array("<u4", size[0] * size[1] * size[2])
        starts = np.flatnonzero(colors >> 24)
        lengths, colors = np.ones(len(starts), np.uint8), colors[starts]
    return _Matrix(size, position, starts, lengths, colors & 0xFFFFFF)


def _runs(file: Cursor, area: int, slices: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Starts, lengths and colours. A word is a colour, a slice's end, or a run's flag."""
    words = np.frombuffer(file.rest, "<u4", len(file.rest) // 4)
    runs, ends = _flags(words, slices)
    words = file.array("<u4", int(ends[-1]) + 1 if slices else 0)
    lengths = np.ones(len(words), np.int64)
    lengths[ends] = lengths[runs] = lengths[runs + 1] = 0
    lengths[runs + 2] = words[runs + 1]
    totals = lengths.cumsum(dtype=np.int64)
    if (totals[ends] != area * np.arange(1, slices + 1, dtype=np.int64)).any():
        raise damaged("the runs of a slice do not add up to its size")
    kept = np.flatnonzero(lengths)
    return (totals - lengths)[kept], lengths[kept], words[kept]


def _flags(words: np.ndarray, slices: int) -> tuple[np.ndarray, np.ndarray]:
    """Where runs begin and slices end. A run's length can look like either, so go in order."""
    runs, ends, free = [], [], 0
    for start in range(0, len(words), 4096):
        block = words[start : start + 4096]
        found = np.flatnonzero((block == _RUN) | (block == _NEXT_SLICE))
        for place, word in zip((found + start).tolist(), block[found].tolist(), strict=True):
            if place >= free and len(ends) < slices:
                (runs if word == _RUN else ends).append(place)
                free = place + (3 if word == _RUN else 1)
        if len(ends) == slices:
            break
    if len(ends) < slices:
        raise damaged(f"cut short after {len(ends)} of {slices} slices")
    return np.array(runs, np.intp), np.array(ends, np.intp)


def _points(matrix: _Matrix, materials: np.ndarray, right_handed: bool) -> Iterator[VoxelBatch]:
    ends = matrix.lengths.cumsum(dtype=np.int64)
    total, gaps = int(matrix.lengths.sum(dtype=np.int64)), matrix.starts + matrix.lengths - ends
    for first in range(0, total, _BATCH):
        voxels = np.arange(first, min(first + _BATCH, total), dtype=np.int64)
        run = ends.searchsorted(voxels, side="right")
        row, x = np.divmod((voxels + gaps[run]).astype(np.int32), matrix.size[0])
        depth, up = np.divmod(row, matrix.size[1])
        x, up, depth = x + matrix.position[0], up + matrix.position[1], depth + matrix.position[2]
        yield VoxelBatch(x, -1 - depth if right_handed else depth, up, materials[run])
