"""A number for each sample, as a layer keeps its strokes, masks and maps."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, reduce
from typing import Self

import numpy as np

from ...tree import REGION_LEVEL, REGION_SIZE, Node, QuadTree, Rect
from ..storage.changes import uniform
from ..storage.region import Entry, Region
from ..storage.regions import gather, square_of
from ..storage.resampling import doubled
from .cells import cells_of, kept

_TREE = "values"
_ABSENT = np.float32(np.nan)


class Field:
    """Immutable and sparse, in regions of any level, which are read when needed.

    A sample that is not stored is interpolated from coarser ones, or else is the default.
    """

    def __init__(self, default: float = 0.0, entries: Mapping[Node, Entry] | None = None) -> None:
        self.default = float(default)
        self.entries = dict(entries or {})

    def __bool__(self) -> bool:
        return bool(self.entries)

    def __repr__(self) -> str:
        return f"<Field of {len(self.entries)} regions>"

    @cached_property
    def levels(self) -> list[int]:
        return sorted({node.level for node in self.entries})

    @property
    def reach(self) -> Rect:
        """Beyond these samples of level 0, all is the default."""
        squares = [square_of(node).grown(1).at_level(-node.level) for node in self.entries]
        return reduce(Rect.union, squares) if squares else Rect(0, 0, 0, 0)

    def window(self, rect: Rect, level: int = 0) -> np.ndarray:
        """float32 [y, x]. Of finer data, the samples that lie on this level's count."""
        values = self.given(rect, level)
        for below in reversed([below for below in self.levels if below < level]):
            up = level - below
            for node in self._touching(rect.at_level(-up), below):
                square = square_of(node)
                if not (part := samples_in(square, up).overlap(rect)).is_empty:
                    finer = self._cells(node)[part.at_level(-up).within(square)]
                    finer = finer[:: 1 << up, :: 1 << up]
                    np.copyto(values[part.within(rect)], finer, where=~np.isnan(finer))
        return values

    def own(self, rect: Rect, level: int) -> np.ndarray:
        """What is stored at this level; NaN elsewhere."""
        return gather(rect, level, self._cells)

    def inherited(self, rect: Rect, level: int) -> np.ndarray:
        """What the samples would be if this level stored nothing."""
        if max(self.levels, default=0) <= level:
            return np.full(rect.shape, self.default, np.float32)
        x0, y0, x1, y1 = rect
        around = Rect(x0 >> 2 << 1, y0 >> 2 << 1, (x1 >> 1) + 1, (y1 >> 1) + 1)
        return doubled(self.given(around, level + 1))[rect.within(around.at_level(-1))]

    def written(self, rect: Rect, values: np.ndarray, level: int = 0) -> Self:
        """With these samples [y, x] stored. NaN takes a sample away."""
        entries = dict(self.entries)
        for x, y, square in rect.blocks(REGION_SIZE):
            node, part = Node(level, x, y), square.overlap(rect)
            new, inside = values[part.within(rect)], part.within(square)
            if np.array_equal(self._cells(node)[inside], new, equal_nan=True):
                continue
            cells = self._cells(node).copy()
            # Trees compare bits, and not every NaN has the same.
            cells[inside] = np.where(np.isnan(new), _ABSENT, new)
            old = entries.pop(node, None)
            local = Rect(inside[1].start, inside[0].start, inside[1].stop, inside[0].stop)
            tree = _tree_of(old).updated(cells, local)
            if tree.leaf_count > 1 or not np.isnan(tree.values[0]):
                entries[node] = Region({_TREE: tree})
                kept(entries[node], _TREE, lambda cells=cells: cells)
        return type(self)(self.default, entries)

    def over(self, rect: Rect, level: int) -> Self:
        """Only the regions, of this level and coarser ones, that shape these samples."""
        nodes = [
            node
            for above in self.levels
            if above >= level
            for node in self._touching(shapers(rect, above - level), above)
        ]
        return type(self)(self.default, {node: self.entries[node] for node in nodes})

    def given(self, rect: Rect, level: int) -> np.ndarray:
        """As the data of this level and the coarser ones have them."""
        if not any(self._touching(rect, level)):
            return self.inherited(rect, level)
        values = self.own(rect, level)
        np.copyto(values, self.inherited(rect, level), where=np.isnan(values))
        return values

    def _cells(self, node: Node) -> np.ndarray:
        return cells_of(self.entries.get(node), _TREE, _ABSENT)

    def _touching(self, rect: Rect, level: int) -> Iterator[Node]:
        return nodes_among(self.entries, rect, level)


def shapers(rect: Rect, up: int) -> Rect:
    """Holds the samples, this many levels up, from which these are interpolated."""
    return rect.at_level(up).grown(2) if up else rect


def samples_in(rect: Rect, up: int) -> Rect:
    """The samples of a level this much coarser that lie among these."""
    return Rect(*(-(-n >> up) for n in rect))


def nodes_among(nodes: Collection[Node], rect: Rect, level: int) -> Iterator[Node]:
    """Those of the regions that hold any of these samples of a level, in order."""
    if rect.is_empty:
        return iter(())
    x0, y0, x1, y1 = rect.at_level(REGION_LEVEL)
    if (x1 - x0) * (y1 - y0) > len(nodes):
        return iter(sorted(n for n in nodes if n[0] == level and x0 <= n.x < x1 and y0 <= n.y < y1))
    around = (Node(level, x, y) for x in range(x0, x1) for y in range(y0, y1))
    return (node for node in around if node in nodes)


def _tree_of(entry: Entry | None) -> QuadTree:
    if entry is None:
        return uniform(_ABSENT)
    return (entry if isinstance(entry, Region) else entry.read()).trees[_TREE]
