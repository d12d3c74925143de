"""Changes to a terrain's list of layers. A layer is named by itself or by its index."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from ..support.arguments import checked
from ..support.steps import Progress, Steps, finish
from ..terrain.base import Terrain
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.refreshing import refresh_steps
from ..terrain.stack.results import LayeredRegion
from ..terrain.storage.changes import apply, filled
from ..terrain.storage.channels import EMPTY
from ..terrain.storage.regions import SQUARE, square_of
from ..terrain.storage.spill import Spill
from ..tree import Rect
from .corridors import Corridor
from .erosion import Erosion


@checked
def hide(terrain: Terrain, layer: TerrainLayer | int, hidden: bool = True) -> None:
    index = terrain.layer_index(layer)
    terrain.layers[index] = terrain.layers[index].replace(visible=not hidden)


@checked
def fade(terrain: Terrain, layer: TerrainLayer | int, opacity: float) -> None:
    index = terrain.layer_index(layer)
    terrain.layers[index] = terrain.layers[index].replace(opacity=opacity)


@checked
def duplicate(terrain: Terrain, layer: TerrainLayer | int) -> TerrainLayer:
    """Put a copy just above a layer, and return it."""
    index = terrain.layer_index(layer)
    terrain.layers.insert(index + 1, twin := terrain.layers[index].replace(lineage=object()))
    return twin


@checked
def bake_down(terrain: Terrain, layer: TerrainLayer | int = -1) -> None:
    """Make a layer and those beneath it part of the base, as hand edits. Hidden ones stay."""
    finish(bake_down_steps(terrain, layer))


def bake_down_steps(terrain: Terrain, layer: TerrainLayer | int) -> Steps[None]:
    """The terrain changes only in the last step."""
    top = terrain.layer_index(layer) + 1
    lower = terrain.beneath(top)
    yield from refresh_steps(lower)
    base, spill = terrain.base.copy(), Spill()
    entries = lower.regions.entries
    for done, (node, entry) in enumerate(entries.items()):
        if isinstance(entry, LayeredRegion):
            yield Progress("Baking", done, len(entries))
            apply(base, filled(base, node, entry.read().trees))
            spill.relieve(base, {node} & base.entries.keys())
    left = [
        old.baked(lower.beneath(n)) if old.visible else old for n, old in enumerate(lower.layers)
    ]
    terrain.base, terrain.layers[:top] = base, [layer for layer in left if layer]


@checked
def refresh(terrain: Terrain) -> None:
    """Run again, from the bottom up, each visible layer whose stored result is out of date."""
    finish(refresh_steps(terrain))


def place_for(kind: type[TerrainLayer], terrain: Terrain) -> int:
    """A new layer goes on top, but erosion beneath the roads and rivers that it would wear away."""
    lines = (n for n, layer in enumerate(terrain.layers) if isinstance(layer, Corridor))
    return next(lines, len(terrain.layers)) if kind is Erosion else len(terrain.layers)


def unused_name(wanted: str, layers: Iterable[TerrainLayer]) -> str:
    taken = {layer.title for layer in layers}
    names = (f"{wanted} {n}" if n > 1 else wanted for n in count(1))
    return next(name for name in names if name not in taken)


def differences(before: Terrain, after: Terrain) -> list[Rect]:
    """For each region whose samples differ, a rectangle of level 0 around those that do."""
    old, new, rects = before.regions, after.regions, []
    for node in sorted(old.entries.keys() | new.entries.keys()):
        one, other = old.entries.get(node), new.entries.get(node)
        if one is not other:
            differs = np.zeros(SQUARE, bool)
            for tree in {*(one.leaves if one else ()), *(other.leaves if other else ())} & {*EMPTY}:
                cells = [regions.cells(node, tree, EMPTY[tree]) for regions in (old, new)]
                if cells[0] is not cells[1]:
                    differs |= np.not_equal(*(a.view(f"u{a.itemsize}") for a in cells))
            if differs.any():
                rects.append(square_of(node).holding(differs).grown(1).at_level(-node.level))
    return rects
