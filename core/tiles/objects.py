"""A build's share of the `Objects` layers: each object goes to the tiles that it stands on."""

from collections import defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from ..layers.models import SceneModel
from ..layers.objects import Objects
from ..support.steps import Steps
from ..tree import Node
from .globe import Globe
from .runner import Runner
from .tiler import Tiler
from .tileset import Box, TileSet, nested

LEAST_SIZE = 0.5
"""Of a coarse tile's error. A smaller object would cover two pixels at most, and is left out."""
_BATCH = 128


def with_objects(tiles: TileSet, tiler: Tiler, runner: Runner) -> Steps[TileSet]:
    layers = [n for n in tiler.terrain.layers if isinstance(n, Objects) and n.visible]
    if not layers:
        return tiles
    models, roomy = dict(tiles.models), dict(tiles.tiles)
    taken = {name for planting in tiles.plantings for name in planting.names}
    held: dict[Node, dict[str, np.ndarray]] = defaultdict(dict)
    for model, matrices in (pair for layer in layers for pair in layer.pairs):
        if not len(matrices := matrices[np.linalg.det(matrices[:, :3, :3]) != 0]):
            continue
        names = (f"{model.name} {n}" if n > 1 else model.name for n in count(1))
        taken.add(name := next(name for name in names if name not in taken))
        models[name], sizes = model, np.linalg.norm(np.subtract(*extents(model, matrices)), axis=1)
        homes = _homes(tiles, np.mean(extents(model, matrices), axis=0)[:, :2])
        if tiler.globe and tiles.kind == "heights":
            matrices = _bent(matrices, tiler.globe)
        for key, members in homes.items():
            tile = roomy[key]
            if tile.children:
                members = members[sizes[members] >= LEAST_SIZE * tile.error]
            if len(members):
                held[key][name] = matrices[members]
                ends = np.vstack([tile.box, *extents(model, matrices[members])])
                roomy[key] = replace(tile, box=Box.around(ends))
    keys = yield from runner.run(
        "Placing objects",
        _as_stored,
        sorted(held),
        lambda key: (*held[key].items(),),
        lambda _: None,
    )
    roomy |= {key: replace(roomy[key], instances_key=stored) for key, stored in keys.items()}
    notices = *tiles.notices, *(notice for layer in layers for notice in layer.notices)
    return replace(tiles, tiles=nested(roomy), models=models, notices=notices)


def extents(model: SceneModel, matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(n, 3) each: the lowest and the highest corner of a box around each instance."""
    middle, half = model.box.mean(axis=0), np.ptp(model.box, axis=0) / 2
    turns = matrices[:, :3, :3]
    middles, halves = turns @ middle + matrices[:, :3, 3], np.abs(turns) @ half
    return middles - halves, middles + halves


def _as_stored(*pairs: tuple[str, np.ndarray]) -> dict[str, np.ndarray]:
    return dict(pairs)


def _homes(tiles: TileSet, places: np.ndarray) -> dict[Node, np.ndarray]:
    """By tile, the numbers of its (n, 2) places. One beside the terrain goes to the nearest."""
    homes, waiting = {}, [(tiles.root, np.arange(len(places), dtype=np.int64))]
    while waiting:
        tile, members = waiting.pop()
        homes[tile.key] = members
        if children := tiles.children(tile):
            squares = np.reshape([tiles.square(child.key) for child in children], (-1, 2, 1, 2))
            gaps = [abs(places[members] - places[members].clip(*ends)).sum(1) for ends in squares]
            nearest = np.argmin(gaps, axis=0)
            waiting += [(children[n], members[nearest == n]) for n in np.unique(nearest).tolist()]
    return homes


def _bent(matrices: np.ndarray, globe: Globe) -> np.ndarray:
    """Each keeps its size, and stands on the globe as it stood on the plane."""
    bent = matrices.copy()
    for batch in np.array_split(bent, len(bent) // _BATCH + 1):
        (x, y, z), each = batch[:, :3, 3].T, np.arange(len(batch), dtype=np.int64)
        dropped = z + globe.drop(x, y).diagonal()
        feet, up, east, _ = globe.place(x, y, (each, each), dropped, (0 * z, 0 * z))
        axes = np.stack([east.T, np.cross(up.T, east.T), up.T], axis=2)
        batch[:, :3, :3], batch[:, :3, 3] = axes @ batch[:, :3, :3], feet.T
    return bent
