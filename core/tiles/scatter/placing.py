"""A build's share of scattering: choose the places, and make room in the tiles' boxes."""

import math
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from ...layers.models import SceneModel
from ...layers.scatter import Scatter
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ...terrain.base import Terrain
from ...terrain.storage.regions import square_of
from ...tree import REGION_SIZE, Rect
from ..runner import Runner
from ..store import fetch
from ..tileset import Box, TileSet
from .batches import globe_radius, step_of
from .habitat import Habitat, Spots, scatter_block
from .pattern import Pattern
from .planting import Planting
from .standing import Pose
from .thinning import FULL_DISTANCE, steps_to_fit, widening

MAX_PLACES = 30_000_000
"""That one scatter may try, before the ground has turned any down."""
MAX_CELLS = 1 << 31
_BLOCK_PLACES = 250_000


class Bulk(NamedTuple):
    """A cylinder that holds an upright instance, in metres from its foot."""

    radius: float
    bottom: float
    top: float

    @classmethod
    def of(cls, layer: Scatter) -> "Bulk":
        """Without a model it is taken to be as large as a bush."""
        ends = [(model.radius, *model.box[:, 2]) for model in layer.models] or [(0.5, 0.0, 2.0)]
        radii, bottoms, tops = np.transpose(ends) * max(layer.min_scale, layer.max_scale)
        return cls(float(radii.max()), min(float(bottoms.min()), 0), max(float(tops.max()), 0))

    def reach(self, wider: float, tilt: float, sink: float) -> np.ndarray:
        """(2, 3): the box around a foot that holds any that tilts by no more than this."""
        radius, sine = self.radius * wider, math.sin(min(tilt, math.pi / 2))
        length = max(self.top, -self.bottom)
        side = radius + (length + abs(sink)) * sine
        below, above = (-self.bottom, self.top) if tilt <= math.pi / 2 else (length, length)
        below, above = below + radius * sine + max(sink, 0), above + radius * sine - min(sink, 0)
        return np.array([(-side, -side, -below), (side, side, above)])


def scattered(tiles: TileSet, terrain: Terrain, runner: Runner) -> Steps[TileSet]:
    """The tiles with the terrain's visible scatters. No mesh is read."""
    plantings: list[Planting] = []
    models: dict[str, SceneModel] = {}
    rooms = []
    for index, layer in enumerate(terrain.layers):
        if isinstance(layer, Scatter) and layer.visible and layer.density * layer.opacity:
            names = _names(layer, {name for planting in plantings for name in planting.names})
            planting = yield from _planting(terrain, layer, index, names, runner)
            plantings.append(planting)
            models.update(zip(names, layer.models, strict=False))
            rooms.append(_room(tiles, layer, planting))
    if not plantings:
        return tiles
    boxes = np.array([tile.box for tile in tiles.tiles.values()]) + rooms
    ends = boxes[:, :, 0].min(axis=0).tolist(), boxes[:, :, 1].max(axis=0).tolist()
    roomy = {
        key: replace(tile, box=Box(tuple(low), tuple(high)))
        for (key, tile), low, high in zip(tiles.tiles.items(), *ends, strict=True)
    }
    return replace(tiles, tiles=roomy, plantings=tuple(plantings), models=models)


def _names(layer: Scatter, taken: set[str]) -> tuple[str, ...]:
    wanted = [f"{layer.title}.{model.name}" for model in layer.models]
    names: list[str] = []
    for name in wanted if len(wanted) > 1 else [layer.title]:
        numbered = (f"{name} {n}" if n > 1 else name for n in count(1))
        names.append(next(new for new in numbered if new not in taken and new not in names))
    return tuple(names)


