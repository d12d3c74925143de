"""The nodes in a ring around a viewer. Positions and distances are in cells.

A node lies in a ring when the interval between its nearest and farthest points overlaps it. Each
answer is (n, 3) int64 with the level, x and y of one node in each row, nearest first.
"""

import math
from collections.abc import Collection

import numpy as np

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..tree import Circle, Rect
from .base import Terrain
from .fidelity import Fidelity
from .storage import channels
from .storage.regions import Regions, check_level

MAX_NODES = 1 << 24


@checked
def nodes_to_generate(
    terrain: Terrain,
    x: float,
    y: float,
    level: int,
    fidelity: Fidelity,
    min_distance: float,
    max_distance: float,
    *,
    coarsest: int | None = None,
) -> np.ndarray:
    """The nodes of a level that `fidelity` would improve.

    Up to the level `coarsest`, four siblings in the answer are given as their parent.
    """
    rect, wanted = _ring(x, y, level, min_distance, max_distance)
    check_level(coarsest := max(level, coarsest or 0))
    wanted &= channels.fidelities(terrain.regions, rect, level) < fidelity
    nodes, found = _listed(wanted, rect, level), []
    for _ in range(level, coarsest):
        parents = np.column_stack([nodes[:, 0] + 1, nodes[:, 1:] >> 1])
        _, first, family, sizes = np.unique(
            _keys(parents), return_index=True, return_inverse=True, return_counts=True
        )
        found.append(nodes[sizes[family] < 4])
        nodes = parents[first[sizes == 4]]
    return _nearest_first(np.concatenate([*found, nodes]), x, y)


@checked
def nodes_to_render(
    terrain: Terrain,
    x: float,
    y: float,
    level: int,
    fidelities: Collection[Fidelity],
    min_distance: float,
    max_distance: float,
) -> np.ndarray:
    """The nodes of a level, or coarser ones where it is incomplete, with one of these fidelities.

    They never overlap. An incomplete node with nothing coarser over it has the fidelity NONE.
    """
    rect, wanted = _ring(x, y, level, min_distance, max_distance)
    regions = fine = terrain.regions
    coarser = [above for above in regions.levels("fidelity") if above > level]
    if coarser:
        fine = Regions({n: entry for n, entry in regions.entries.items() if n.level <= level})
    levels = np.full(rect.shape, level, np.uint8)
    missing = wanted & (channels.fidelities(fine, rect, level) == 0)
    rows = np.arange(rect.y0, rect.y1, dtype=np.int64)
    columns = np.arange(rect.x0, rect.x1, dtype=np.int64)
    for above in coarser:
        up, around = above - level, rect.at_level(above - level)
        north, east = (rows >> up) - around.y0, (columns >> up) - around.x0
        held = channels.own(regions, "fidelity", around, above) > 0
        held &= _any_of(missing, north, east)
        replaced = held[np.ix_(north, east)]
        levels[replaced], missing = above, missing & ~replaced
    found = []
    for at in level, *coarser:
        up, around = at - level, rect.at_level(at - level)
        used = _any_of(wanted & (levels == at), (rows >> up), (columns >> up))
        if used.any():
            used &= np.isin(channels.fidelities(regions, around, at), list(fidelities))
        found.append(_listed(used, around, at))
    return _nearest_first(np.concatenate(found), x, y)


def _ring(x: float, y: float, level: int, near: float, far: float) -> tuple[Rect, np.ndarray]:
    """The nodes around a ring, and which of them lie in it."""
    check_level(level)
    if not 0 <= near <= far:
        raise QuadTerraError(f"The ring runs from {near} to {far}", "0 <= nearest <= farthest")
    rect = Circle(x, y, far).bounds.grown(1).at_level(level)
    if (count := math.prod(rect.shape)) > MAX_NODES:
        raise QuadTerraError(
            f"The ring spans {count:,} nodes", f"at most {MAX_NODES:,}", "ask for a higher level"
        )
    east = np.arange(rect.x0, rect.x1, dtype=np.int64)
    north = np.arange(rect.y0, rect.y1, dtype=np.int64)[:, None]
    (dx, wide), (dy, tall) = _gaps(east, 2**level, x), _gaps(north, 2**level, y)
    return rect, (dx**2 + dy**2 <= far**2) & (wide**2 + tall**2 >= near**2)


def _gaps(places: np.ndarray, width: np.ndarray | int, point: float) -> tuple[np.ndarray, ...]:
    """Along one axis, from a point to the nearest and the farthest of each node."""
    before, after = places * width - point, point - (places + 1) * width
    return np.maximum(np.maximum(before, after), 0.0), -np.minimum(before, after)


def _any_of(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Joins the rows, and the columns, that have the same number."""
    for axis, numbers in enumerate((rows, columns)):
        cells = np.logical_or.reduceat(cells, np.unique(numbers, return_index=True)[1], axis)
    return cells


def _listed(chosen: np.ndarray, rect: Rect, level: int) -> np.ndarray:
    y, x = np.nonzero(chosen)
    return np.column_stack([np.full(len(x), level, np.int64), x + rect.x0, y + rect.y0])


def _keys(nodes: np.ndarray) -> np.ndarray:
    return (nodes[:, 1] << 32) + nodes[:, 2]


def _nearest_first(nodes: np.ndarray, x: float, y: float) -> np.ndarray:
    level, east, north = nodes.T
    squared = _gaps(east, 1 << level, x)[0] ** 2 + _gaps(north, 1 << level, y)[0] ** 2
    return nodes[np.argsort(squared, kind="stable")]
