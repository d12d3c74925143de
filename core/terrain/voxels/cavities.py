"""Filling the cavities that opaque voxels seal on all sides."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...support.steps import Progress, Steps
from ...tree import REGION_SIZE, Node
from ..storage.regions import Regions, square_of
from .columns import region_of
from .drawn import DrawRules
from .runs import BITS, EAST, NORTH, Runs, unpack
from .terrain import VoxelTerrain

OUTSIDE, ROCK = 0, 1
"""The labels of what is not a gap. A gap is a column's stretch between two opaque runs."""


class _Caves(NamedTuple):
    """A region's gaps, connected as far as the region and one column around it tell."""

    own: np.ndarray
    """The cave of each gap inside the region; OUTSIDE if it is open."""
    border_gaps: np.ndarray
    """(n, 4): x, y, bottom and cave of each gap that a neighbouring region knows too."""
    total: int


def without_cavities(
    terrain: VoxelTerrain, relieve: Callable[[Regions, list[Node]], None]
) -> Steps[VoxelTerrain]:
    """A copy in which all that cannot be reached through faces of air, water or glass is solid.

    `relieve` is told of each new region, and may move it out of memory.
    """
    is_opaque = DrawRules.of(terrain.palette).is_opaque
    nodes, regions = list(terrain.regions), []
    for node in nodes:
        regions.append(_caves(terrain, node, is_opaque))
        yield Progress("Finding cavities", len(regions), len(nodes))

    offsets = np.cumsum([0, *(caves.total for caves in regions)], dtype=np.int64)
    border_gaps = [
        caves.border_gaps + np.array([0, 0, 0, n])
        for caves, n in zip(regions, offsets, strict=False)
    ]
    border_gaps = np.concatenate([np.zeros((0, 4), np.int64), *border_gaps])
    border_gaps = border_gaps[np.lexsort(border_gaps.T[::-1])]
    same = np.flatnonzero((border_gaps[1:, :3] == border_gaps[:-1, :3]).all(axis=1))
    ones = np.append(border_gaps[same, 3], offsets[:-1])
    others = np.append(border_gaps[same + 1, 3], np.zeros(len(regions), np.int64))
    is_sealed = _components(int(offsets[-1]), ones, others) != OUTSIDE

    filled = terrain.copy()
    for done, (node, caves) in enumerate(zip(nodes, regions, strict=True)):
        if (sealed := is_sealed[caves.own + offsets[done]]).any():
            runs = terrain.runs(square_of(node))
            starts, ends = (keys[sealed] for keys in gaps(runs.mapped(is_opaque)))
            filling = Runs.from_intervals(starts, ends, runs.at(starts - 1))
            filled.put(node, region_of(filling.over(runs), terrain.columns(node).fidelity))
            relieve(filled.regions, [node])
        yield Progress("Filling cavities", done + 1, len(nodes))
    return filled


def _caves(terrain: VoxelTerrain, node: Node, is_opaque: np.ndarray) -> _Caves:
    window = square_of(node).grown(1)
    rock = terrain.runs(window).mapped(is_opaque)
    starts, ends = gaps(rock)
    labels = labelled(rock, starts, ends)
    pairs = []
    for step in EAST, NORTH:
        keys, near, far = labels.beside(labels.moved(-step))
        known = (_depth(keys) > 0) | (_depth(keys + step) > 0)
        pairs.append(np.stack([near, far])[:, known & (near != ROCK) & (far != ROCK)])
    caves = _components(len(starts) + 2, *np.concatenate(pairs, axis=1))
    names, caves = np.unique(caves, return_inverse=True)
    caves, depth = caves[ROCK + 1 :], _depth(starts)
    x, y, z = unpack(starts[depth <= 1])
    border_gaps = np.stack([x + window.x0, y + window.y0, z, caves[depth <= 1]], axis=1)
    return _Caves(caves[depth > 0].astype(np.int32), border_gaps, len(names))


def gaps(rock: Runs) -> tuple[np.ndarray, np.ndarray]:
    starts, ends = rock.keys[1:-1:2], rock.keys[2::2]
    enclosed = starts >> BITS == ends >> BITS
    return starts[enclosed], ends[enclosed]


def labelled(rock: Runs, starts: np.ndarray, ends: np.ndarray) -> Runs:
    """OUTSIDE, ROCK, or from ROCK + 1 on the number of one of these gaps."""
    numbers = np.arange(len(starts), dtype=np.int64) + ROCK + 1
    return Runs.from_intervals(starts, ends, numbers).combined(rock, np.add)


def _depth(keys: np.ndarray) -> np.ndarray:
    """How many columns lie between these and the edge of the window; negative beyond it."""
    x, y, _ = unpack(keys)
    return np.minimum(np.minimum(x, y), REGION_SIZE + 1 - np.maximum(x, y))


def _components(count: int, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each of `count` things, the lowest one that these pairs connect it to."""
    roots = np.arange(count, dtype=np.int64)
    while len(ones):
        np.minimum.at(roots, np.maximum(ones, others), np.minimum(ones, others))
        while ((jumped := roots[roots]) != roots).any():
            roots = jumped
        ones, others = roots[ones], roots[others]
        ones, others = ones[ones != others], others[ones != others]
    return roots
