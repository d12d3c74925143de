"""Checking voxel tiles against their source, without the code that meshed them.

Faces are compared as events: along each line of unit squares, +1 where a covered stretch begins
and -1 where it ends. The triangles' events and the source's must cancel.
"""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np

from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.storage.regions import square_of
from ...terrain.storage.spill import Spill
from ...terrain.voxels.cavities import without_cavities
from ...terrain.voxels.columns import region_of
from ...terrain.voxels.runs import EAST, MAX_Z, NORTH, Runs, firsts, pack, spans, unpack
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import Node, Rect
from ..tileset import Tile, TileSet

ROCK, GLASS = 1, 2
"""What a cell is. At level 0, other transparent substances have higher numbers."""
SEARCHED_CELLS = 1 << 16
MAX_SEARCH_DEPTH = 1 << 14

Events = tuple[np.ndarray, np.ndarray]
Stretches = tuple[np.ndarray, np.ndarray]
_DIRECTIONS = [(axis, sign) for axis in range(3) for sign in (-1, 1)]
_STEPS = EAST, NORTH, 1


def check_voxels(tiles: TileSet, terrain: VoxelTerrain) -> Steps[list[str]]:
    """The faults against promises 1, 2 and 4, as sentences."""
    spill = Spill()
    if tiles.settings.drop_cavities:
        terrain = yield from without_cavities(terrain, spill.relieve)
    levels = [(yield from _terrain_like(terrain, terrain.regions, _substances(terrain), spill))]
    for level in range(tiles.root.key.level):
        nodes = sorted({node.parent()._replace(level=0) for node in levels[level].regions})
        coarser = partial(_coarser, levels[level])
        levels.append((yield from _terrain_like(terrain, nodes, coarser, spill)))
    faults = []
    low, high = terrain.occupied() or ((0, 0, 0), (0, 0, 0))
    occupied = Rect(*low[:2], *high[:2])
    if _cells(terrain, tiles.square(tiles.root.key)).overlap(occupied) != occupied:
        faults.append("The source has voxels outside the root tile.")
    for done, tile in enumerate(tiles):
        faults += [f"Tile {tuple(tile.key)} {fault}." for fault in _faults(tiles, tile, levels)]
        yield Progress("Checking voxels", done + 1, len(tiles))
    return faults


def _faults(tiles: TileSet, tile: Tile, levels: list[VoxelTerrain]) -> Iterator[str]:
    level, source, mesh = tile.key.level, levels[0], tiles.mesh(tile)
    if not tile.children and (tile.error > tiles.max_error or (level and not tiles.max_error)):
        yield f"is among the finest, but does not keep to the error of {tiles.max_error:g} m"
    for key in tile.key.children() if tile.children else ():
        rect = _cells(source, tiles.square(key)).at_level(key.level)
        if key not in tile.children and len(levels[key.level].runs(rect).keys):
            yield f"lacks its child {tuple(key)}, where the source has voxels"

    square = _cells(source, tiles.square(tile.key))
    window = square.at_level(level).grown(1)
    exact = mesh.positions.astype(np.float64) / source.voxel_size / (1 << level)
    lattice = np.rint(exact).astype(np.int64)
    points = lattice - (window.x0, window.y0, 0)
    if (
        abs(exact - lattice) > 1e-4 + tiles.rounding / min(source.voxel_size) + abs(exact) * 3e-7
    ).any():
        yield "has vertices that are not corners of its cells"
        return
    if ((points[:, :2] < 1) | (points[:, :2] >= window.shape[0])).any():
        yield "has vertices outside its square"
        return

    cells = levels[level].runs(window)
    faces = {direction: _shown(cells, window, *direction) for direction in _DIRECTIONS}
    if not _covers(points, mesh.surface, faces):
        yield "does not have exactly the faces of " + (
            "its coarse cells" if level else "the source"
        )
    walls = {d: _walls(source, cells, square, level, *d) for d in _DIRECTIONS[: 4 * bool(level)]}
    if not _covers(points, mesh.triangles[len(mesh.surface) :], walls):
        yield "does not have exactly the walls that close it against finer neighbours"
    if level and (count := _too_far(lattice, tile.error, levels[: level + 1])):
        yield f"has at least {count} vertices farther from the source than its {tile.error:g} m"


