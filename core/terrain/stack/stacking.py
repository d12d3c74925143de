"""Laying layers on a base. It only plans: a region is worked out when it is read."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...materials.palette import Palette
from ...tree import Node, Rect
from ..storage.region import Entry
from ..storage.regions import Regions
from .cells import LayeredRegions
from .layer import TerrainLayer
from .patches import Ground, RegionPatch
from .results import result_of


class _Stage(NamedTuple):
    layer: TerrainLayer
    beneath: Ground
    patches: list[RegionPatch]
    result: Ground


class Stack:
    """Remembers how it last laid the layers, so that a change costs by its area."""

    def __init__(self) -> None:
        self._base = Ground({}, frozenset(), (0, 0), Rect(0, 0, 0, 0))
        self._stages: list[_Stage] = []
        self._regions = LayeredRegions()

    def __reduce__(self) -> tuple[type["Stack"], tuple[()]]:
        return Stack, ()

    def __deepcopy__(self, memo: object) -> "Stack":
        twin = Stack()
        twin._base, twin._stages, twin._regions = self._base, self._stages, self._regions.copy()
        return twin

    def ground(self, count: int) -> Ground:
        """Under the lowest so many layers, as `regions` last laid them."""
        return self._stages[count - 1].result if count else self._base

    def regions(
        self,
        base: Regions,
        layers: Sequence[TerrainLayer],
        cell_size: tuple[float, float],
        bounds: Rect,
        palette: Palette,
    ) -> Regions:
        """The result of all the layers."""
        if not self._regions:
            vars(self._regions).update(vars(base.copy()))  # For what it has thinned.
        before, ground = self.ground(len(self._stages)), self._base
        if (ground.entries, ground.cell_size, ground.bounds) != (base.entries, cell_size, bounds):
            nodes = frozenset(n for n, entry in base.entries.items() if "heights" in entry.leaves)
            ground = Ground(dict(base.entries), nodes, cell_size, bounds)
        bottom, stages = ground, []
        earlier = {id(stage.layer): stage for stage in self._stages}
        for layer in layers:
            stages.append(_laid(layer, ground, layer.material_in(palette), earlier.get(id(layer))))
            ground = stages[-1].result
        self._base, self._stages = bottom, stages
        if ground is not before:
            self._follow(ground.entries)
        return self._regions

    def _follow(self, entries: Mapping[Node, Entry]) -> None:
        regions = self._regions
        for node in regions.entries.keys() - entries.keys():
            del regions[node]
        for node, entry in entries.items():
            if regions.entries.get(node) is not entry:
                regions[node] = entry


def _laid(layer: TerrainLayer, ground: Ground, material: int, old: _Stage | None) -> _Stage:
    if old and old.beneath.material != material:
        old = None
    if old and old.beneath.entries is ground.entries:
        return old
    beneath = Ground(ground.entries, ground.nodes, ground.cell_size, ground.bounds)
    beneath.material = material
    if old and _looks_the_same(old.beneath, beneath):
        patches, beneath.read = old.patches, old.beneath.read
    else:
        patches = list(layer.patches(beneath)) if layer.visible and layer.opacity else []
    results = {p.place.node: result_of(p, beneath, layer.opacity, layer.mask) for p in patches}
    nodes = ground.nodes if ground.nodes.issuperset(results) else ground.nodes.union(results)
    result = Ground({**ground.entries, **results}, nodes, ground.cell_size, ground.bounds)
    return _Stage(layer, beneath, patches, result)


def _looks_the_same(old: Ground, new: Ground) -> bool:
    """In all that a layer has asked of it."""
    is_alike = (old.nodes, old.cell_size, old.bounds) == (new.nodes, new.cell_size, new.bounds)
    return is_alike and all(new.entries.get(node) is entry for node, entry in old.read.items())
