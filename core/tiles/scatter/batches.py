"""Standing a scatter's places on the tiles' own meshes, when a tile is asked for its instances."""

import math
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from ...tree import Node
from ..content import Meshed
from ..store import fetch
from .footing import Footing
from .pattern import Draw
from .planting import Planting
from .thinning import step_for, widened, widening

if TYPE_CHECKING:
    from ..tileset import Tile, TileSet

KEPT_INSTANCES = 1_000_000

Stood = dict[Node, tuple[np.ndarray, np.ndarray]]
"""By tile: matrices in order of rank, and the instances' ids."""


def step_of(tile: "Tile", planting: Planting) -> int:
    """The tile keeps one in 4 to this power."""
    return step_for(tile.error, planting.full_distance) if tile.children else 0


def globe_radius(tiles: "TileSet") -> float:
    """Infinite for tiles that are not bent."""
    if tiles.transform is None or tiles.kind != "heights":
        return math.inf
    return float(np.linalg.norm(tiles.transform[:3, 3]))


@dataclass(eq=False)
class Stander:
    """Small tiles are done with their neighbours, which numpy does far faster, and kept a while."""

    _kept: dict[tuple[int, Node, int, int], Stood] = field(default_factory=dict)
    _count: int = 0

    def instances(
        self, tiles: "TileSet", tile: "Tile", planting: Planting
    ) -> dict[str, np.ndarray]:
        key, step, names = tile.key, step_of(tile, planting), planting.names
        width = round(tiles.span[0] / planting.cell_size[0]) << key.level
        above = key.at_level(
            key.level + min(max(planting.block_size // width, 1), 16).bit_length() - 1
        )
        if (batch := (planting.layer, above, key.level, step)) not in self._kept:
            while self._count > KEPT_INSTANCES:
                self._count -= _size(self._kept.pop(next(iter(self._kept))))
            self._kept[batch] = _stood(tiles, planting, above, key.level, step)
            self._count += _size(self._kept[batch])
        if key not in self._kept[batch]:
            return {}
        matrices, ids = self._kept[batch][key]
        if len(names) == 1:
            return {names[0]: matrices.copy()}
        chosen = (Draw.MODEL.of(ids).astype(np.float64) * len(names)).astype(np.int64)
        return {names[n]: matrices[chosen == n] for n in np.unique(chosen).tolist()}


def _size(stood: Stood) -> int:
    return 1 + sum(len(ids) for _, ids in stood.values())


def _stood(tiles: "TileSet", planting: Planting, above: Node, level: int, step: int) -> Stood:
    """The tiles of one level and one step of thinning that lie under `above`."""
    side, cells = 1 << above.level - level, planting.cells(tiles.square(above))
    keys = [
        Node(level, above.x * side + x, above.y * side + y)
        for y, x in product(range(side), repeat=2)
    ]
    members = {
        number: tile
        for number, tile in enumerate(map(tiles.tiles.get, keys))
        if tile and step_of(tile, planting) == step
    }
    places, ids = planting.spots(tiles.store, cells, 0.25**step)
    width = cells.shape[1] // side
    x, y = (np.floor(places[n]).astype(np.int64) - cells[n] for n in (0, 1))
    numbers = y // width * side + x // width
    order = np.flatnonzero(np.isin(numbers, list(members), kind="table"))
    if not len(order):
        return {}
    order = order.take(np.argsort(numbers.take(order).astype(np.uint16), kind="stable"))
    meshes = [fetch(tiles.store, tile.mesh_key, Meshed) for tile in members.values()]
    footing = Footing.of(meshes, planting.cell_size)
    found, feet, vertices = footing.under(places.take(order, axis=1))
    ids, numbers = ids.take(order := order.take(found)), numbers.take(order)
    corners = footing.corners(vertices) if planting.pose.align else None
    matrices = planting.pose.matrices(ids, feet, corners, globe_radius(tiles))
    matrices = widened(matrices, widening(step))
    ends = np.searchsorted(numbers, np.arange(len(keys) + 1, dtype=np.int64)).tolist()
    spans = {keys[n]: slice(ends[n], ends[n + 1]) for n in members if ends[n] < ends[n + 1]}
    return {key: (matrices[span], ids[span]) for key, span in spans.items()}