def _cells(terrain: VoxelTerrain, square: tuple[float, ...]) -> Rect:
    return Rect(*(round(n / terrain.cell_size[i % 2]) for i, n in enumerate(square)))


def _terrain_like(
    model: VoxelTerrain, nodes: Collection[Node], cells: Callable[[Rect], Runs], spill: Spill
) -> Steps[VoxelTerrain]:
    terrain = VoxelTerrain(cell_size=model.cell_size, cell_height=model.cell_height)
    for done, node in enumerate(nodes):
        yield Progress("Preparing the source", done, len(nodes))
        terrain.put(node, region_of(cells(square_of(node)), Fidelity.SURFACE))
        spill.relieve(terrain.regions, [node])
    return terrain


def _substances(terrain: VoxelTerrain) -> Callable[[Rect], Runs]:
    table, names = np.minimum(np.arange(1 << 16), ROCK), {}
    for index, material in enumerate(terrain.palette, 1):
        if material.is_transparent:
            name = material.name.split("@")[0] or index
            table[index] = names.setdefault(name, GLASS + len(names))
    return lambda square: terrain.runs(square).mapped(table)


def _coarser(fine: VoxelTerrain, square: Rect) -> Runs:
    starts, ends, kinds = fine.runs(square.at_level(-1)).intervals()
    filled, rock = (_blocks(starts[which], ends[which], 1) for which in (kinds > 0, kinds == ROCK))
    return filled.combined(rock, lambda filled, rock: np.where(rock, ROCK, GLASS * filled))


def _blocks(starts: np.ndarray, ends: np.ndarray, level: int) -> Runs:
    """The cells of a level that these intervals touch."""
    (x, y, bottoms), tops = unpack(starts), unpack(ends)[2]
    x, y = x >> level, y >> level
    return Runs.covering(pack(x, y, bottoms >> level), pack(x, y, -(-tops >> level)))


def _shown(cells: Runs, window: Rect, axis: int, sign: int) -> Stretches:
    """The tile's cells whose face in this direction shows."""
    shown = cells.combined(
        cells.moved(-sign * _STEPS[axis]),
        lambda own, beyond: (own != 0) & (beyond != ROCK) & (beyond != own),
    )
    return shown.cropped(1, 1, window.shape[1] - 1, window.shape[0] - 1).intervals()[:2]


def _walls(
    source: VoxelTerrain, cells: Runs, square: Rect, level: int, axis: int, sign: int
) -> Stretches:
    """The tile's cells with a hidden face on one border, behind which the source is more open."""
    size, corners = square.shape[0] >> level, list(square)
    corners[axis] = square[axis] - 1 if sign < 0 else square[axis + 2]
    corners[axis + 2] = corners[axis] + 1
    line = Rect(*corners)
    inside = EAST + NORTH + (size - 1) * _STEPS[axis] * (sign > 0)
    keys, own, beyond = cells.beside(cells.moved(-sign * _STEPS[axis]))
    on_border = unpack(keys)[axis] == (size if sign > 0 else 1)
    walls = [(keys[:0], keys[:0])]
    for kind, is_open in (ROCK, lambda c: c != ROCK), (GLASS, lambda c: c == 0):
        hidden = Runs.tidy(keys, on_border & (own == kind) & ~is_open(beyond))
        if len(hidden.keys):
            y, x = np.indices(line.shape).reshape(2, -1)
            everything = Runs.from_intervals(pack(x, y, -MAX_Z), pack(x, y, MAX_Z), True)
            places, is_inside, outside = everything.beside(source.runs(line))
            gaps = Runs.tidy(places, is_inside & is_open(outside))
            gaps = _blocks(*gaps.intervals()[:2], level).moved(inside)
            walls.append(hidden.combined(gaps, np.logical_and).intervals()[:2])
    starts, ends = map(np.concatenate, zip(*walls, strict=True))
    return starts, ends


