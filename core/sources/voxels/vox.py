"""MagicaVoxel .vox files: the chunks, and the voxels that the scene graph places."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...materials.palette import Palette
from ...settings import ReadSettings
from ...support.errors import QuadTerraError
from . import vox_materials, vox_scene
from .binary import Cursor, damaged
from .model import Model, VoxelBatch, check_points
from .unread import refusal

MAX_CHUNKS = 1_000_000
MAX_MODEL_SIDE = 256

_KNOWN = {b"MAIN", b"PACK", b"SIZE", b"XYZI", b"RGBA", b"IMAP", b"MATL", b"MATT", b"NOTE", b"META"}
_KNOWN |= {b"nTRN", b"nGRP", b"nSHP", b"LAYR", b"rOBJ", b"rCAM", b"rLIT", b"rAIR", b"rLEN"}
_KNOWN |= {b"rDIS", b"POST"}


def read(path: Path, settings: ReadSettings) -> Model:
    chunks = _chunks(path.read_bytes())
    if b"TDCZ" in chunks:
        raise refusal("teardown")
    if not chunks[b"SIZE"] or len(chunks[b"SIZE"]) != len(chunks[b"XYZI"]):
        raise damaged(f"{len(chunks[b'SIZE'])} model sizes for {len(chunks[b'XYZI'])} models")
    models = list(map(_model, chunks[b"SIZE"], chunks[b"XYZI"]))
    scene = vox_scene.Scene(chunks, len(models), settings.frame)
    instances = scene.instances()
    check_points(sum(len(models[instance.model][1]) for instance in instances))
    palette, indices = vox_materials.palette(chunks)

    notices = []
    if scene.last_frame:
        notices.append(f"Took frame {settings.frame} of frames 0 to {scene.last_frame}")
    if unknown := sorted(kind.decode("latin-1") for kind in chunks.keys() - _KNOWN):
        notices.append(f"Skipped chunks of unknown kinds: {', '.join(map(ascii, unknown[:10]))}")
    return Model(palette, _placed(instances, models, indices), notices)


def read_palette(path: Path) -> Palette:
    return vox_materials.palette(_chunks(path.read_bytes()))[0]


def _chunks(data: bytes) -> dict[bytes, list[Cursor]]:
    """The contents of the chunks of each kind, in order."""
    file = Cursor(data)
    magic, _version, main, size, children = file.unpack("<4sI4sII")
    if (magic, main) != (b"VOX ", b"MAIN"):
        advice = "convert a .vox file of Slab6 or another program with vengi-voxconvert"
        raise QuadTerraError(f"The file starts with {magic!r}", "MagicaVoxel's 'VOX '", advice)
    file.take(size)
    Cursor(file.rest).take(children)  # A cut between two chunks shows only here.
    chunks = defaultdict(list)
    for _ in range(MAX_CHUNKS):
        if not file.rest:
            return chunks
        kind, size, _children = file.unpack("<4sII")
        chunks[kind].append(Cursor(file.take(size)))
    raise QuadTerraError("The file has too many chunks", f"fewer than {MAX_CHUNKS:,}")


def _model(header: Cursor, body: Cursor) -> tuple[tuple[int, ...], np.ndarray]:
    """The size, and (n, 4) uint8 rows of x, y, z and colour."""
    size = header.unpack("<3I")
    voxels = body.array("u1", 4 * body.count()).reshape(-1, 4)
    body.finish()
    if max(size) > MAX_MODEL_SIDE:
        raise QuadTerraError(f"A model's size is {size}", f"at most {MAX_MODEL_SIDE} a side")
    if len(voxels) and any(voxels[:, axis].max() >= size[axis] for axis in range(3)):
        raise damaged("a voxel lies outside its model")
    return size, voxels if voxels[:, 3].all() else voxels[voxels[:, 3] > 0]


def _placed(
    instances: list[vox_scene.Instance],
    models: list[tuple[tuple[int, ...], np.ndarray]],
    indices: np.ndarray,
) -> Iterator[VoxelBatch]:
    for model, transform in instances:
        size, voxels = models[model]
        cells = []
        for axis, sign, shift in zip(*transform, strict=True):
            # A model turns about the cell corner at half its size, rounded down.
            along = voxels[:, axis].astype(np.int32) - size[axis] // 2
            cells.append(shift + along if sign > 0 else shift - 1 - along)
        x, y, z = cells
        yield VoxelBatch(x, y, z, indices.take(voxels[:, 3]))
