"""Changing some samples of a region, at a cost that follows their number."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...tree import REGION_LEVEL, Node, QuadTree, Rect
from .channels import EMPTY, MATERIAL_TREES
from .regions import Region, Regions, square_of


class Change(NamedTuple):
    """The arguments of `Regions.put`."""

    node: Node
    region: Region
    rect: Rect
    cells: dict[str, np.ndarray]


def changed(
    regions: Regions,
    node: Node,
    rect: Rect,
    where: np.ndarray,
    values: Mapping[str, np.ndarray | np.generic],
) -> Change:
    """A region with new values, by tree, in the samples of `rect` that `where` picks.

    Changed heights are float32 metres, NaN where absent, and so have no "coding".
    Changed materials are pure, unless the trees of their blend are given too.
    """
    old = regions.get(node) or Region({})
    trees, arrays = dict(old.trees), dict(old.arrays)
    if "heights" in values and arrays.pop("coding", None) is not None:
        del trees["heights"]
    if "materials" in values:
        blend = {name: values.get(name, EMPTY[name]) for name in MATERIAL_TREES[1:]}
        values = {name: value for name, value in values.items() if name not in blend}
        values |= {name: value for name, value in blend.items() if name in trees or value.any()}
    rows, columns = rect.within(square_of(node))
    local = Rect(columns.start, rows.start, columns.stop, rows.stop)
    cells = {}
    for name, value in values.items():
        cells[name] = regions.cells(node, name, EMPTY[name]).copy()
        np.copyto(cells[name][rows, columns], value, where=where)
        if name not in old.trees:
            trees[name] = uniform(EMPTY[name])
        tree = trees.get(name)
        trees[name] = tree.updated(cells[name], local) if tree else QuadTree.from_array(cells[name])
    return Change(node, _without_empty(trees, arrays), rect, cells)


def filled(regions: Regions, node: Node, trees: Mapping[str, QuadTree]) -> Change:
    """A region with whole trees replaced."""
    old = regions.get(node) or Region({})
    arrays = {} if "heights" in trees else dict(old.arrays)
    return Change(node, _without_empty({**old.trees, **trees}, arrays), square_of(node), {})


def uniform(value: np.generic) -> QuadTree:
    return QuadTree(REGION_LEVEL, value.dtype, value.item())


def apply(regions: Regions, change: Change) -> None:
    node, region, rect, cells = change
    if region.trees:
        regions.put(node, region, rect, {n: cells[n] for n in cells.keys() & region.trees.keys()})
    elif node in regions:
        del regions[node]


def _without_empty(trees: dict[str, QuadTree], arrays: dict[str, np.ndarray]) -> Region:
    for name in ("fidelity", *MATERIAL_TREES, "detail", "tolerance"):
        if name in trees and trees[name].leaf_count == 1 and not trees[name].values[0]:
            del trees[name]
    if "fidelity" not in trees:
        trees.pop("heights", None)
        arrays = {}
    return Region(trees, arrays)
