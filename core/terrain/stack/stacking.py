"""Laying layers on a base. It only plans: a region is worked out when it is read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ...tree import Node, Rect
from ..storage.region import Entry
from ..storage.regions import Regions
from .cells import LayeredRegions
from .layer import TerrainLayer
from .patches import Ground, RegionPatch
from .results import result_of

if TYPE_CHECKING:
    from ..base import Terrain


class _Stage(NamedTuple):
    layer: TerrainLayer
    beneath: Ground
    patches: list[RegionPatch]
    result: Ground


class Stack:
    """Remembers how it last laid the layers, so that a change costs by its area."""

    def __init__(self) -> None:
        self._base = Ground({}, frozenset(), (0, 0), Rect(0, 0, 0, 0))
        self._stages: dict[object, _Stage] = {}
        self._shown: Ground | None = None
        self._regions = LayeredRegions()

    def __reduce__(self) -> tuple[type["Stack"], tuple[()]]:
        return Stack, ()

    def __deepcopy__(self, memo: object) -> "Stack":
        twin = Stack()
        vars(twin).update(vars(self), _regions=self._regions.copy())
        return twin

    def ground(self, terrain: "Terrain", count: int) -> Ground:
        """The result of the lowest so many layers."""
        base, ground, frame = terrain.base.entries, self._base, (terrain.cell_size, terrain.bounds)
        if (ground.entries, ground.cell_size, ground.bounds) != (base, *frame):
            nodes = frozenset(node for node, entry in base.items() if "heights" in entry.leaves)
            self._base = ground = Ground(dict(base), nodes, *frame)
        earlier, stages = self._stages, {}
        for index, layer in enumerate(terrain.layers):
            key = (layer, index) if layer in stages else layer  # It may be in the list twice.
            if index < count:
                material = layer.material_in(terrain.palette)
                stages[key] = _laid(layer, ground, material, earlier.get(key))
                ground = stages[key].result
            elif key in earlier:
                stages[key] = earlier[key]
        self._stages = stages
        return ground

    def regions(self, terrain: "Terrain") -> Regions:
        """The result of all the layers."""
        if not self._regions:
            vars(self._regions).update(vars(terrain.base.copy()))  # For what it has thinned.
        if (ground := self.ground(terrain, len(terrain.layers))) is not self._shown:
            self._follow(ground.entries)
            self._shown = ground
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
    if old and beneath.looks_like(old.beneath):
        patches = old.patches
    else:
        patches = list(layer.patches(beneath)) if layer.visible and layer.opacity else []
    results = {p.place.node: result_of(p, beneath, layer.opacity, layer.mask) for p in patches}
    nodes = ground.nodes if ground.nodes.issuperset(results) else ground.nodes.union(results)
    result = Ground({**ground.entries, **results}, nodes, ground.cell_size, ground.bounds)
    return _Stage(layer, beneath, patches, result)
