"""How large voxel tiles should be, and how many of them can be worked on at once."""

from collections.abc import Iterator

import numpy as np

from ...terrain.storage.regions import square_of
from ...terrain.voxels.columns import Columns
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import REGION_SIZE, Node
from ..grid import Grid
from ..runner import Runner
from .jobs import voxel_tile
from .pyramid import Pyramid

MAX_TRIANGLES = 45_000
"""Estimated for the heaviest tile. It leaves room for a wrong estimate under 65,000."""
WORKER_BYTES = 900_000_000
"""For the default workers together, with their waiting jobs."""

_SIZES = 256, 128, 64, 32, 16, 8
_DRAFT_SIZE = 64
"""At most. A brush redraws a whole draft tile for each of its steps."""
_PATCH, _BIN = 32, 8
_SAMPLED_REGIONS = 4
_BYTES_PER_WORKER, _BYTES_PER_RUN = 70_000_000, 150  # Measured on Minecraft worlds.


def fitting_tile_size(terrain: VoxelTerrain, quality: str) -> int:
    """The largest whose tiles stay light, judged by the regions with the most detail.

    Their most detailed patches are meshed, which tells the triangles that detail costs.
    """
    entries, size = terrain.regions.entries, _DRAFT_SIZE if quality == "draft" else _SIZES[0]
    nodes = sorted(entries, key=lambda node: (-entries[node].leaves["voxels"], node))
    for node in nodes[:_SAMPLED_REGIONS]:
        square, key = square_of(node), Node(0, 0, 0)
        for table in _summed_details(terrain.columns(node)):
            patches = _sums(table, _PATCH)
            row, column = divmod(int(patches.argmax()), len(patches))
            corner = square.x0 + _BIN * column, square.y0 + _BIN * row
            window = Pyramid(terrain, Grid(_PATCH, corner, square, key), Runner()).window(key)
            cost = voxel_tile(window, quality, False).count / max(patches.max(), 1)
            fitting = (n for n in _SIZES if cost * _sums(table, n).max() <= MAX_TRIANGLES)
            size = min(size, next(fitting, _SIZES[-1]))
    return size


def affordable_workers(terrain: VoxelTerrain, tile_size: int) -> int:
    """How many jobs fit WORKER_BYTES at once, judged by the fullest of a few regions."""
    nodes = list(terrain.regions)
    sampled = map(terrain.columns, nodes[:: len(nodes) // 8 + 1])
    runs = max(int(own.table["counts"][own.ids].sum(dtype=np.int64)) for own in sampled)
    runs *= (tile_size / REGION_SIZE) ** 2
    return max(int(WORKER_BYTES / (_BYTES_PER_WORKER + _BYTES_PER_RUN * runs)), 1)


def _summed_details(columns: Columns) -> Iterator[np.ndarray]:
    """Summed-area tables, by bins, over the columns that differ from a neighbour.

    One counts changes of material, and one only changes to air, since the others may be buried.
    """
    ids, around, bins = columns.ids, np.pad(columns.ids, 1), REGION_SIZE // _BIN
    sides = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    differs = np.any([ids != side for side in sides], axis=0)
    counts, to_air = columns.table["counts"], np.flatnonzero(columns.table["materials"] == 0)
    tops = np.diff(np.searchsorted(to_air, np.cumsum(counts, dtype=np.int64)), prepend=0)
    for changes in counts, tops:
        detail = (changes[ids] * differs).reshape(bins, _BIN, bins, _BIN)
        summed = detail.sum(axis=(1, 3), dtype=np.int64).cumsum(axis=0, dtype=np.int64)
        yield np.pad(summed.cumsum(axis=1, dtype=np.int64), (1, 0))


def _sums(table: np.ndarray, side: int) -> np.ndarray:
    """Of each square of this many columns a side."""
    n = side // _BIN
    return table[n:, n:] - table[:-n, n:] - table[n:, :-n] + table[:-n, :-n]
