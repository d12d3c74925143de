"""A quadtree in which four equal leaves are always one leaf, held in arrays level by level."""

import copy
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from .address import REGION_LEVEL
from .shapes import Points, Rect, Shape

MAX_LEVEL = 30
MAX_ARRAY_LEVEL = 15
_PATCH_LEVEL = 6

Depths = list[tuple[np.ndarray, np.ndarray]]
"""From the root down: whether each node is split, and the values."""


class QuadTree:
    """A square of 2**level cells a side, indexed [y, x].

    Each depth lists its nodes in Z order, as one bit per node that says whether it is split and
    one value per node that is not. The children of the split nodes make up the next depth.
    """

    @checked
    def __init__(self, level: int, dtype: DTypeLike = np.int32, value: float = 0) -> None:
        if not 0 <= level <= MAX_LEVEL:
            raise QuadTerraError(f"The tree's level is {level}", f"0 to {MAX_LEVEL}")
        self.level = level
        self._store([(np.zeros(1, bool), _fitted([value], np.dtype(dtype)))])

    @classmethod
    @checked
    def from_array(cls, cells: ArrayLike) -> "QuadTree":
        """The smallest tree that holds a 2D array; what it leaves of the square is 0."""
        cells = np.asarray(cells)
        if cells.ndim != 2 or cells.size == 0:
            raise QuadTerraError(f"The array has the shape {cells.shape}", "rows and columns")
        tree = cls((max(cells.shape) - 1).bit_length(), cells.dtype)
        if cells.shape != (tree.size, tree.size):
            cells = np.pad(cells, [(0, tree.size - length) for length in cells.shape])
        tree._store(_encoded(cells))
        return tree

    @property
    def size(self) -> int:
        return 1 << self.level

    @property
    def dtype(self) -> np.dtype:
        return self._values.dtype

    @property
    def values(self) -> np.ndarray:
        """The value of each leaf, largest leaves first."""
        return self._values

    @property
    def leaf_count(self) -> int:
        return len(self._values)

    @property
    def nbytes(self) -> int:
        return self._splits.nbytes + self._values.nbytes

    @property
    def is_consistent(self) -> bool:
        """Is there a value for each leaf? Only a stored form from elsewhere can fail."""
        split_count = sum(_count(split) for split, _ in self._depths())
        has_all_bits = all(len(split) >= len(values) for split, values in self._depths())
        return has_all_bits and self._values.shape == (3 * split_count + 1,)

    def to_array(self) -> np.ndarray:
        if self.level > MAX_ARRAY_LEVEL:
            raise QuadTerraError(
                f"The tree has {self.size:,} cells a side",
                f"at most {1 << MAX_ARRAY_LEVEL:,} for an array",
                "use leaves()",
            )
        if self.leaf_count == 1:
            return np.full((self.size, self.size), self._values[0], self.dtype)
        cells = self._values
        if len(cells) < self.size**2:
            # A node is one run of the Z curve, and so one row at its depth.
            cells, places = np.empty(self.size**2, self.dtype), np.zeros(1, np.intp)
            for depth, (split, values) in enumerate(self._depths()):
                cells.reshape(4**depth, -1)[places[~split]] = values[:, None]
                if depth == self.level - 1:
                    last = self._values[self.leaf_count - 4 * _count(split) :]
                    quads = f"V{4 * self.dtype.itemsize}"
                    cells.view(quads)[places[split]] = last.view(quads)
                    break
                places = (4 * places[split, None] + np.arange(4, dtype=np.int64)).ravel()
        return _reordered(cells, into_z=False).reshape(self.size, self.size)

    def leaves(self) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """For each level from the top: (level, x, y, value) of its leaves, x and y in cells."""
        x = y = np.zeros(1, np.int32)
        for depth, (split, values) in enumerate(self._depths()):
            yield self.level - depth, x[~split], y[~split], values
            x, y = _children(x[split], y[split], self.size >> depth)

    def leaf_levels(self) -> np.ndarray:
        """uint8 [y, x]: the level of the leaf that holds each cell."""
        counts = [len(values) for _, values in self._depths()]
        tree = copy.copy(self)
        tree._values = np.arange(self.level + 1, dtype=np.uint8)[::-1].repeat(counts)
        return tree.to_array()

    @checked
    def fill(self, shape: Shape, value: ArrayLike) -> None:
        """Set the cells of a shape. The work follows its outline, not its area.

        `Points` may have a value each; of two on one cell, the later one wins.
        """
        filling = _fitted(value, self.dtype)
        if filling.ndim and not (isinstance(shape, Points) and filling.shape == shape.x.shape):
            raise QuadTerraError(f"There are {filling.size} values", "one, or one for each point")
        x = y = np.zeros(1, np.int32)
        # For each node: is it in the old tree, and if not, the value of the old leaf around it.
        is_old, values = np.ones(1, bool), np.zeros(1, self.dtype)
        old_kept = np.ones(1, bool)
        depths = []
        for depth, (old_split, old_values) in enumerate(self._depths()):
            was_split = np.zeros(len(x), bool)
            was_split[is_old] = old_split[old_kept]
            values[is_old & ~was_split] = old_values[old_kept[~old_split]]
            touched, inside = shape.cover(x, y, self.size >> depth)
            if filling.ndim and isinstance(shape, Points):
                values[inside] = filling[shape.index(x[inside], y[inside])]
            else:
                values[inside] = filling
                touched = touched & (values != filling)
            split = ~inside & (was_split | touched)
            depths.append((split, values))

            old_kept[old_kept] = split[is_old]
            old_kept = np.repeat(old_kept[old_split], 4)
            is_old, values = np.repeat(was_split[split], 4), np.repeat(values[split], 4)
            x, y = _children(x[split], y[split], self.size >> depth)
        self._store(_merged(depths))

    def updated(self, cells: np.ndarray, changed: Rect) -> "QuadTree":
        """The tree of `cells`, which differ from this one's only within `changed`."""
        squares = list(changed.blocks(1 << _PATCH_LEVEL))
        if len(squares) > 9 or self.level <= _PATCH_LEVEL or cells.dtype != self.dtype:
            return QuadTree.from_array(cells)
        depths = list(self._depths())
        for x, y, (x0, y0, x1, y1) in squares:
            _graft(depths, x, y, _encoded(cells[y0:y1, x0:x1]))
        tree = copy.copy(self)
        tree._store(depths)
        return tree

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        """The stored form, as named arrays."""
        return {
            f"{name}_level": np.array(self.level, np.uint8),
            f"{name}_splits": self._splits,
            f"{name}_values": self._values,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], name: str) -> "QuadTree":
        tree = cls(int(arrays[f"{name}_level"]))
        tree._splits, tree._values = arrays[f"{name}_splits"], arrays[f"{name}_values"]
        return tree

    def _store(self, depths: Depths) -> None:
        """Keep (split per node, value per leaf) of each depth. Cells need no split bits."""
        splits = [split for split, _ in depths[: self.level]]
        self._splits = np.packbits(np.concatenate([np.zeros(0, bool), *splits]))
        self._values = np.concatenate([values for _, values in depths])

    def _depths(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        splits, values = np.unpackbits(self._splits).view(bool), self._values
        nodes = 1
        for _ in range(self.level):
            split, splits = splits[:nodes], splits[nodes:]
            leaves = nodes - _count(split)
            yield split, values[:leaves]
            values, nodes = values[leaves:], 4 * (nodes - leaves)
        yield np.zeros(nodes, bool), values


def _fitted(values: ArrayLike, dtype: np.dtype) -> np.ndarray:
    values = np.asarray(values)
    with np.errstate(all="ignore"):
        fitted = values.astype(dtype)
    if dtype.kind != "f" and (misfits := values[fitted != values]).size:
        raise QuadTerraError(f"The value {misfits[0]} does not fit a tree of {dtype}")
    return fitted


def _encoded(cells: np.ndarray) -> Depths:
    """The smallest tree of a square whose side is a power of two."""
    values = _reordered(cells, into_z=True)
    split = np.zeros(len(values), bool)
    depths = []
    while len(values) > 1:
        if split.all():
            depths.append((split, values[:0]))
            split, values = split[::4], values[::4]
            continue
        parent_split = _differ(split, values)
        parents = np.flatnonzero(parent_split)
        kept_split = split.view(np.uint32).take(parents).view(bool)
        kept = values.view(f"V{4 * values.itemsize}").take(parents, mode="wrap").view(values.dtype)
        depths.append((kept_split, kept.compress(~kept_split) if depths else kept))
        split, values = parent_split, values[::4].copy()
    return [(split, values[~split]), *reversed(depths)]


def _graft(depths: Depths, x: int, y: int, branch: Depths) -> None:
    """Put a branch in place of the node (x, y) of its size, and keep the tree smallest."""
    above = len(depths) - len(branch)
    quadrants = [(x >> up & 1) + 2 * (y >> up & 1) for up in reversed(range(above))]
    path = [0]
    while len(path) <= above and (split := depths[len(path) - 1][0])[path[-1]]:
        path.append(4 * _count(split[: path[-1]]) + quadrants[len(path) - 1])

    # Grow the branch upwards while it lies inside a leaf or might merge with its siblings.
    depth = above
    while depth > 0:
        quadrant, (root_split, root_value) = quadrants[depth - 1], branch[0]
        first = path[depth] - quadrant if depth < len(path) else path[-1]
        split, values = depths[min(depth, len(path) - 1)]
        values = values[first - _count(split[:first]) :]
        if depth >= len(path):
            siblings = values[:1].repeat(3)
        elif root_split[0] or _count(split[first : first + 4]) > split[path[depth]]:
            break
        else:
            siblings = values[:3] if split[path[depth]] else np.delete(values[:4], quadrant)
        four_split = (np.arange(4, dtype=np.int64) == quadrant) & root_split[0]
        four = np.concatenate([siblings[:quadrant], root_value, siblings[quadrant:]])
        if root_split[0] or _differ(four_split, four)[0]:
            branch = [(np.ones(1, bool), four[:0]), (four_split, four), *branch[1:]]
        else:
            branch = [*branch, (four_split[:0], four[:0])]
        depth -= 1

    # At each depth, a node's descendants are one run.
    start, stop = path[depth], path[depth] + 1
    for below, (new_split, new_values) in enumerate(branch, depth):
        split, values = depths[below]
        before = _count(split[:start])
        through = before + _count(split[start:stop])
        depths[below] = (
            np.concatenate([split[:start], new_split, split[stop:]]),
            np.concatenate([values[: start - before], new_values, values[stop - through :]]),
        )
        start, stop = 4 * before, 4 * through


def _count(bits: np.ndarray) -> int:
    return int(np.count_nonzero(bits))


def _differ(split: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each four siblings: are they anything but four equal leaves?"""
    # Bit patterns are compared, so that NaN merges with NaN.
    bits = values.view(f"u{values.itemsize}")
    unequal = np.empty(len(bits), bool)
    np.not_equal(bits[:-1], bits[1:], out=unequal[:-1])
    unequal[3::4] = False
    return (unequal.view(np.uint32) | split.view(np.uint32)) != 0


def _merged(depths: Depths) -> Depths:
    """From (split, value) per node, merge equal siblings bottom-up and keep leaf values only."""
    merged = []
    split, values = depths[-1]
    for parent_split, parent_values in reversed(depths[:-1]):
        differ = _differ(split, values)
        exists = np.repeat(differ, 4)
        merged.append((split[exists], values[exists & ~split]))
        parent_values[parent_split] = values[::4]
        parent_split[parent_split] = differ
        split, values = parent_split, parent_values
    return [(split, values[~split]), *reversed(merged)]


def _children(x: np.ndarray, y: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    east, north = np.array([[0, 1, 0, 1], [0, 0, 1, 1]], np.int32) * (size // 2)
    return (x[:, None] + east).ravel(), (y[:, None] + north).ravel()


def _reordered(cells: np.ndarray, into_z: bool) -> np.ndarray:
    """A flat copy of a square, from rows to the Z curve or back. Cells move in pairs."""
    if cells.size == 1:
        return cells.flatten()
    level = (cells.size.bit_length() - 1) // 2
    # Only region-sized tables are kept.
    order = (_pair_order if level <= REGION_LEVEL else _pair_order.__wrapped__)(level, into_z)
    pairs = np.ascontiguousarray(cells).ravel().view(f"V{2 * cells.itemsize}")
    return pairs.take(order, mode="wrap").view(cells.dtype)


@lru_cache
def _pair_order(level: int, into_z: bool) -> np.ndarray:
    bit = np.arange(level, dtype=np.int64)
    spread = (((np.arange(1 << level, dtype=np.int64)[:, None] >> bit) & 1) << 2 * bit).sum(axis=1)
    places = (spread[:, None] + spread[::2] // 2).ravel()
    if not into_z:
        return places
    order = np.empty_like(places)
    order[places] = np.arange(len(places), dtype=np.int64)
    return order