def _covers(
    points: np.ndarray, triangles: np.ndarray, faces: dict[tuple[int, int], Stretches]
) -> bool:
    """Do the triangles cover each of these faces once, and nothing else?"""
    corners = points[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    if (np.count_nonzero(normals, axis=1) != 1).any():
        return False
    if abs(normals).sum() != 2 * sum((ends - starts).sum() for starts, ends in faces.values()):
        return False
    for (axis, sign), (starts, ends) in faces.items():
        if axis == 2:
            starts = spans(starts, ends - starts)
            ends = starts + NORTH  # The lines of tops and bottoms run north.
        keys, changes = _events(corners[normals[:, axis] * sign > 0], axis, sign)
        keys = np.concatenate([keys, starts, ends])
        changes = np.concatenate([changes, np.full(len(starts), -1), np.full(len(ends), 1)])
        order = np.argsort(keys)
        if np.add.reduceat(changes[order], np.flatnonzero(firsts(keys[order]))).any():
            return False
    return True


def _events(corners: np.ndarray, axis: int, sign: int) -> Events:
    """Where the middle line of each row of unit squares enters and leaves each triangle."""
    across, along = ((1, 2), (0, 2), (0, 1))[axis]
    tails, heads = corners.reshape(-1, 3), np.roll(corners, -1, axis=1).reshape(-1, 3)
    forward = heads[:, across] > tails[:, across]
    low, high = np.where(forward[:, None], tails, heads), np.where(forward[:, None], heads, tails)
    widths, rises = (high[:, n] - low[:, n] for n in (across, along))
    edges = np.repeat(np.arange(len(widths)), widths)
    rows = spans(np.zeros_like(widths), widths)
    climbs = (rises[edges] * (2 * rows + 1) + widths[edges]) // (2 * widths[edges])
    keys = (pack(*low.T) - (sign > 0) * _STEPS[axis])[edges]
    keys += rows * _STEPS[across] + climbs * _STEPS[along]
    handedness = -sign if axis == 1 else sign
    return keys, np.where(forward, handedness, -handedness)[edges]


def _too_far(lattice: np.ndarray, error: float, levels: list[VoxelTerrain]) -> int:
    """How many of a sample of vertices have no source voxel within the error.

    The search goes down from coarse cells near each vertex. A cell wholly in reach settles its
    vertex, and one wholly out of reach is dropped.
    """
    top = len(levels) - 1
    # Where cells are flat, the nearest voxel can be many of them below.
    depth = 2 + int(min(error / levels[0].voxel_size[2] / (1 << top), MAX_SEARCH_DEPTH))
    around = np.indices((2, 2, depth + 1)).reshape(3, -1).T - (1, 1, depth)
    lattice = lattice[:: len(lattice) * len(around) // SEARCHED_CELLS + 1]
    is_near = np.zeros(len(lattice), bool)
    owners, cells = np.arange(len(lattice)), lattice
    for level in range(top, -1, -1):
        owners, cells = np.repeat(owners, len(around)), (cells[:, None] + around).reshape(-1, 3)
        filled = levels[level].materials_at(*cells.T) > 0
        owners, cells = owners[filled], cells[filled]
        # The gaps, along each axis, from the vertex to the cell's first and last voxel.
        first = (cells << level) - (lattice[owners] << top)
        last = first + (1 << level) - 1
        nearest, farthest = (
            np.linalg.norm(gap.clip(min=0) * levels[0].voxel_size, axis=1)
            for gap in (np.maximum(first, -last - 1), np.maximum(last, -first - 1))
        )
        is_near[owners[farthest <= error * (1 + 1e-6)]] = True
        open_cases = ~is_near[owners] & (nearest <= error * (1 + 1e-6))
        owners, cells = owners[open_cases], 2 * cells[open_cases]
        around = np.indices((2, 2, 2)).reshape(3, -1).T
    return int(np.count_nonzero(~is_near))
