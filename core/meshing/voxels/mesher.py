"""Meshes of voxels, in which coplanar faces of one material are merged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...materials.palette import Palette
from ...materials.traits import UNDRAWN
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...terrain.voxels.drawn import DrawRules
from ...terrain.voxels.limits import checked_cells
from ...terrain.voxels.runs import BITS, EAST, MASK, MAX_Z, NORTH, Z_BIAS, Runs, unpack
from ..mesh import Mesh
from .faces import SHEET_AXES, Faces, Sheet, faces_of_cells, group_bounds, media_of, transposed
from .polygons import corners, triangulate


class LatticeMesh(NamedTuple):
    """A mesh in the cells of a window."""

    points: np.ndarray
    """(n, 3) float32, whole numbers"""
    triangles: np.ndarray
    materials: np.ndarray


@checked
def mesh_voxels(
    voxels: ArrayLike, quality: str = "draft", *, palette: Palette | None = None
) -> Mesh:
    """The exact surface of an array [z, y, x] of materials, 0 for empty, in cells of 1 m.

    "draft" gives rectangles, with T-junctions; "compact" has none. A palette tells which materials
    are transparent or undrawn.
    """
    if quality not in ("draft", "compact"):
        raise QuadTerraError(f"The quality is {quality!r}", "draft or compact")
    cells = checked_cells(voxels)
    if max(cells.shape) > MAX_Z:
        raise QuadTerraError(f"The voxel array has the shape {cells.shape}", f"at most {MAX_Z:,}")
    media = None
    if palette and any(UNDRAWN in material.traits for material in palette):
        runs = DrawRules.of(palette).applied(Runs.from_cells(cells, (1, 1, 0)))
        cells = runs.moved(-EAST - NORTH).to_cells(cells.shape)
    if palette and palette.transparent.any():
        media = media_of(palette)
        media = media.astype(np.min_scalar_type(media.max()))
    faces = faces_of_cells(cells.view(np.uint8) if cells.dtype == bool else cells, media)
    points, triangles, materials = rectangles(faces) if quality == "draft" else polygons(faces)
    return Mesh(points, triangles, 0.0, materials=materials)


def rectangles(faces: list[Faces]) -> LatticeMesh:
    """Equal strips of neighbouring rows make a rectangle, with four vertices of its own."""
    sheets = [Sheet.of(part) for part in faces]
    stacks = [_stacks(sheet) for sheet in sheets]
    count = sum(len(first) for first, _ in stacks)
    # Built axis by axis and corner by corner, so that every write is contiguous.
    points, materials = np.empty((3, 4, count), np.float32), np.empty(count, np.uint16)
    done = 0
    for sheet, (first, heights) in zip(sheets, stacks, strict=True):
        part = slice(done, done := done + len(first))
        plane, row, place = (points[n, :, part] for n in SHEET_AXES[sheet.axis])
        starts = sheet.starts[first]
        along, up = (3, 1) if sheet.is_mirrored else (1, 3)
        plane[:] = (starts >> 2 * BITS).astype(np.float32)
        row[0] = row[along] = starts >> BITS & MASK
        row[2] = row[up] = row[0] + heights
        place[0] = place[up] = starts & MASK
        place[2] = place[along] = sheet.ends[first] & MASK
        materials[part] = sheet.labels[first]
    points[2] -= Z_BIAS
    positions, triangles = np.empty((4 * count, 3), np.float32), np.empty((count, 6), np.int32)
    for axis in range(3):
        positions[:, axis] = points[axis].ravel()
    for column, corner in enumerate((0, 1, 2, 0, 2, 3)):
        triangles[:, column] = np.arange(corner * count, (corner + 1) * count, dtype=np.int32)
    return LatticeMesh(positions, triangles.reshape(-1, 3), np.repeat(materials, 2))


def polygons(faces: list[Faces]) -> LatticeMesh:
    """The fewest triangles without T-junctions.

    Faces whose label has more than 16 bits are a neighbour's: they only lend their corners.
    """
    sheets = [Sheet.of(part) for part in faces]
    vertices = corners(sheets)
    batches = [(np.zeros((0, 3), np.int64), np.zeros(0, np.uint16))]
    for triangles, labels in triangulate(sheets, vertices):
        own = np.flatnonzero(labels <= 0xFFFF)
        batches.append((triangles.take(own, axis=0), labels[own]))
    triangles, materials = map(np.concatenate, zip(*batches, strict=True))
    used = np.zeros(len(vertices), bool)
    used[triangles] = True
    points = np.stack(unpack(vertices[used]), axis=1, dtype=np.float32, casting="unsafe")
    numbers = np.cumsum(used, dtype=np.int32) - 1
    return LatticeMesh(points, numbers.take(triangles), materials.astype(np.uint16))


def _stacks(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    """The first strip of each rectangle, and how many rows it has."""
    across = transposed(sheet.starts)
    order = np.argsort(across)
    across, lengths, labels = across[order], (sheet.ends - sheet.starts)[order], sheet.labels[order]
    breaks = (np.diff(across) != 1) | (lengths[1:] != lengths[:-1]) | (labels[1:] != labels[:-1])
    cuts = group_bounds(order, breaks)
    return order[cuts[:-1]], np.diff(cuts)
