"""Terrain as nodes: looking one up, and writing many, at any level and for both kinds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..tree import REGION_LEVEL, REGION_SIZE, Node, Rect
from .base import Terrain
from .fidelity import Fidelity
from .heights.terrain import HeightTerrain
from .storage import channels
from .storage.changes import apply, changed
from .storage.channels import EMPTY, MATERIAL_BITS
from .storage.regions import check_level, square_of
from .voxels.columns import numbered
from .voxels.limits import check_materials, check_range
from .voxels.runs import Runs
from .voxels.terrain import VoxelTerrain

MAX_VOXEL_REGIONS = 1 << 14


class NodeData(NamedTuple):
    top: float
    """The highest point in the node, in metres; NaN if it holds only a hole or air."""
    bottom: float
    """The lowest."""
    height: float
    """What stands for the node from afar: its south-west sample, or the top of its voxels."""
    material: int
    fidelity: Fidelity
    """The lowest of its children's, so NONE while any part of it is missing."""


@checked
def look_up(terrain: Terrain, node: Node) -> NodeData | None:
    """What a node of 2**level cells a side holds; None if nothing is known of any of it."""
    level, x, y = node = Node(*map(int, node))
    check_level(level)
    rect = Rect(x, y, x + 1, y + 1)
    fidelity = Fidelity(channels.fidelities(terrain.regions, rect, level).item())
    pieces = _pieces(terrain, "fidelity", node)
    has_own = any(channels.own(terrain.regions, "fidelity", *piece).any() for piece in pieces)
    if not fidelity and not has_own:
        return None
    if isinstance(terrain, VoxelTerrain):
        top, bottom, material = (values.item() for values in terrain.surface(rect, level))
        return NodeData(top, bottom, top, material, fidelity)
    assert isinstance(terrain, HeightTerrain)
    height = terrain.window(rect, level).item()
    ends = [np.nan, *_ends(terrain, node)]
    for above in terrain.regions.levels("heights"):
        # A lone coarse sample has no surface around it to interpolate.
        if above > level and np.isnan(height) and not has_own:
            around = rect.at_level(above - level)
            if channels.own(terrain.regions, "fidelity", around, above).any():
                height = channels.own(terrain.regions, "heights", around, above).item()
                ends.append(height)
                break
    materials = terrain.material_window(rect, level)
    material = 0 if materials is None else materials.item()
    if not terrain.regions.has_finer(
        Node(level, x >> REGION_LEVEL, y >> REGION_LEVEL), "materials"
    ):
        # The window takes the nearest coarse sample, which may be a neighbouring node's.
        material = channels.node_materials(terrain.regions, rect, level).item() & 0xFFFF or material
    top, bottom = float(np.fmax.reduce(ends)), float(np.fmin.reduce(ends))
    return NodeData(top, bottom, height, material, fidelity)


@checked
def write_nodes(
    terrain: Terrain,
    level: int,
    x: ArrayLike,
    y: ArrayLike,
    top: ArrayLike,
    *,
    bottom: ArrayLike = 0,
    material: ArrayLike = 0,
    fidelity: Fidelity = Fidelity.SURFACE,
) -> None:
    """Write nodes of one level, in metres. They replace all in them but a higher fidelity.

    Heights take `top`. Voxels get one run from `bottom` to `top`. A later node wins.
    """
    check_level(level)
    try:
        columns = np.broadcast_arrays(x, y, top, bottom, material)
    except ValueError:
        raise QuadTerraError("The nodes' values differ in number", "one, or one each") from None
    x, y, top, bottom, material = map(np.ravel, columns)
    if not len(x) or not fidelity:
        return
    if x.dtype.kind not in "ui" or y.dtype.kind not in "ui":
        raise QuadTerraError("A node's position is not whole")
    if not np.isfinite(top + bottom).all():
        raise QuadTerraError("A node's top or bottom is not finite")
    check_materials(material)
    check_range(x * float(1 << level), y * float(1 << level), 0)
    _, last = np.unique((x + 1j * y)[::-1], return_index=True)
    x, y, top, bottom, material = (array[::-1][last] for array in (x, y, top, bottom, material))
    x, y = x.astype(np.int64), y.astype(np.int64)
    if isinstance(terrain, VoxelTerrain):
        ends = np.rint(np.array([bottom, top]) / terrain.voxel_size[2])
        check_range(0, 0, ends)
        _write_columns(terrain, level, x, y, ends.astype(np.int64), material, fidelity)
        return
    assert isinstance(terrain, HeightTerrain)
    for rect, index in _by_square(x, y, REGION_LEVEL):
        given = (index >= 0) & (channels.FIDELITY.given(terrain.base, rect, level) <= fidelity)
        _clear_finer(terrain, rect, level, given, fidelity)
        terrain.write(rect, top[index].astype("f4"), level=level, fidelity=fidelity, valid=given)
        terrain.write_materials(rect, material[index] * given, level=level, fidelity=fidelity)


