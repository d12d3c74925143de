"""What a layer does to one region, and the ground that it finds beneath it."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ...tree import REGION_SIZE, Node, Rect
from ..storage import channels
from ..storage.region import Entry, LazyRegion, Region, checksum_of
from ..storage.regions import SQUARE, Regions, shaping, square_of
from ..storage.resampling import interpolated
from .cells import Excerpt, kept
from .fields import Field, nodes_among, samples_in, shapers

Values = np.ndarray | float


class Effect(NamedTuple):
    """Within `where`, heights move by `weight` towards `clip(height * keep + add, low, high)`.

    It knows nothing of the ground, so it is worked out once however that changes. Each member is
    a number, an array [y, x] like `where`, or a flat array for the true samples of `where`.
    """

    where: np.ndarray
    keep: Values = 1.0
    add: Values = 0.0
    low: Values | None = None
    high: Values | None = None
    weight: Values = 1.0
    cover: Values | None = None
    """-1 cuts a hole, and 1 makes ground where there is none."""
    paint: Mapping[int, Values] = {}
    """The share of each palette index. Together they are at most 1."""
    tolerance: Values = np.inf
    """The metres within which the finest mesh must keep."""
    refined: np.ndarray | None = None
    """The samples to add where the ground is coarser; by default, those that change."""


class Place(NamedTuple):
    """Samples of one region."""

    node: Node
    rect: Rect
    """Counted at the region's level."""
    cell_size: tuple[float, float]
    refines: bool = True
    """May samples be added here, where the ground is coarser?"""

    @property
    def level(self) -> int:
        return self.node.level

    @property
    def metres(self) -> tuple[np.ndarray, np.ndarray]:
        """x (1, columns) and y (rows, 1)."""
        x, y = (
            np.arange(self.rect[n], self.rect[n + 2], dtype=np.float64) * side * 2**self.level
            for n, side in enumerate(self.cell_size)
        )
        return x[None], y[:, None]

    def patch(
        self, make: Callable[..., Effect], *inputs: Any, also: Collection[str] = ()
    ) -> "RegionPatch":
        """The effect `make(place, *inputs)`, which is worked out when it is needed.

        `make` is a plain function, and the inputs are all that it reads: numbers, text, arrays,
        fields, and tuples of those. While they stay the same, so does the region's checksum.
        `also` names the trees that it writes besides the heights: "materials", "tolerance".
        """
        key = make.__qualname__, self, tuple(also), token(inputs)
        return _patches.setdefault(key, RegionPatch(self, make, inputs, tuple(also), key))


class RegionPatch:
    def __init__(
        self,
        place: Place,
        make: Callable[..., Effect],
        inputs: tuple[Any, ...],
        also: tuple[str, ...],
        key: Hashable,
    ) -> None:
        blend = channels.MATERIAL_TREES[1:] if "materials" in also else ()
        self.place, self.trees = place, ("heights", "fidelity", *also, *blend)
        self._make, self._inputs, self._key = make, inputs, key

    @cached_property
    def checksum(self) -> str:
        return token_checksum(self._key)

    @property
    def effect(self) -> tuple[Rect, Effect]:
        """Cut down to a rectangle around `where`, with flat arrays."""
        return kept(self, "effect", self._effect)

    @property
    def places(self) -> np.ndarray:
        """Where the effect's samples lie in a region's flattened array."""

        def find() -> np.ndarray:
            (rect, effect), marks = self.effect, np.zeros(SQUARE, bool)
            marks[rect.within(square_of(self.place.node))] = effect.where
            return np.flatnonzero(marks)

        return kept(self, "places", find)

    def _effect(self) -> tuple[Rect, Effect]:
        where, *members = self._make(self.place, *self._inputs)
        rect = self.place.rect.holding(where)

        def flat(member: Any) -> Any:
            if isinstance(member, Mapping):
                return {index: flat(share) for index, share in member.items()}
            return member[where] if np.ndim(member) == 2 else member

        return rect, Effect(where[rect.within(self.place.rect)], *map(flat, members))


class _Probe(NamedTuple):
    """The heights at some points of one region, and the regions that gave them."""

    cells: np.ndarray
    entries: dict[Node, Entry]
    heights: np.ndarray


