"""The work on one voxel tile: its mesh, and its share of its parent's cells.

A window is the tile's cells with a halo of one column, so its own are 1 to `size` along x and y.
Its `outside` is the least cover that any finer level has in each cell just outside the tile:
a line of columns for each of the four SIDES, at y = 2 * side.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...meshing.mesh import NO_MESH, Mesh
from ...meshing.voxels.faces import CLEAR, OPAQUE, STEPS, Faces, cut, faces_of_runs
from ...meshing.voxels.levels import (
    MEDIUM,
    SIDE,
    TOP,
    CoarseCells,
    ErrorBound,
    coarsen,
    materials_of,
    min_pooled,
)
from ...meshing.voxels.mesher import LatticeMesh, polygons, rectangles
from ...terrain.voxels.runs import BITS, EAST, EMPTY, MASK, NORTH, Runs, unpack
from ..content import Meshed
from ..tileset import Box

SIDES = (0, False), (0, True), (1, False), (1, True)
"""West, east, south and north, as (axis, positive)."""
_INSET = EAST + NORTH
_COVER = np.array([0, 2, 1], np.int32)
"""By medium: empty covers least, opaque most."""


@dataclass(frozen=True)
class Window:
    size: int
    corner: tuple[int, int]
    """The tile's first column, in cells of level 0."""
    voxel_size: tuple[float, float, float]
    """Of a cell of level 0."""
    level: int
    cells: Runs
    """Materials at level 0; above it, values as in meshing/voxels/levels.py."""
    transparent: np.ndarray
    """(2, n): the transparent materials here, and each one's medium (level 0) or opaque twin."""
    outside: Runs | None = None
    bound: ErrorBound | None = None
    """Of the tile's own columns, counted from its corner. At level 0, None like `outside`."""
    unseen: Runs = EMPTY
    """The caves that its mesh draws as rock. Its share in its parent keeps them open."""


@dataclass(frozen=True, eq=False, kw_only=True)
class VoxelTile(Meshed):
    """Without a quality, its mesh is empty. Without a parent, it has no share in one."""

    box: Box | None = None
    count: int = 0
    is_empty: bool = False
    has_filled_caves: bool = False
    parent_cells: Runs | None = None
    """Its share of its parent's cells."""
    parent_rock: Runs | None = None
    """Where those are opaque."""
    outside: Runs | None = None
    interiors: tuple[Runs, ...] = ()
    error: float = 0.0
    """With `interiors`, the `ErrorBound` of `parent_cells`."""


def voxel_tile(window: Window, quality: str | None, has_parent: bool) -> VoxelTile:
    media, faces = _media_and_faces(window)
    tile = VoxelTile(mesh=NO_MESH, is_empty=not len(_inside(window, media).keys))
    if quality:
        has_caves = len(window.unseen.keys) > 0
        drawn = _filled(window) if has_caves else window
        mesh = _mesh(drawn, *(_media_and_faces(drawn) if has_caves else (media, faces)), quality)
        box = Box.around(mesh.positions) if len(mesh.positions) else None
        count = len(mesh.triangles)
        tile = replace(tile, mesh=mesh, box=box, count=count, has_filled_caves=has_caves)
    if has_parent and not tile.is_empty:
        own = [_own_with_materials(window, part) for part in faces]
        cells, outside, (error, interiors) = _parents_share(window, media, own)
        rock = Runs.tidy(cells.keys, cells.values >> MEDIUM == OPAQUE)
        tile = replace(tile, parent_cells=cells, parent_rock=rock, outside=outside)
        tile = replace(tile, interiors=interiors, error=error)
    return tile


def _media_and_faces(window: Window) -> tuple[Runs, list[Faces]]:
    cells = window.cells
    if window.level:
        media = Runs.tidy(cells.keys, (cells.values >> MEDIUM).astype(np.uint8))
    else:
        table = np.minimum(np.arange(1 << 16, dtype=np.int32), OPAQUE)
        table[window.transparent[0]] = window.transparent[1]
        media = cells.mapped(table)
    return media, faces_of_runs(cells, media)


def _filled(window: Window) -> Window:
    """With each unseen cave made of what its floor is."""
    starts, ends, _ = window.unseen.intervals()
    floors = window.cells.at(starts - 1) >> TOP & 0xFFFF
    filling = Runs.from_intervals(starts, ends, OPAQUE << MEDIUM | floors << TOP | floors << SIDE)
    return replace(window, cells=filling.over(window.cells))


def _inside(window: Window, runs: Runs) -> Runs:
    return runs.cropped(1, 1, window.size + 1, window.size + 1).moved(-_INSET)


