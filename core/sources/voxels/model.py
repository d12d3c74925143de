"""What the reader of one file gives, and the limits on it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...materials.palette import Palette
from ...support.errors import QuadTerraError

MAX_SIDE = 65_536
MAX_GRID_CELLS = 1 << 30
MAX_POINTS = 1 << 28


class VoxelBatch(NamedTuple):
    """Cells in our frame, each (n,). Of two in one place, the later wins."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    materials: np.ndarray


class Model(NamedTuple):
    palette: Palette
    voxels: np.ndarray | Iterable[VoxelBatch]
    """A grid [z, y, x] with its corner at the origin, or batches of points."""
    notices: Sequence[str] = ()


def from_y_up(cells: np.ndarray) -> np.ndarray:
    """A view [z, y, x] of a right-handed grid [up, south, east]."""
    return cells[:, ::-1]


def grid_voxels(grid: np.ndarray, origin: Sequence[int] = (0, 0, 0)) -> Iterator[VoxelBatch]:
    """The filled cells of a grid [z, y, x], layer by layer."""
    for z, layer in enumerate(grid, origin[2]):
        y, x = np.nonzero(layer)
        materials = layer[y, x].astype(np.uint16)
        yield VoxelBatch(x + origin[0], y + origin[1], np.full(len(x), z, np.int64), materials)


def check_grid(*sides: int) -> None:
    if min(sides) < 0 or max(sides) > MAX_SIDE or math.prod(sides) > MAX_GRID_CELLS:
        raise QuadTerraError(
            f"The grid has {' × '.join(f'{side:,}' for side in sides)} cells",
            f"at most {MAX_SIDE:,} a side and {MAX_GRID_CELLS:,} in all",
        )


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise QuadTerraError(f"The scene has {count:,} voxels", f"at most {MAX_POINTS:,}")
