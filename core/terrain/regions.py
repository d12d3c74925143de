"""A terrain's storage: a sparse, unbounded set of regions of merged quadtrees."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from ..tree import REGION_SIZE, Node, QuadTree, Rect

MAX_REGION_LEVEL = 20
CACHED_BYTES = 192 << 20


@dataclass(frozen=True, eq=False)
class Region:
    """512 × 512 samples. Never changed in place, so that copies of a terrain can share it."""

    trees: Mapping[str, QuadTree]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)


Entry = Region | Callable[[], Region]


class Regions(MutableMapping[Node, Region]):
    """Regions by address. `Node(level, x, y)` holds samples that lie 2**level cells apart."""

    def __init__(self, entries: Mapping[Node, Entry] | None = None) -> None:
        """An entry may be a function that reads the region when it is first needed."""
        self.entries: dict[Node, Entry] = {}
        self._finer: Counter[Node] = Counter()
        self._derived: OrderedDict[tuple[str, Node], np.ndarray] = OrderedDict()
        self._derived_bytes = 0
        for node, entry in (entries or {}).items():
            self[node] = entry

    def __getitem__(self, node: Node) -> Region:
        entry = self.entries[node]
        return entry if isinstance(entry, Region) else _read(entry)

    def __setitem__(self, node: Node, entry: Entry) -> None:
        if node not in self.entries:
            self._finer.update(_ancestors(node))
        self.entries[node] = entry
        self._forget_around(node)

    def __delitem__(self, node: Node) -> None:
        del self.entries[node]
        self._finer.subtract(_ancestors(node))
        self._forget_around(node)

    def __contains__(self, node: object) -> bool:
        return node in self.entries

    def __iter__(self) -> Iterator[Node]:
        return iter(sorted(self.entries))

    def __len__(self) -> int:
        return len(self.entries)

    def copy(self) -> "Regions":
        twin = Regions(self.entries)
        twin._derived, twin._derived_bytes = self._derived.copy(), self._derived_bytes
        return twin

    def has_finer(self, node: Node) -> bool:
        """Is there a region of a lower level within this address?"""
        return self._finer[node] > 0

    def derived(self, name: str, node: Node, make: Callable[[Node], np.ndarray]) -> np.ndarray:
        """A read-only array made from the regions at and beside an address, kept for a while."""
        key = name, node
        if key not in self._derived:
            array = make(node)
            array.flags.writeable = False
            self._derived[key] = array
            self._derived_bytes += array.nbytes
            while self._derived_bytes > CACHED_BYTES:
                self._derived_bytes -= self._derived.popitem(last=False)[1].nbytes
        self._derived.move_to_end(key)
        return self._derived[key]

    def _forget_around(self, changed: Node) -> None:
        for key in list(self._derived):
            level = max(key[1].level, changed.level)
            one, other = key[1].at_level(level), changed.at_level(level)
            if abs(one.x - other.x) <= 1 and abs(one.y - other.y) <= 1:
                self._derived_bytes -= self._derived.pop(key).nbytes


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


def _ancestors(node: Node) -> list[Node]:
    return [node.at_level(level) for level in range(node.level + 1, MAX_REGION_LEVEL + 1)]


@lru_cache(maxsize=32)
def _read(entry: Callable[[], Region]) -> Region:
    return entry()
