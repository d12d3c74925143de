"""Whether triangles cover exactly some faces of cells, told without the code that meshed them.

Faces are compared as events: along each line of unit squares, a value is added where a covered
stretch begins and taken away where it ends. The triangles' events and the faces' must cancel.
"""

import numpy as np

from ...terrain.voxels.runs import EAST, NORTH, Runs, firsts, pack, spans

STEPS = EAST, NORTH, 1
_ONCE = 1 << 32
"""Added to each colour, so that a sum also counts how often a square is covered."""


def covers(
    corners: np.ndarray, faces: dict[tuple[int, int], Runs], colors: np.ndarray | None = None
) -> bool:
    """Do (n, 3, 3) triangles cover each face once, and nothing else?

    `faces` has the cells for each axis and sign. With `colors`, each triangle's must be the value
    of the cells that it covers.
    """
    normals = normals_of(corners)
    stretches = {direction: cells.intervals() for direction, cells in faces.items()}
    if (np.count_nonzero(normals, axis=1) != 1).any():
        return False
    if abs(normals).sum() != 2 * sum(
        (ends - starts).sum() for starts, ends, _ in stretches.values()
    ):
        return False
    drawn = np.full(len(corners), _ONCE, np.int64) + (0 if colors is None else colors)
    for (axis, sign), (starts, ends, values) in stretches.items():
        due = np.full(len(starts), _ONCE, np.int64) + (0 if colors is None else values)
        if axis == 2:
            starts, due = spans(starts, ends - starts), np.repeat(due, ends - starts)
            ends = starts + NORTH  # The lines of tops and bottoms run north.
        facing = normals[:, axis] * sign > 0
        keys, changes = _events(corners[facing], drawn[facing], axis, sign)
        keys, changes = np.concatenate([keys, starts, ends]), np.concatenate([changes, -due, due])
        order = np.argsort(keys)
        if np.add.reduceat(changes[order], np.flatnonzero(firsts(keys[order]))).any():
            return False
    return True


def normals_of(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _events(
    corners: np.ndarray, values: np.ndarray, axis: int, sign: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where the middle line of each row of unit squares enters and leaves each triangle."""
    across, along = ((1, 2), (0, 2), (0, 1))[axis]
    tails, heads = corners.reshape(-1, 3), np.roll(corners, -1, axis=1).reshape(-1, 3)
    forward = heads[:, across] > tails[:, across]
    low, high = np.where(forward[:, None], tails, heads), np.where(forward[:, None], heads, tails)
    widths, rises = (high[:, n] - low[:, n] for n in (across, along))
    edges = np.repeat(np.arange(len(widths), dtype=np.int64), widths)
    rows = spans(np.zeros_like(widths), widths)
    climbs = (rises[edges] * (2 * rows + 1) + widths[edges]) // (2 * widths[edges])
    keys = (pack(*low.T) - (sign > 0) * STEPS[axis])[edges]
    keys += rows * STEPS[across] + climbs * STEPS[along]
    handedness = -sign if axis == 1 else sign
    return keys, np.where(forward, handedness, -handedness)[edges] * values[edges // 3]
