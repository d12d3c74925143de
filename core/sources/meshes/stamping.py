"""Triangles and lines, in a terrain's own frame, pressed into it."""

from typing import Any

import numpy as np

from ...layers import Sculpt
from ...layers.managing import unused_name
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.base import Terrain
from ...terrain.heights import edits
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.voxels.edits import Cells, insert, paint, remove
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Path, Rect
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
    rect = _samples_under(terrain, corners)
    _check(np.prod(rect.shape, dtype=float), MAX_SAMPLES)
    heights = yield from _outermost(terrain, corners, rect, 1, mode)
    edits.stamp(terrain, rect, heights, mode=mode, layer=_top_sculpt(terrain))


def footprint(terrain: Terrain, corners: np.ndarray, mode: str, most: int) -> Steps[dict[str, Any]]:
    """The heights and the place of a `Stamp` of triangles, on about `most` samples across."""
    rect = _samples_under(terrain, corners)
    step = -(-max(rect.shape) // most)
    heights = yield from _outermost(terrain, corners, rect, step, mode)
    size = (np.array(heights.shape[::-1], float) - 1) * step * terrain.cell_size
    x, y = (np.multiply(rect[:2], terrain.cell_size) + size / 2).tolist()
    z = float(corners[..., 2].min())
    size = tuple(size.clip(1e-3).tolist())
    return {"heights": heights - np.float32(z), "x": x, "y": y, "z": z, "size": size, "rotation": 0}


def _samples_under(terrain: Terrain, corners: np.ndarray) -> Rect:
    rect = Rect.around(corners[..., :2].reshape(-1, 2) / terrain.cell_size).grown(1)
    if (rect := rect.overlap(terrain.bounds)).is_empty:
        raise QuadTerraError("The object lies beside the terrain", advice="move it over it")
    return rect


def _outermost(
    terrain: Terrain, corners: np.ndarray, rect: Rect, step: int, mode: str
) -> Steps[np.ndarray]:
    cells = (corners / (*terrain.cell_size, 1) - (*rect[:2], 0)) / (step, step, 1)
    rows, columns = (-(-(length - 1) // step) + 1 for length in rect.shape)
    return scan_conversion.outermost(cells, (rows, columns), -1 if mode == "lower" else 1)


def _top_sculpt(terrain: Terrain) -> int:
    """A layer whose strokes show as they are made."""
    top = terrain.layers[-1] if terrain.layers else None
    if not (isinstance(top, Sculpt) and top.visible and top.opacity == 1 and not top.mask):
        terrain.layers.append(Sculpt(name=unused_name("Sculpt", terrain.layers)))
    return len(terrain.layers) - 1


def flatten_along(
    terrain: HeightTerrain, lines: list[np.ndarray], width: float, bank: float
) -> Steps[None]:
    """Each line is (n, 3). All lengths are in metres."""
    cell, is_touched = np.sqrt(np.prod(terrain.cell_size, dtype=float)), False
    for done, line in enumerate(lines):
        yield Progress("Flattening", done, len(lines))
        points, radius = line / (*terrain.cell_size, 1), (width / 2 + bank) / cell
        edits.flatten_path(terrain, points, radius, falloff=bank / cell, layer=_top_sculpt(terrain))
        is_touched |= not Path(points[:, :2], radius).bounds.overlap(terrain.bounds).is_empty
    if not is_touched:
        raise QuadTerraError("The curve lies beside the terrain", advice="move it over it")


def _check(cells: float, most: int) -> None:
    if cells > most:
        raise QuadTerraError(f"The object spans {cells:,.0f} cells", f"at most {most:,}")