class Ground:
    """The result of the base and some layers."""

    def __init__(
        self,
        entries: Mapping[Node, Entry],
        nodes: frozenset[Node],
        cell_size: tuple[float, float],
        bounds: Rect,
    ) -> None:
        self.entries, self.cell_size, self.bounds = entries, cell_size, bounds
        self.nodes = nodes
        """The regions that have heights."""
        self.material = 0
        """The palette index that the layer is to paint."""
        self.probes: dict[bytes, _Probe] = {}
        """What the layer has looked at. It is laid again when that changes."""

    @cached_property
    def levels(self) -> list[int]:
        return sorted({node.level for node in self.nodes})

    def places(self, reach: Rect, level: int = 0) -> Iterator[Place]:
        """Where to patch so as to change these samples of level 0.

        Coarser ground is refined to `level`, and finer ground changes in place.
        """
        level = min(level, max(self.levels, default=0))
        for at in sorted({level, *(below for below in self.levels if below < level)}):
            rect = samples_in(reach, at).overlap(shaping(self.bounds, at))
            if at == level and at < max(self.levels, default=0) and not rect.is_empty:
                nodes = [Node(at, x, y) for x, y, _ in rect.blocks(REGION_SIZE)]
            else:
                nodes = nodes_among(self.nodes, rect, at)
            for node in nodes:
                yield Place(node, rect.overlap(square_of(node)), self.cell_size, at == level)

    def place(self, node: Node) -> Place:
        """All of a region that lies within the terrain, which may be nothing."""
        rect = square_of(node).overlap(shaping(self.bounds, node.level))
        return Place(node, rect, self.cell_size)

    def over(self, rect: Rect, level: int) -> dict[Node, Entry]:
        """The regions, of this level and coarser ones, that shape these samples."""
        return {
            node: self.entries[node]
            for above in self.levels
            if above >= level
            for node in nodes_among(self.nodes, shapers(rect, above - level), above)
        }

    def regions(self, rect: Rect) -> Regions:
        """Enough to read these samples of level 0, at any level."""
        return Excerpt(self.over(rect, 0))

    def heights_at(self, points: np.ndarray) -> np.ndarray:
        """Under points (n, 2) in metres; NaN where there is no ground."""
        cells = points / self.cell_size
        heights = np.full(len(points), np.nan)
        x0, y0, x1, y1 = self.bounds
        inside = ((cells >= (x0, y0)) & (cells <= (x1 - 1, y1 - 1))).all(axis=1)
        squares = cells[:, 0] // REGION_SIZE + 1j * (cells[:, 1] // REGION_SIZE)
        for square in np.unique(squares[inside]):
            chosen = inside & (squares == square)
            heights[chosen] = self._probed(cells[chosen])
        return heights

    def looks_like(self, other: "Ground") -> bool:
        """In all that a layer has asked of the other."""
        self.probes = dict(other.probes)
        if (self.nodes, self.cell_size, self.bounds) != (
            other.nodes,
            other.cell_size,
            other.bounds,
        ):
            return False
        return all(
            np.array_equal(self._probed(probe.cells), probe.heights, equal_nan=True)
            for probe in other.probes.values()
            if any(self.entries.get(node) is not entry for node, entry in probe.entries.items())
        )

    def _probed(self, cells: np.ndarray) -> np.ndarray:
        rect, probe = Rect.around(cells), self.probes.get(key := cells.tobytes())
        entries = self.over(rect, 0)
        if not probe or probe.entries != entries:
            window = channels.given_heights(Excerpt(entries), rect, 0)
            heights = interpolated(window, *(cells - rect[:2]).T)
            probe = self.probes[key] = _Probe(cells, entries, heights)
        return probe.heights


_patches: WeakValueDictionary[Hashable, RegionPatch] = WeakValueDictionary()
_wrapped: WeakValueDictionary[int, Region] = WeakValueDictionary()


def wrapped(array: np.ndarray) -> Region:
    """A read-only copy, as the array "values" of a region: made, hashed and stored only once."""
    if (region := _wrapped.get(id(array))) is None:
        array = np.array(array)
        array.flags.writeable = False
        region = _wrapped[id(array)] = Region({}, {"values": array})
    return region


def token(value: Any) -> Hashable:
    """Equal for equal inputs. Regions stand for themselves, so that none has to be hashed."""
    if isinstance(value, np.ndarray):
        return _wrapped.get(id(value)) or (value.dtype.str, value.shape, value.tobytes())
    if isinstance(value, Field):
        return value.default, tuple(value.entries.items())
    return tuple(map(token, value)) if isinstance(value, tuple) else value


def token_checksum(key: Hashable) -> str:
    """The same in every process."""

    def plain(value: Any) -> Any:
        if isinstance(value, Region | LazyRegion | RegionPatch):
            return value.checksum
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return value.item() if isinstance(value, np.generic) else value

    return checksum_of(repr(plain(key)).encode())