def _planting(
    terrain: Terrain, layer: Scatter, index: int, names: tuple[str, ...], runner: Runner
) -> Steps[Planting]:
    pattern = Pattern.of(layer.density, layer.spacing, layer.seed * 7919 + (layer.salt or 0))
    habitat, cell_size = Habitat(terrain, layer), terrain.cell_size
    per_cell = pattern.density * math.prod(cell_size)
    size = min(1 << max(int(math.log(_BLOCK_PLACES / per_cell, 4)), 0), REGION_SIZE)
    area = _area(terrain, layer)
    blocks = {
        (x, y): square
        for rect in _ground(terrain, layer, area, per_cell)
        for x, y, square in rect.blocks(size)
    }
    keys = yield from runner.run(
        f"Scattering {layer.title}",
        scatter_block,
        sorted(blocks),
        lambda at: (
            (block := blocks[at]),
            cell_size,
            pattern,
            area,
            habitat.open_cells(block),
            habitat.limits(block),
        ),
        lambda at: (blocks[at], cell_size, pattern, area, habitat.fingerprint(blocks[at])),
    )
    counts = {
        at: runner.recall((key,), lambda key=key: len(fetch(runner.store, key, Spots).ids))
        for at, key in keys.items()
    }
    bulk = Bulk.of(layer)
    return Planting(
        index,
        names,
        Pose(*(getattr(layer, name) for name in Pose._fields)),
        layer.full_distance or FULL_DISTANCE * max(2 * bulk.radius, bulk.top - bulk.bottom, 0.01),
        cell_size,
        size,
        {at: key for at, key in keys.items() if counts[at]},
        sum(counts.values()),
    )


def _area(terrain: Terrain, layer: Scatter) -> np.ndarray:
    """(2, 2) metres. A horizon is thousands of times as large as its site, and is left bare."""
    whole = np.reshape(terrain.cell_rect, (2, 2)) * np.array(terrain.cell_size)
    if layer.area:
        return np.sort(np.reshape(layer.area, (2, 2)), axis=0).clip(*whole)
    if layer.mask.default and (site := terrain.defaults.get("site")):
        return (np.reshape(site, (2, 2)) * np.array(terrain.cell_size)).clip(*whole)
    return whole


def _ground(terrain: Terrain, layer: Scatter, area: np.ndarray, per_cell: float) -> list[Rect]:
    """Rectangles of cells that hold all the ground that may get an instance."""
    low, high = area / terrain.cell_size
    cells = Rect(*map(math.floor, low), *map(math.ceil, high)).overlap(terrain.cell_rect)
    if layer.mask.default:
        nodes = [n for n, entry in terrain.regions.entries.items() if terrain.kind in entry.leaves]
    else:
        nodes = list(layer.mask.entries)
    margin = 0 if layer.mask.default else 1
    rects = [square_of(node).grown(margin).at_level(-node.level).overlap(cells) for node in nodes]
    rects = [rect for rect in rects if not rect.is_empty]
    total = min(sum(math.prod(rect.shape) for rect in rects), math.prod(cells.shape))
    advice = "give it an area, or paint where it goes with only_painted"
    if total * per_cell > MAX_PLACES:
        found = f"{layer.title} would try {total * per_cell:,.0f} places"
        raise QuadTerraError(found, f"at most {MAX_PLACES:,}", f"lower its density, {advice}")
    if total > MAX_CELLS:
        raise QuadTerraError(
            f"{layer.title} covers {total:,} cells", f"at most {MAX_CELLS:,}", advice
        )
    return rects


def _room(tiles: TileSet, layer: Scatter, planting: Planting) -> np.ndarray:
    """(tiles, 2, 3) to add to the boxes. A parent gets no less than its children, so they nest."""
    bulk, pose = Bulk.of(layer), planting.pose
    bend = float(np.linalg.norm(np.abs(tiles.root.box).max(axis=0)[:2])) / globe_radius(tiles)
    per_tile = 1.2 * layer.density * math.prod(tiles.span)
    grouping = [
        steps_to_fit(min(planting.count, per_tile * 4**level))
        for level in range(tiles.root.key.level + 1)
    ]
    steps = [
        max(step_of(tile, planting), grouping[key.level])
        if any(planting.keys_in(planting.cells(tiles.square(key))))
        else -1
        for key, tile in tiles.tiles.items()
    ]
    tilt = pose.tilt + 2 * bend
    reaches = [bulk.reach(widening(step), tilt, pose.sink) for step in range(max(steps) + 1)]
    return np.array([*reaches, np.zeros((2, 3))])[steps]
