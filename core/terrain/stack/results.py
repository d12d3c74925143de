"""A region with a layer applied to it."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from weakref import WeakValueDictionary

import numpy as np

from ...tree import CHUNK_LEVEL, Node, QuadTree
from ..fidelity import HAND_EDIT
from ..storage import blends, channels
from ..storage.channels import EMPTY, MATERIAL_TREES
from ..storage.region import CHUNKS, Entry, LazyRegion, Region, Summary
from .cells import Excerpt, cells_of, is_kept, kept
from .fields import Field
from .patches import Effect, Ground, RegionPatch, token, token_checksum

_FEW_SAMPLES = 1 << 14
"""Paint on so few, such as a road's, is mixed anew each time."""


class LayeredRegion(LazyRegion):
    """Worked out when it is needed. Its checksum and the names of its trees are known before."""

    def __init__(
        self,
        patch: RegionPatch,
        beneath: Entry | None,
        coarser: dict[Node, Entry],
        opacity: float,
        mask: Field,
        key: Hashable,
    ) -> None:
        self.patch, self.beneath, self.coarser = patch, beneath, coarser
        self.opacity, self.mask, self._key = opacity, mask, key
        self.is_complete = is_complete(beneath)
        self.trees = frozenset((*patch.trees, *(beneath.leaves if beneath else ())))

    __setattr__ = object.__setattr__

    @property
    def leaves(self) -> Mapping[str, int]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return _LeafCounts(self)

    @cached_property
    def checksum(self) -> str:  # pyright: ignore[reportIncompatibleVariableOverride]
        for result in self._chain(lambda result: "checksum" in vars(result)):
            vars(result)["checksum"] = token_checksum(result._key)
        return vars(self)["checksum"]

    @cached_property
    def summary(self) -> Summary:  # pyright: ignore[reportIncompatibleVariableOverride]
        marks, heights = self.cells("fidelity"), self.cells("heights")
        held = marks > 0
        for tree in () if self.is_complete else self.trees - {"heights", "fidelity"}:
            held |= self.cells(tree) != 0
        chunks = (
            held.reshape(CHUNKS, 1 << CHUNK_LEVEL, -1).any(1).reshape(CHUNKS, CHUNKS, -1).any(2)
        )
        bits = int.from_bytes(np.packbits(chunks, bitorder="little").tobytes(), "little")
        low, high = (float(end.reduce(heights, axis=None)) for end in (np.fmin, np.fmax))
        ends = None if np.isnan(low) else (low, high)
        return Summary(bits, (int(marks.min()), int(marks.max())), ends)

    def read(self) -> Region:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Region({tree: QuadTree.from_array(self.cells(tree)) for tree in sorted(self.trees)})

    def cells(self, tree: str) -> np.ndarray:
        writer = self
        while isinstance(writer, LayeredRegion) and tree not in writer.patch.trees:
            writer = writer.beneath
        if not isinstance(writer, LayeredRegion):
            return cells_of(writer, tree, EMPTY[tree])
        for result in writer._chain(lambda result: is_kept(result, "cells")):
            kept(result, "cells", result._applied)
        return kept(writer, "cells", writer._applied)[tree]

    def _chain(self, is_done: Callable[["LayeredRegion"], bool]) -> list["LayeredRegion"]:
        """Bottom first, up to this one. Recursion would limit the number of layers."""
        chain, result = [], self
        while isinstance(result, LayeredRegion) and not is_done(result):
            chain.append(result)
            result = result.beneath
        return chain[::-1]

    def _applied(self) -> dict[str, np.ndarray]:
        node, (rect, effect) = self.patch.place.node, self.patch.effect
        cells = {tree: cells_of(self.beneath, tree, EMPTY[tree]) for tree in self.patch.trees}
        if rect.is_empty:
            return cells
        where, places = effect.where, self.patch.places
        old = {n: _taken(array, places) for n, array in cells.items() if n not in MATERIAL_TREES}
        strength = np.float32(self.opacity)
        if self.mask or self.mask.default != 1:
            strength = strength * self.mask.window(rect, node.level)[where]
        ground = old["heights"]
        if self.coarser:
            ground = channels.given_heights(self._ground, rect, node.level)[where]
        new = _changed(effect, old, ground, strength, self.patch.place.refines)
        cells |= {tree: _put(cells[tree], places, old[tree], new[tree]) for tree in new}
        if "materials" in cells:
            strength = strength * (~np.isnan(new["heights"]) | ~np.isnan(ground))
            cells |= self._painted({tree: cells[tree] for tree in MATERIAL_TREES}, strength)
        return cells

    def _painted(
        self, beneath: dict[str, np.ndarray], strength: np.ndarray
    ) -> dict[str, np.ndarray]:
        """The last answer is kept, as a change of the heights beneath seldom changes it."""
        (rect, effect), places = self.patch.effect, self.patch.places
        inputs = [any(array.strides) and id(array) for array in beneath.values()]
        last = kept(self.patch, "painted", dict)
        if self.coarser or last.get("inputs") != (inputs, strength.tobytes()):
            own = shown = np.stack([_taken(array, places) for array in beneath.values()])
            if self.coarser:
                shown = blends.given(self._ground, rect, self.patch.place.level)[:, effect.where]
            new = _blended(self.patch.place.node, effect, own, shown, strength)
            last["cells"] = {
                tree: _put(beneath[tree], places, old, new[tree])
                for tree, old in zip(beneath, own, strict=True)
            }
            last["inputs"] = None if self.coarser else (inputs, strength.tobytes())
            last["beneath"] = beneath  # So that no other array gets the identity of these.
        return last["cells"]

    @property
    def _ground(self) -> Excerpt:
        own = {self.patch.place.node: self.beneath} if self.beneath else {}
        return Excerpt(self.coarser | own)


