"""A terrain's storage: a sparse, unbounded set of regions of merged quadtrees."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import CHUNK_LEVEL, REGION_LEVEL, REGION_SIZE, Node, QuadTree, Rect
from ...tree.quadtree import MAX_LEVEL

MAX_REGION_LEVEL = 20
CACHED_BYTES = 448 << 20
"""Holds every thinned level of 16,385² samples, so that a build makes each once."""
RECENT_REGIONS, RECENT_BYTES = 32, 96 << 20
CHUNKS = REGION_SIZE >> CHUNK_LEVEL
_FULL_ROW = (1 << CHUNKS) - 1
SQUARE = REGION_SIZE, REGION_SIZE


class Summary(NamedTuple):
    """What is known of a region without reading it."""

    occupied: int
    """Bit 32 y + x says that chunk (x, y) holds something."""
    fidelities: tuple[int, int]
    """The lowest, which is 0 unless the region is complete, and the highest."""
    heights: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Region:
    """512 × 512 samples. Never changed in place, so that copies of a terrain can share it."""

    trees: Mapping[str, QuadTree]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def leaves(self) -> dict[str, int]:
        return {name: tree.leaf_count for name, tree in self.trees.items()}

    @cached_property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.trees.values(), *self.arrays.values()))

    @cached_property
    def summary(self) -> Summary:
        fidelities = self.trees["fidelity"].values if "fidelity" in self.trees else np.zeros(1)
        occupied = np.full((CHUNKS, CHUNKS), fidelities.all())
        for name in self.trees.keys() & ("fidelity", "materials", "detail"):
            if not occupied.all():
                _mark_chunks(occupied, self.trees[name])
        heights = None
        if "heights" in self.trees:
            codes = self.trees["heights"].values
            ends = np.array([codes.min(), codes.max()])
            if np.isnan(ends[0]):
                ends = np.array([np.fmin.reduce(codes), np.fmax.reduce(codes)])
            low, high = sorted(self.metres(ends).astype(float).tolist())
            heights = None if np.isnan(low) else (low, high)
        bits = int.from_bytes(np.packbits(occupied, bitorder="little").tobytes(), "little")
        return Summary(bits, (int(fidelities.min()), int(fidelities.max())), heights)

    def metres(self, codes: np.ndarray) -> np.ndarray:
        """What values of the tree "heights" stand for."""
        return in_metres(codes, *self.arrays.get("coding", (1, 0)))


@dataclass(frozen=True, eq=False)
class LazyRegion:
    """A region that is read when it is needed."""

    read: Callable[[], Region]
    leaves: dict[str, int]
    summary: Summary


Entry = Region | LazyRegion


class Regions(MutableMapping[Node, Region]):
    """Regions by address. `Node(level, x, y)` holds samples that lie 2**level cells apart."""

    def __init__(self, entries: Mapping[Node, Entry] | None = None) -> None:
        self.entries: dict[Node, Entry] = {}
        self._holding: defaultdict[tuple[str, int], set[Node]] = defaultdict(set)
        self._finer: Counter[tuple[str, Node]] = Counter()
        # Each array goes with the part of it that is out of date.
        self._cache: OrderedDict[tuple[str, Node], tuple[np.ndarray, Rect | None]] = OrderedDict()
        self._cached_bytes = 0
        for node, entry in (entries or {}).items():
            self[node] = entry

    def __getitem__(self, node: Node) -> Region:
        entry = self.entries[node]
        return entry if isinstance(entry, Region) else _read(entry)

    def __setitem__(self, node: Node, entry: Entry) -> None:
        self.put(node, entry, square_of(node))

    def __delitem__(self, node: Node) -> None:
        self.put(node, Region({}), square_of(node))
        del self.entries[node]

    def __contains__(self, node: object) -> bool:
        return node in self.entries

    def __iter__(self) -> Iterator[Node]:
        return iter(sorted(self.entries))

    def __len__(self) -> int:
        return len(self.entries)

    def __reduce__(self) -> tuple[Any, ...]:
        return Regions, (self.entries,)

    def copy(self) -> "Regions":
        twin = Regions()
        twin.entries, twin._finer = self.entries.copy(), self._finer.copy()
        twin._holding.update({key: nodes.copy() for key, nodes in self._holding.items()})
        twin._cache, twin._cached_bytes = self._cache.copy(), self._cached_bytes
        return twin

    def put(
        self, node: Node, entry: Entry, changed: Rect, cells: Mapping[str, np.ndarray] | None = None
    ) -> None:
        """Store a region that differs from the last only in the samples `changed`.

        `cells` saves decoding those of its trees that the caller has as arrays.
        """
        old = self.entries[node].leaves.keys() if node in self.entries else set()
        for tree in old ^ entry.leaves.keys():
            self._holding[tree, node.level] ^= {node}
            self._count(tree, node, -1 if tree in old else 1)
        for tree in old:
            self._forget((f"={tree}", node))
        self.entries[node] = entry
        for tree, array in (cells or {}).items():
            self._remember((f"={tree}", node), array)
        self._outdate(changed, node.level)

    def has_finer(self, node: Node, tree: str = "fidelity") -> bool:
        """Is there a region of a lower level with this tree within this address?"""
        return self._finer[tree, node] > 0

    def levels(self, tree: str) -> list[int]:
        """The levels at which some region has this tree, finest first."""
        return sorted(at for (name, at), nodes in self._holding.items() if name == tree and nodes)

    def touching(self, tree: str, rect: Rect, level: int) -> Iterator[Node]:
        """The regions with this tree that hold any of these samples of a level."""
        nodes = self._holding.get((tree, level), ())
        x0, y0, x1, y1 = rect.at_level(REGION_LEVEL)
        if rect.is_empty:
            return iter(())
        if (x1 - x0) * (y1 - y0) > len(nodes):
            return (node for node in nodes if x0 <= node.x < x1 and y0 <= node.y < y1)
        around = (Node(level, x, y) for y in range(y0, y1) for x in range(x0, x1))
        return (node for node in around if node in nodes)

    def occupies(self, tree: str, rect: Rect, level: int) -> bool:
        """Does a chunk under these samples hold something, in a region with this tree?"""
        for node in self.touching(tree, rect, level):
            rows, columns = (
                rect.overlap(square_of(node))
                .at_level(CHUNK_LEVEL)
                .within(square_of(node).at_level(CHUNK_LEVEL))
            )
            row = (1 << columns.stop) - (1 << columns.start)
            wanted = row * (((1 << CHUNKS * rows.stop) - (1 << CHUNKS * rows.start)) // _FULL_ROW)
            if self.entries[node].summary.occupied & wanted:
                return True
        return False

    def finer_parts(self, tree: str, rect: Rect, level: int) -> Iterator[Rect]:
        """Rectangles of a level's samples that hold all the finer data in or beside `rect`."""
        for below in (below for below in self.levels(tree) if below < level):
            for node in self.touching(tree, rect.grown(1).at_level(below - level), below):
                bits = self.entries[node].summary.occupied.to_bytes(CHUNKS**2 // 8, "little")
                chunks = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")
                held = square_of(node).at_level(CHUNK_LEVEL).holding(chunks.reshape(CHUNKS, -1))
                yield held.at_level(-CHUNK_LEVEL).at_level(level - below).grown(1)

    def lowest_fidelity(self, node: Node) -> int:
        """Among the samples that a region has. A complete region is not read for it."""
        if lowest := self.entries[node].summary.fidelities[0]:
            return lowest
        marks = self[node].trees["fidelity"].values
        return int(marks[marks > 0].min())

    def cells(self, node: Node, tree: str, empty: np.generic) -> np.ndarray:
        """A region's tree as a read-only array. Heights are float32 metres, NaN where absent."""
        if node not in self._holding.get((tree, node.level), ()):
            return np.broadcast_to(empty, SQUARE)
        return self.derived(f"={tree}", node, lambda node: _decoded(self[node], tree))

    def derived(self, name: str, node: Node, make: Callable[[Node], np.ndarray]) -> np.ndarray:
        """A read-only array made from the regions at and beside an address, kept for a while."""
        array, stale = self._cache.get((name, node), (None, None))
        return self._remember((name, node), make(node) if array is None or stale else array)

    def patched(self, name: str, node: Node, make: Callable[[Rect], np.ndarray]) -> np.ndarray:
        """Like `derived` for a region's square, but after an edit only its part is made again."""
        array, stale = self._cache.get((name, node), (None, None))
        if array is None:
            array = make(square_of(node))
        elif stale:
            array = array.copy()
            array[stale.within(square_of(node))] = make(stale)
        return self._remember((name, node), array)

    def _remember(self, key: tuple[str, Node], array: np.ndarray) -> np.ndarray:
        self._forget(key)
        array.flags.writeable = False
        self._cache[key] = array, None
        self._cached_bytes += array.nbytes
        while self._cached_bytes > CACHED_BYTES:
            # Of the older half, the finest: it is the cheapest to make again.
            older = islice(self._cache, len(self._cache) // 2 + 1)
            self._forget(min(older, key=lambda key: key[1].level))
        return array

    def _forget(self, key: tuple[str, Node]) -> None:
        if key in self._cache:
            self._cached_bytes -= self._cache.pop(key)[0].nbytes

    def _outdate(self, changed: Rect, level: int) -> None:
        """A sample shapes what lies within one sample of it, at its level and at each above."""
        reach: dict[int, Rect] = {}
        for key in [key for key in self._cache if key[0][0] != "="]:
            node = key[1]
            if node.level not in reach:
                reach[node.level] = changed.grown(1).at_level(node.level - level).grown(1)
            part = reach[node.level].overlap(square_of(node))
            if not part.is_empty:
                array, stale = self._cache[key]
                self._cache[key] = array, part.union(stale or part)

    def _count(self, tree: str, node: Node, change: int) -> None:
        """Each address counts the marks of its children: one for a region, one for finer ones."""
        while node.level < MAX_LEVEL:
            node = node.parent()
            self._finer[tree, node] += change
            if self._finer[tree, node] != max(change, 0):
                break


def gather(rect: Rect, level: int, block: Callable[[Node], np.ndarray]) -> np.ndarray:
    """The samples of `rect`, indexed [y, x], from a function that gives each region's square."""
    window = None
    for x, y, square in rect.blocks(REGION_SIZE):
        samples, shared = block(Node(level, x, y)), square.overlap(rect)
        if window is None:
            window = np.empty(rect.shape, samples.dtype)
        window[shared.within(rect)] = samples[shared.within(square)]
    assert window is not None
    return window


def square_of(node: Node) -> Rect:
    """A region's samples, counted at its own level."""
    x, y = node.x * REGION_SIZE, node.y * REGION_SIZE
    return Rect(x, y, x + REGION_SIZE, y + REGION_SIZE)


def shaping(rect: Rect, level: int) -> Rect:
    """The samples of a level from which these of level 0 are interpolated."""
    x0, y0, x1, y1 = Rect(rect.x0, rect.y0, rect.x1 - 1, rect.y1 - 1).at_level(level)
    return Rect(x0, y0, x1 + 1, y1 + 1)


def span_of(rect: Rect, level: int) -> Rect:
    """The samples of level 0 from the first of these samples of a level to the last."""
    x0, y0, x1, y1 = rect
    return Rect(x0 << level, y0 << level, (x1 - 1 << level) + 1, (y1 - 1 << level) + 1)


def check_level(level: int) -> None:
    if level not in range(MAX_REGION_LEVEL + 1):
        raise QuadTerraError(f"The level is {level}", f"0 to {MAX_REGION_LEVEL}")


def in_metres(codes: np.ndarray, scale: float, offset: float) -> np.ndarray:
    return codes if (scale, offset) == (1, 0) else codes.astype(np.float64) * scale + offset


def _decoded(region: Region, tree: str) -> np.ndarray:
    cells = region.trees[tree].to_array()
    if tree == "heights":
        cells = region.metres(cells).astype(np.float32, copy=False)
        if not region.trees["fidelity"].values.all():
            cells[region.trees["fidelity"].to_array() == 0] = np.nan
    return cells


def _mark_chunks(occupied: np.ndarray, tree: QuadTree) -> None:
    for level, x, y, values in tree.leaves():
        if (held := values != 0).any():
            up = max(level, CHUNK_LEVEL)
            squares = occupied.reshape((REGION_SIZE >> up, 1 << up - CHUNK_LEVEL) * 2)
            squares[y[held] >> up, :, x[held] >> up, :] = True


_recent: dict[LazyRegion, Region] = {}


def _read(entry: LazyRegion) -> Region:
    """The last few stay in memory: at least the four that can meet under one window."""
    if region := _recent.pop(entry, None):
        _recent[entry] = region
        return region
    region = _recent[entry] = entry.read()
    while len(_recent) > RECENT_REGIONS or (
        len(_recent) > 4 and sum(kept.nbytes for kept in _recent.values()) > RECENT_BYTES
    ):
        del _recent[next(iter(_recent))]
    return region
