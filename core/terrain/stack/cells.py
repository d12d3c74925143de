"""The arrays that layers were last worked out from and to, kept while their owners live."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ...tree import Node
from ..storage.region import Entry
from ..storage.regions import SQUARE, Regions

T = TypeVar("T")

KEPT = 256
"""Owners, of a megabyte or two each."""

_kept: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


def kept(owner: object, name: str, make: Callable[[], T]) -> T:
    """What `make` gave for an immutable owner, unless many others have been used since."""
    held = _kept[owner] = _kept.pop(owner, {})
    if name not in held:
        held[name] = make()
        while len(_kept) > KEPT:
            del _kept[next(iter(_kept))]
    return held[name]


def is_kept(owner: object, name: str) -> bool:
    return name in _kept.get(owner, ())


def cells_of(entry: Entry | None, tree: str, empty: np.generic) -> np.ndarray:
    """A region's tree as a read-only array. A layer's result gives it without making the tree."""
    if entry is None or tree not in entry.leaves:
        return np.broadcast_to(empty, SQUARE)
    if direct := getattr(entry, "cells", None):
        return direct(tree)
    node = Node(0, 0, 0)
    return kept(entry, tree, lambda: Regions.cells(Excerpt({node: entry}), node, tree, empty))


class LayeredRegions(Regions):
    """Regions of which some may be the results of layers."""

    def cells(self, node: Node, tree: str, empty: np.generic) -> np.ndarray:
        entry = self.entries.get(node)
        if entry is None or tree not in entry.leaves:
            return np.broadcast_to(empty, SQUARE)
        return self.derived(f"={tree}", node, lambda _: cells_of(entry, tree, empty))


class Excerpt(LayeredRegions):
    """A few regions, quick to gather, that are read at their own levels and never thinned."""

    def _count(self, tree: str, node: Node, change: int) -> None:
        pass
