"""Collapse a large mesh in blocks that fit the cache, on several threads.

The blocks depend on the mesh alone, so the result does not depend on the number of cores. The
vertices between blocks stay as drafted, which costs about one triangle in a hundred.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ..patch import GridMesh, Patch
from .mesher import collapse

BLOCK = 200_000
"""About the most triangles in a block."""
SMALL = 50_000
"""With less work than this many triangles, two threads would mostly wait for each other."""
SAMPLES_PER_TRIANGLE = 20
"""So many samples cost about as much time as a triangle."""
MIN_GAIN, MAX_GAIN = 0.16, 0.3
"""The range of `collapse`'s `min_gain`. Someone is waiting for this one mesh, and the passes that
are left out would save about a tenth of the triangles."""
MAX_THREADS = 4
"""Threads share the interpreter's lock, and each holds a block's temporaries."""


def collapse_in_blocks(patch: Patch, draft: GridMesh) -> GridMesh:
    """As `collapse`, for a draft whose vertices are in order of row."""
    count = len(draft.triangles)
    work = count + patch.heights.size // SAMPLES_PER_TRIANGLE
    if work < SMALL:
        return collapse(patch, draft)
    # A pass over large triangles takes longer for each that it saves, so it must save more.
    min_gain = min(MIN_GAIN * work / max(count, 1), MAX_GAIN)
    if count < SMALL // 10:
        return collapse(patch, draft, min_gain)

    def collapse_block(triangles: np.ndarray) -> GridMesh:
        block = draft.with_triangles(draft.triangles.take(triangles, axis=0))
        return collapse(patch, block, min_gain)

    blocks = _split(draft, patch.heights.shape, math.ceil(min(work, 2 * count) / BLOCK / 2))
    threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS))
    try:
        return _join(list(threads.map(collapse_block, blocks)), patch.heights.shape)
    finally:
        threads.shutdown(cancel_futures=True)


def _split(mesh: GridMesh, shape: tuple[int, ...], twos: int) -> list[np.ndarray]:
    """The triangles of 2 × `twos` blocks or a few more, squarish and of about equal numbers."""
    strips = min(max(1, round(math.sqrt(2 * twos * shape[0] / shape[1]) - 0.1)), 2 * twos)
    across = math.ceil(2 * twos / strips)
    across += strips * across % 2
    block = np.empty(len(mesh.z), np.uint16)
    for strip, (columns, numbers) in enumerate(
        zip(np.array_split(mesh.columns, strips), np.array_split(block, strips), strict=True)
    ):
        to_the_west = np.cumsum(np.bincount(columns), dtype=np.intp) - 1
        numbers[:] = (strip * across + to_the_west * across // len(columns)).take(columns)
    block = block.take(mesh.triangles[:, 2])
    return np.split(block.argsort(kind="stable"), np.cumsum(np.bincount(block), dtype=np.intp)[:-1])


def _join(parts: list[GridMesh], shape: tuple[int, ...]) -> GridMesh:
    """One mesh, in which the vertices that stand on one sample are one."""
    columns, rows, z = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("columns", "rows", "z")
    )
    samples = rows * np.intp(shape[1]) + columns
    own = np.arange(len(z), dtype=np.int32)
    standing = np.empty(math.prod(shape), np.int32)
    standing[samples] = own
    chosen = standing.take(samples)
    stays = chosen == own
    numbers = (np.cumsum(stays, dtype=np.int32) - np.int32(1)).take(chosen)
    per_part = np.split(numbers, np.cumsum([len(part.z) for part in parts], dtype=np.intp)[:-1])
    triangles = [new.take(part.triangles) for new, part in zip(per_part, parts, strict=True)]
    return GridMesh(columns[stays], rows[stays], z[stays], np.concatenate(triangles))
