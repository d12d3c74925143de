"""Triangles and lines, in a terrain's own frame, pressed into it."""

import numpy as np

from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.base import Terrain
from ...terrain.heights import edits
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.voxels.edits import Cells, insert, paint, remove
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Rect
from . import scan_conversion
from .surfaces import Surface

MAX_SAMPLES = 1 << 26
MAX_VOXELS = 1 << 27


def stamp(terrain: Terrain, surface: Surface, mode: str, material: int) -> Steps[None]:
    """`mode` is "raise", "lower" or "replace"."""
    if isinstance(terrain, VoxelTerrain):
        return _stamp_voxels(terrain, surface.triangles()[0], mode, material)
    assert isinstance(terrain, HeightTerrain)
    return _stamp_heights(terrain, surface.triangles()[0], mode)


def _stamp_voxels(
    terrain: VoxelTerrain, corners: np.ndarray, mode: str, material: int
) -> Steps[None]:
    cells = corners / terrain.voxel_size
    low = np.floor(cells.min(axis=(0, 1)) + 1e-6).astype(np.int64)
    _check(np.prod(cells.max(axis=(0, 1)) - low + 1, dtype=float), MAX_VOXELS)
    filled = yield from scan_conversion.filled(cells - low, np.ones(len(cells), np.int64))
    solid = Cells(*(np.argwhere(filled)[:, ::-1] + low).T)
    if mode == "lower":
        remove(terrain, solid)
    else:
        (insert if mode == "raise" else paint)(terrain, solid, material)


def _stamp_heights(terrain: HeightTerrain, corners: np.ndarray, mode: str) -> Steps[None]:
    cells = corners / (*terrain.cell_size, 1)
    ends = np.r_[np.floor(cells.min(axis=(0, 1))[:2]), cells.max(axis=(0, 1))[:2] + 2]
    rect = Rect(*ends.astype(np.int64).tolist()).overlap(terrain.bounds)
    if rect.is_empty:
        raise QuadTerraError("The object lies beside the terrain", advice="move it over it")
    _check(np.prod(rect.shape, dtype=float), MAX_SAMPLES)
    side = -1 if mode == "lower" else 1
    heights = yield from scan_conversion.outermost(cells - (*rect[:2], 0), rect.shape, side)
    edits.stamp(terrain, rect, heights, mode=mode)


def flatten_along(
    terrain: HeightTerrain, lines: list[np.ndarray], width: float, bank: float
) -> Steps[None]:
    """Each line is (n, 3). All lengths are in metres."""
    cell, is_touched = np.sqrt(np.prod(terrain.cell_size, dtype=float)), False
    for done, line in enumerate(lines):
        yield Progress("Flattening", done, len(lines))
        points, radius = line / (*terrain.cell_size, 1), (width / 2 + bank) / cell
        is_touched |= not edits.flatten_path(terrain, points, radius, falloff=bank / cell).is_empty
    if not is_touched:
        raise QuadTerraError("The curve lies beside the terrain", advice="move it over it")


def _check(cells: float, most: int) -> None:
    if cells > most:
        raise QuadTerraError(f"The object spans {cells:,.0f} cells", f"at most {most:,}")