def _surface(window: Window, faces: list[Faces], quality: str) -> LatticeMesh:
    if quality == "draft":
        return rectangles([_labelled(window, _own(window, part)) for part in faces])
    # The halo's faces lend their corners, so that neighbours have the same border vertices.
    return polygons([_labelled(window, part, _zones(part.starts, window.size)) for part in faces])


def _own(window: Window, faces: Faces) -> Faces:
    return faces.where(_zones(faces.starts, window.size) == 0)


def _own_with_materials(window: Window, faces: Faces) -> Faces:
    """The tile's own faces, counted from its corner and labelled with their materials."""
    own = _own(window, faces)
    labels = materials_of(own).astype(np.uint16) if window.level else own.labels
    return own._replace(starts=own.starts - _INSET, ends=own.ends - _INSET, labels=labels)


def _parents_share(
    window: Window, media: Runs, faces: list[Faces]
) -> tuple[Runs, Runs, ErrorBound]:
    if window.outside is None or window.bound is None:
        earlier, outside = None, _cover(_lines(media, window.size, beyond=True))
    else:
        earlier, outside = CoarseCells(_inside(window, window.cells), window.bound), window.outside
    parent_cells, bound = coarsen(
        _inside(window, media), faces, earlier, window.voxel_size, window.level
    )
    return parent_cells, min_pooled(outside), bound


def _mesh(window: Window, media: Runs, faces: list[Faces], quality: str) -> Mesh:
    points, triangles, materials = _surface(window, faces, quality)
    skirt_count = 0
    if window.outside is not None:
        walls = rectangles(_walls(window, window.outside, media))
        triangles = np.concatenate([triangles, walls.triangles + np.int32(len(points))])
        points = np.concatenate([points, walls.points])
        materials, skirt_count = np.append(materials, walls.materials), len(walls.triangles)
    positions = np.empty_like(points)
    axes = zip((*window.corner, 0), (1, 1, 0), window.voxel_size, strict=True)
    for axis, (first, halo, length) in enumerate(axes):
        # From whole cells of level 0, so that all tiles round a coordinate alike.
        positions[:, axis] = (
            (points[:, axis].astype(np.float64) - halo) * 2**window.level + first
        ) * length
    return Mesh(positions, triangles, 0.0, materials=materials, skirt_count=skirt_count)


def _walls(window: Window, outside: Runs, media: Runs) -> list[Faces]:
    """Faces that a neighbour of this level hides, but a finer one may not."""
    own, beside = (_cover(_lines(media, window.size, beyond)) for beyond in (False, True))
    hidden = own.combined(beside, lambda own, beside: own * (own <= beside))
    starts, ends, _ = hidden.combined(outside, np.greater).intervals()
    along, line, _ = unpack(starts)
    walls = []
    for side, (axis, positive) in enumerate(SIDES):
        here = line == 2 * side
        column = (window.size if positive else 1) * STEPS[axis]
        first = column + (along[here] + 1) * STEPS[1 - axis] + (starts[here] & MASK)
        pieces = cut(window.cells, first, first + (ends - starts)[here])
        walls.append(_labelled(window, Faces(axis, positive, *pieces)))
    return walls


def _lines(runs: Runs, size: int, beyond: bool) -> Runs:
    """The columns just inside or outside each side, laid out like a window's `outside`."""
    lines = []
    for side, (axis, positive) in enumerate(SIDES):
        at = size + beyond if positive else 1 - beyond
        box = (at, 1, at + 1, size + 1) if axis == 0 else (1, at, size + 1, at + 1)
        keys, values = runs.cropped(*box)
        along = unpack(keys)[1 - axis] - 1
        lines.append(Runs(2 * side * NORTH + along * EAST + (keys & MASK), values))
    return Runs.joined(lines)


def _cover(media: Runs) -> Runs:
    return Runs.tidy(media.keys, _COVER[np.minimum(media.values, CLEAR)])


def _zones(keys: np.ndarray, size: int) -> np.ndarray:
    """0 for the tile's own cells, and another number for each of its eight neighbours."""
    zone = np.zeros(size + 2, np.int32)
    zone[0], zone[-1] = 1, 2
    return zone[keys >> BITS & MASK] + 3 * zone[keys >> 2 * BITS]


def _labelled(window: Window, faces: Faces, zones: np.ndarray | int = 0) -> Faces:
    """With the palette index to draw, and above it the zone."""
    labels = faces.labels.astype(np.int32)
    if window.level:
        twins, labels = np.arange(1 << 16, dtype=np.int32), materials_of(faces)
        twins[window.transparent[0]] = window.transparent[1]
        labels = np.where(faces.labels >> MEDIUM == OPAQUE, twins[labels], labels)
    return faces._replace(labels=labels | zones << 16)