class _LeafCounts(Mapping[str, int]):
    """The trees are named at once, and counted when asked."""

    def __init__(self, result: LayeredRegion) -> None:
        self._result = result

    def __getitem__(self, tree: str) -> int:
        if tree not in self:
            raise KeyError(tree)
        return QuadTree.from_array(self._result.cells(tree)).leaf_count

    def __contains__(self, tree: object) -> bool:
        return tree in self._result.trees

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._result.trees))

    def __len__(self) -> int:
        return len(self._result.trees)


_results: WeakValueDictionary[Hashable, LayeredRegion] = WeakValueDictionary()


def result_of(patch: RegionPatch, ground: Ground, opacity: float, mask: Field) -> LayeredRegion:
    """The very same object for the same inputs, so that what is known of it stays known."""
    node, rect, _, refines = patch.place
    beneath, coarser = ground.entries.get(node), {}
    if refines and not is_complete(beneath):
        coarser = {n: entry for n, entry in ground.over(rect, node.level).items() if n != node}
    mask = mask.over(rect, node.level) if mask else mask
    key = patch, beneath, tuple(coarser.items()), opacity, token(mask)
    if (result := _results.get(key)) is None:
        result = _results[key] = LayeredRegion(patch, beneath, coarser, opacity, mask, key)
    return result


def is_complete(entry: Entry | None) -> bool:
    """Is it sure to have every sample? Nothing is worked out for the answer."""
    if isinstance(entry, LayeredRegion):
        return entry.is_complete
    return entry is not None and entry.summary.fidelities[0] > 0


def _taken(cells: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A tree that a region lacks is one value, which `take` would spread out first."""
    return cells.take(places) if any(cells.strides) else cells[0, :1].repeat(len(places))


def _put(cells: np.ndarray, places: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The very same array if nothing changes."""
    if new.tobytes() != old.tobytes():
        cells = cells.copy()
        cells.reshape(-1)[places] = new
        cells.flags.writeable = False
    return cells


def _changed(
    effect: Effect,
    old: dict[str, np.ndarray],
    ground: np.ndarray,
    strength: np.ndarray | np.float32,
    refines: bool,
) -> dict[str, np.ndarray]:
    """The new values of each tree. `ground` has heights also where they are only interpolated."""
    is_strong, weight = strength >= 0.5, strength * effect.weight
    goal = ground * effect.keep + effect.add
    if effect.low is not None:
        goal = np.maximum(goal, effect.low)
    if effect.high is not None:
        goal = np.minimum(goal, effect.high)
    # Exact at full weight, so that flat ground merges.
    heights = np.where(weight == 1, goal, ground + (goal - ground) * weight).astype(np.float32)
    if effect.cover is not None:
        laid = is_strong & (effect.cover > 0.5) & np.isnan(ground)
        np.copyto(heights, effect.add, where=laid)
        heights[is_strong & (effect.cover < -0.5)] = np.nan
    is_own, is_void = old["fidelity"] > 0, np.isnan(heights)
    written = (heights != ground) & ~(is_void & np.isnan(ground))
    if effect.refined is not None:
        written = np.where(is_own, written, effect.refined & (written | ~is_void))
    elif not refines:
        written &= is_own
    heights[is_void] = EMPTY["heights"]
    new = {
        "heights": np.where(written, heights, old["heights"]),
        "fidelity": np.where(written, np.uint8(HAND_EDIT), old["fidelity"]),
    }
    if "tolerance" in old:
        codes = channels.tolerance_codes(effect.tolerance) * (is_strong & ~is_void)
        new["tolerance"] = np.maximum(codes, old["tolerance"])
    return new


def _blended(
    node: Node, effect: Effect, own: np.ndarray, shown: np.ndarray, strength: np.ndarray
) -> dict[str, np.ndarray]:
    """`shown` has the materials of coarser levels too.

    A sample's blend follows from its own inputs alone, so only those that a dab changed are mixed.
    """
    paint = {index: (share * strength).astype(np.float32) for index, share in effect.paint.items()}
    inputs = [*shown, *paint.values()]
    last = _last_mixed(node, tuple(paint), own.shape) if own.shape[1] > _FEW_SAMPLES else []
    if last:
        earlier, mixed = last[0]
        differs = np.any([a != b for a, b in zip(inputs, earlier, strict=True)], axis=0)
        if len(at := np.flatnonzero(differs)):
            mixed, shares = mixed.copy(), {index: share[at] for index, share in paint.items()}
            mixed[:, at] = blends.painted(shown.take(at, axis=1), shares, HAND_EDIT)
    else:
        mixed = blends.painted(shown, paint, HAND_EDIT)
    last[:] = [(inputs, mixed)]
    return blends.by_tree(np.where(sum(paint.values()) > blends.LEAST, mixed, own))


@lru_cache(4)
def _last_mixed(*_: Hashable) -> list[tuple[list[np.ndarray], np.ndarray]]:
    """A place for the last inputs and blend of each region that a brush can touch at once."""
    return []
