"""Checking the promises on finished tiles, against their source."""

import numpy as np

from ..support.errors import QuadTerraError
from ..support.steps import Progress, Steps
from ..terrain.base import Terrain
from .build import tiler_for
from .tileset import Box, TileSet
from .transforming import untransformed


def verify_steps(tiles: TileSet, terrain: Terrain) -> Steps[list[str]]:
    """A sentence for each broken promise."""
    if tiles.kind != terrain.kind:
        raise QuadTerraError(f"The tiles are of {tiles.kind}, and the source of {terrain.kind}")
    faults = yield from _check_nesting(tiles)
    tiles = untransformed(tiles)
    return faults + (yield from tiler_for(tiles, terrain).check(tiles))


def _check_nesting(tiles: TileSet) -> Steps[list[str]]:
    faults, reach = [], {}
    for tile in reversed(list(tiles)):
        drawn = tiles.mesh(tile).positions
        points = np.vstack([drawn, *(reach[key] for key in tile.children)])
        reach[tile.key] = points = np.array(Box.around(points)) if len(points) else points
        outside = np.maximum(tile.box.low - points, points - tile.box.high).max(initial=0)
        if not outside <= 1e-7 * np.abs(tile.box).max() + 1e-6:
            faults.append(f"Geometry lies {outside:.3g} m outside the box of tile {tile.label}")
        faults += [
            f"Tile {child.label} has a larger error than its parent"
            for child in tiles.children(tile)
            if child.error > tile.error
        ]
        yield Progress("Checking boxes", len(reach), len(tiles))
    return faults
