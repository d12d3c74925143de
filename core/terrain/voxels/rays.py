"""The first voxel along a ray, found column by column."""

from typing import NamedTuple

import numpy as np

from ...support.arguments import Vector, checked
from ...support.errors import QuadTerraError
from .drawn import DrawRules
from .runs import BITS, MASK, Z_BIAS
from .terrain import Cell, VoxelTerrain

_BATCH = 1024
"""Columns that are looked up together."""


class Hit(NamedTuple):
    cell: Cell
    normal: Cell
    """Of the face that was hit: `cell + normal` is where a new voxel would go. 0 from inside."""
    material: int
    position: tuple[float, float, float]
    """In metres."""


@checked
def cast_ray(terrain: VoxelTerrain, origin: Vector, direction: Vector) -> Hit | None:
    """From a point in metres, in the terrain's frame. It passes what is not drawn."""
    start, step = (np.asarray(v, np.float64) / terrain.voxel_size for v in (origin, direction))
    if not (np.isfinite(start + step).all() and step.any()):
        raise QuadTerraError(f"The ray is {origin} towards {direction}", "a point and a direction")
    if terrain.bounds.is_empty:
        return None
    rules = DrawRules.of(terrain.palette)
    # A tiny tilt spares the special cases of rays along an axis.
    step = step / abs(step).max()
    step[abs(step) < 1e-18] = 1e-18
    walls = np.sort((np.reshape(terrain.bounds, (2, 2)) - start[:2]) / step[:2], axis=0)
    near, far = max(walls[0].max(), 0), walls[1].min()
    while near < far and near < (end := min(near + _BATCH / abs(step[:2]).max(), far)):
        crossings = [np.array([near, end])]
        for axis in 0, 1:
            low, high = np.sort(start[axis] + crossings[0] * step[axis])
            crossings.append(
                (np.arange(np.floor(low), high + 1, dtype=float) - start[axis]) / step[axis]
            )
        times = np.unique(np.concatenate(crossings).clip(near, end))
        x, y = np.floor(start[:2, None] + (times[:-1] + times[1:]) / 2 * step[:2, None]).astype(
            np.int64
        )
        runs = terrain.runs_at(x, y)
        starts, ends, _ = rules.applied(runs, sideways=False).intervals()
        column, bottoms, tops = starts >> BITS, (starts & MASK) - Z_BIAS, (ends & MASK) - Z_BIAS
        lows = np.stack([x[column], y[column], bottoms], axis=1)
        highs = np.stack([x[column] + 1, y[column] + 1, tops], axis=1)
        enters, leaves = np.sort((np.stack([lows, highs]) - start) / step, axis=0)
        entry = enters.max(axis=1).clip(min=0)
        if len(hits := np.flatnonzero(entry < leaves.min(axis=1))):
            first = hits[entry[hits].argmin()]
            point, axis = start + entry[first] * step, enters[first].argmax()
            cell = np.floor(point).clip(lows[first], highs[first] - 1).astype(np.int64)
            sign = -int(np.sign(step[axis])) if enters[first, axis] >= 0 else 0
            normal = sign * int(axis == 0), sign * int(axis == 1), sign * int(axis == 2)
            material = int(runs.at(starts[first] + cell[2] - bottoms[first]))
            position = tuple((point * terrain.voxel_size).tolist())
            return Hit(tuple(cell.tolist()), normal, material, position)
        near = end
    return None
