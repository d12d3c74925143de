"""Triangles as heights or as voxels, by where lines of a lattice cross them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.base import Terrain
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree.scanlines import triangle_spans
from ..rasters import from_heights
from .surfaces import Surface

_SPILL = 1e-7
"""Triangles grow by this share around the middle, so that samples on their rim are hit."""


class Crossings(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    triangle: np.ndarray
    facing: np.ndarray
    """1 where the triangle faces up, and -1 where it faces down."""


def heights_terrain(surface: Surface, resolution: int) -> Steps[tuple[Terrain, np.ndarray]]:
    """The top of a surface, and where the terrain's origin lies."""
    corners, _ = surface.triangles()
    low, size = corners.min(axis=(0, 1)), np.ptp(corners, axis=(0, 1))
    low[2], cell = 0, float(size[:2].max() or 1) / resolution
    cells = (corners - low) / (cell, cell, 1)
    columns, rows = (size[:2] / cell + 1e-4).astype(np.int64) + 1
    heights = yield from outermost(cells, (rows, columns), 1)
    if min(heights.shape) < 2 or np.isnan(heights).all():
        raise QuadTerraError(f"{surface.name} has no area when seen from above")
    terrain = from_heights(heights[::-1], cell, name=f"{surface.name} Terrain")
    return terrain, low


def voxels_terrain(surface: Surface, resolution: int) -> Steps[tuple[Terrain, np.ndarray]]:
    """The inside of a surface, and where the terrain's origin lies."""
    corners, materials = surface.triangles()
    low, cell = (
        corners.min(axis=(0, 1)),
        float(np.ptp(corners, axis=(0, 1)).max() or 1) / resolution,
    )
    name = f"{surface.name} Terrain"
    terrain = VoxelTerrain(name=name, cell_size=(cell, cell), palette=surface.palette)
    terrain.write((yield from filled((corners - low) / cell, materials)))
    return terrain, low


def outermost(corners: np.ndarray, shape: tuple[int, int], side: int) -> Steps[np.ndarray]:
    """float32 [y, x]: the top (side 1) or underside (-1) at whole x and y; NaN beside it."""
    middle = corners.mean(axis=(0, 1))
    grown = corners + (corners - middle) * (_SPILL, _SPILL, 0)
    heights = np.full(shape[0] * shape[1], -np.inf, np.float64)
    for done, total, found in crossings(grown, shape):
        np.maximum.at(heights, found.y * shape[1] + found.x, side * found.z)
        yield Progress("Measuring heights", done, total)
    return np.where(np.isinf(heights), np.nan, side * heights).astype(np.float32).reshape(shape)


def filled(corners: np.ndarray, materials: np.ndarray) -> Steps[np.ndarray]:
    """uint16 [z, y, x] from triangles in cells, with a material each.

    A cell is filled if its centre is inside. A surface with a rim, or one that is too thin to
    hold a centre, also fills the cells that it passes through.
    """
    size = np.maximum(np.ceil(corners.max(axis=(0, 1)) - 1e-6), 1).astype(np.int64)
    centred, passes = corners - 0.5, []
    for axis in 2, 0, 1:
        order = [(axis + 1) % 3, (axis + 2) % 3, axis]
        parts = [Crossings(*np.zeros((5, 0), np.intp))]
        for done, total, found in crossings(centred[..., order], tuple(size[order[1::-1]])):
            parts.append(found)
            yield Progress("Filling voxels", done, total)
        passes.append((order, Crossings(*map(np.concatenate, zip(*parts, strict=True)))))
    balances = [np.bincount(c.y * size.max() + c.x, c.facing) for _, c in passes]

    x, y, z, triangle, facing = passes[0][1]
    column = y * size.max() + x
    rising = np.lexsort((z, column))
    rising = rising[balances[0][column[rising]] == 0]
    inside = np.flatnonzero(np.cumsum(facing[rising], dtype=np.int64))
    lower, upper = rising[inside], rising[inside + 1]
    steps = np.zeros((size[2] + 1, size[1], size[0]), np.uint16)
    for ends, change in (lower, np.add), (upper, np.subtract):
        layers = np.ceil(z[ends]).clip(0, size[2]).astype(np.int64)
        change.at(steps, (layers, y[ends], x[ends]), materials[triangle[upper]].astype(np.uint16))
    cells = np.cumsum(steps, axis=0, dtype=np.uint16, out=steps)[:-1]

    if any(balance.any() for balance in balances) or not cells.any():
        for order, found in passes[::-1]:
            along = np.round(found.z).clip(0, size[order[2]] - 1).astype(np.int64)
            places = dict(zip(order, (found.x, found.y, along), strict=True))
            cells[places[2], places[1], places[0]] = materials[found.triangle]
    return cells


def crossings(corners: np.ndarray, shape: tuple[int, ...]) -> Iterator[tuple[int, int, Crossings]]:
    """Batch by batch: where upright lines at whole x and y, within `shape`, cross triangles.

    A line through an edge or a corner crosses just one of the triangles that meet there.
    """
    x, y, z = corners.T
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).T
    lowest, highest = z.min(axis=0), z.max(axis=0)
    for spans in triangle_spans(x, y, shape, closed=False):
        triangle, row, column = spans.samples()
        (nx, ny, nz), (px, py, pz) = normals[:, triangle], corners.T[:, 0, triangle]
        found = pz - (nx * (column - px) + ny * (row - py)) / nz
        found = found.clip(lowest[triangle], highest[triangle])
        facing = np.sign(nz).astype(np.intp)
        yield int(triangle[-1]), len(corners), Crossings(column, row, found, triangle, facing)
