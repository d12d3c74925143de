"""A terrain's storage: a sparse, unbounded set of regions of merged quadtrees."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from itertools import islice
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import CHUNK_LEVEL, REGION_LEVEL, REGION_SIZE, Node, Rect
from ...tree.quadtree import MAX_LEVEL
from .region import CHUNKS, Entry, LazyRegion, Region, Summary, checksum_of, read_lazily

MAX_REGION_LEVEL = 20
CACHED_BYTES = 448 << 20
"""Holds every thinned level of 16,385² samples, so that a build makes each once."""
THINNING_REACH, SPREADING_REACH = 2, 5
"""How far around a window it is shaped: in its own samples, and in those of a coarser level."""
_FULL_ROW = (1 << CHUNKS) - 1
SQUARE = REGION_SIZE, REGION_SIZE
_UNKNOWN = Summary(0, (0, 0), None)


class Regions(MutableMapping[Node, Region]):
    """Regions by address. `Node(level, x, y)` holds samples that lie 2**level cells apart."""

    def __init__(self, entries: Mapping[Node, Entry] | None = None) -> None:
        self.entries: dict[Node, Entry] = {}
        self._holding: defaultdict[tuple[str, int], set[Node]] = defaultdict(set)
        self._finer: Counter[tuple[str, Node]] = Counter()
        # Each array goes with the part of it that is out of date.
        self._cache: OrderedDict[tuple[str, Node], tuple[np.ndarray, Rect | None]] = OrderedDict()
        self._cached_bytes = 0
        self._layouts: dict[str, str] = {}
        for node, entry in (entries or {}).items():
            self[node] = entry

    def __getitem__(self, node: Node) -> Region:
        entry = self.entries[node]
        return read_lazily(entry) if isinstance(entry, LazyRegion) else entry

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
        twin = type(self)()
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
            self._layouts.pop(tree, None)
        for tree in old:
            self._forget((f"={tree}", node))
        self.entries[node] = entry
        for tree, array in (cells or {}).items():
            self._remember((f"={tree}", node), array)
        self._outdate(changed, node.level)

    def fingerprint(self, tree: str, rect: Rect, level: int) -> str:
        """Differs whenever this tree may give other samples here. No region is decoded for it."""
        levels = self.levels(tree)
        if tree not in self._layouts:
            # Where levels mix, whether a square is thinned follows from regions far from it.
            mixed = [sorted(self._holding[tree, at]) for at in levels] if any(levels) else levels
            self._layouts[tree] = checksum_of(repr(mixed).encode())
        marks = [self._layouts[tree]]
        for at in levels:
            reach = rect.grown(THINNING_REACH).at_level(at - level).grown(SPREADING_REACH)
            nodes = sorted(self.touching(tree, reach, at))
            marks += [f"{node}{self.entries[node].checksum}" for node in nodes]
        return checksum_of(" ".join(marks).encode())

    def inherit_cache(self, earlier: "Regions") -> None:
        """Take over what an earlier state of the same terrain derived, where it still holds."""
        twin = earlier.copy()
        for node in earlier.entries.keys() - self.entries.keys():
            del twin[node]
        for node, entry in self.entries.items():
            if node not in twin or twin.entries[node].checksum != entry.checksum:
                twin[node] = entry
        self._cache, self._cached_bytes = twin._cache, twin._cached_bytes

    def thinned_only(self) -> "Regions":
        """All that `inherit_cache` needs for the thinned levels. Its regions cannot be read."""
        twin = Regions()
        for node, entry in self.entries.items():
            twin[node] = LazyRegion(
                _unread, dict.fromkeys(entry.leaves, 0), _UNKNOWN, entry.checksum
            )
        twin._cache.update(item for item in self._cache.items() if item[0][0][0] != "=")
        twin._cached_bytes = sum(array.nbytes for array, _ in twin._cache.values())
        return twin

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
            array[..., *stale.within(square_of(node))] = make(stale)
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


def _unread() -> Region:
    raise LookupError("Only the region's checksum was kept")


def _decoded(region: Region, tree: str) -> np.ndarray:
    cells = region.trees[tree].to_array()
    if tree == "heights":
        cells = region.metres(cells).astype(np.float32, copy=False)
        if not region.trees["fidelity"].values.all():
            cells[region.trees["fidelity"].to_array() == 0] = np.nan
    return cells