def _pieces(terrain: Terrain, tree: str, node: Node) -> Iterator[tuple[Rect, int]]:
    """(samples, level) of each region's part of a node, at its level or below."""
    for level in terrain.regions.levels(tree):
        rect = Rect(node.x, node.y, node.x + 1, node.y + 1).at_level(level - node.level)
        for region in terrain.regions.touching(tree, rect, level) if level <= node.level else ():
            yield rect.overlap(square_of(region)), level


def _ends(terrain: HeightTerrain, node: Node) -> list[float]:
    """Heights among which are the node's highest and lowest. Hidden coarse samples do not count."""
    rect = Rect(node.x, node.y, node.x + 1, node.y + 1)
    level = min((level for _, level in _pieces(terrain, "heights", node)), default=node.level)
    if node.level - level > REGION_LEVEL:
        return [end for child in node.children() for end in _ends(terrain, child)]
    heights = channels.given_heights(terrain.regions, rect.at_level(level - node.level), level)
    return [np.fmin.reduce(heights, axis=None), np.fmax.reduce(heights, axis=None)]


def _by_square(x: np.ndarray, y: np.ndarray, level: int) -> Iterator[tuple[Rect, np.ndarray]]:
    """For each square of 2**level nodes: a rectangle round those in it, and their index or -1."""
    keys = (x >> level << 32) + (y >> level)
    order = np.argsort(keys, kind="stable")
    for chosen in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        east, north = x[chosen], y[chosen]
        rect = Rect(int(east.min()), int(north.min()), int(east.max()) + 1, int(north.max()) + 1)
        index = np.full(rect.shape, -1, dtype=np.int64)
        index[north - rect.y0, east - rect.x0] = chosen
        yield rect, index


def _clear_finer(
    terrain: HeightTerrain, rect: Rect, level: int, given: np.ndarray, fidelity: Fidelity
) -> None:
    regions = terrain.base
    for tree, bits, trees in ("fidelity", 0, ["heights"]), ("materials", MATERIAL_BITS, []):
        for below in (below for below in regions.levels(tree) if below < level):
            under = rect.at_level(below - level)
            for node in list(regions.touching(tree, under, below)):
                part = under.overlap(square_of(node))
                rows = (np.arange(part.y0, part.y1, dtype=np.int64) >> level - below) - rect.y0
                columns = (np.arange(part.x0, part.x1, dtype=np.int64) >> level - below) - rect.x0
                marks = channels.own(regions, tree, part, below) >> bits
                if (gone := given[np.ix_(rows, columns)] & (marks > 0) & (marks <= fidelity)).any():
                    nothing = {name: EMPTY[name] for name in (tree, *trees)}
                    apply(regions, changed(regions, node, part, gone, nothing))


def _write_columns(
    terrain: VoxelTerrain,
    level: int,
    x: np.ndarray,
    y: np.ndarray,
    ends: np.ndarray,
    material: np.ndarray,
    fidelity: Fidelity,
) -> None:
    if (count := len(x) * 4**level // REGION_SIZE**2) > MAX_VOXEL_REGIONS:
        raise QuadTerraError(f"The nodes span {count:,} regions", f"at most {MAX_VOXEL_REGIONS:,}")
    for rect, index in _by_square(x, y, max(REGION_LEVEL - level, 0)):
        chosen, cells = index[index >= 0], rect.at_level(-level)
        numbers = np.where(
            index >= 0, np.cumsum(index >= 0, dtype=np.int64).reshape(index.shape) - 1, -1
        )
        low, high = ends[:, chosen] + numbered(len(chosen))
        solid = (low < high) & (material[chosen] > 0)
        runs = Runs.from_intervals(low[solid], high[solid], material[chosen][solid].astype("u2"))
        for east, north, square in cells.blocks(REGION_SIZE):
            part, node = square.overlap(cells), Node(0, east, north)
            rows = (np.arange(part.y0, part.y1, dtype=np.int64) >> level) - rect.y0
            across = (np.arange(part.x0, part.x1, dtype=np.int64) >> level) - rect.x0
            spread = np.full(square.shape, -1, dtype=np.int64)
            spread[part.within(square)] = numbers[np.ix_(rows, across)]
            columns = terrain.columns(node)
            table, ids = columns.with_columns(runs, len(chosen))
            places = np.flatnonzero((spread >= 0) & (columns.fidelity <= fidelity))
            terrain.put(
                node, columns.region_with(table, places, ids[spread.flat[places]], fidelity, False)
            )
