"""Joining sources without a cliff: near the edge, the worse one is bent to meet the better."""

import numpy as np

from ...support.steps import Progress, Steps
from ...terrain.fidelity import HAND_EDIT, Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage import channels
from ...tree import REGION_SIZE, Rect
from .smoothing import FADE_REACH, faded

_DEPTHS = 3, 5
# A step of this part of a cell is no cliff, and not worth storing samples for.
_NEGLIGIBLE = 1e-3


def join(
    terrain: HeightTerrain,
    old: HeightTerrain,
    new: HeightTerrain,
    rect: Rect,
    level: int,
    fidelity: Fidelity,
) -> Steps[None]:
    """`terrain` is `old` with `new` written into it, over `rect` at `level`."""
    levels = old.regions.levels("heights")
    for at in sorted({level, *(n for n in levels if n < level)}, reverse=True):
        depth = int(np.clip(max([level, *levels]) - at + 1, *_DEPTHS))
        halo = FADE_REACH << depth
        area = rect.at_level(at - level).grown(halo)
        if at < level:
            # Finer than the new data, only the old data's surroundings can have an edge.
            near = old.regions.touching("heights", area, at)
            places = {(n.x + x, n.y + y) for n in near for x in (-1, 0, 1) for y in (-1, 0, 1)}
        else:
            places = {(x, y) for x, y, _ in area.blocks(REGION_SIZE)}
        surfaces = terrain.copy(), old, new.copy()
        for done, (x, y) in enumerate(sorted(places)):
            yield Progress("Joining", done, len(places))
            square = Rect(*(n * REGION_SIZE for n in (x, y, x + 1, y + 1)))
            window = square.grown(halo)
            if at < level and not old.regions.occupies("heights", window, at):
                continue
            if bent := _bent(*surfaces, window, at, at == level, fidelity, depth):
                heights, marks, is_new = (array[square.within(window)] for array in bent)
                for mark in np.unique(marks[marks > 0]):
                    given = marks == mark
                    terrain.write(square, heights, level=at, fidelity=Fidelity(mark), valid=given)
                new.write(square, heights, level=at, valid=is_new & (marks > 0), fidelity=fidelity)


def _bent(
    joint: HeightTerrain,
    old: HeightTerrain,
    new: HeightTerrain,
    rect: Rect,
    level: int,
    is_own_level: bool,
    fidelity: Fidelity,
    depth: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """(heights, their fidelity or 0 where unchanged, where they are the new source's)."""
    heights, after = (channels.given_heights(t.regions, rect, level) for t in (joint, new))
    if np.array_equal(heights, after, equal_nan=True) or np.isnan(after).all():
        return None
    marks = channels.FIDELITY.given(joint.regions, rect, level)
    own = channels.own(joint.regions, "fidelity", rect, level) > 0
    is_new = (heights == after) & (is_own_level | ~own)
    # Hand edits were made on the source, so it is not bent towards them.
    better = ~is_new & (is_own_level | own) & (marks < HAND_EDIT)
    worse = np.isnan(after) & (marks < fidelity + is_own_level) & (marks < HAND_EDIT)
    worse &= ~np.isnan(heights) & (is_own_level | own)

    change = np.zeros(rect.shape, np.float32)
    for fixed, movable in (better, is_new), (is_new, worse):
        edge = fixed & beside(movable)
        if edge.any():
            under = after if fixed is better else channels.given_heights(old.regions, rect, level)
            steps = np.where(edge, heights - under, np.float32(np.nan))
            np.copyto(change, faded(steps, depth), where=movable)
    moved = np.abs(change) > _NEGLIGIBLE * min(joint.cell_size) * 2**level
    return (heights + change, marks * moved, is_new) if moved.any() else None


def beside(cells: np.ndarray) -> np.ndarray:
    padded = np.pad(cells, 1)
    return padded[:-2, 1:-1] | padded[2:, 1:-1] | padded[1:-1, :-2] | padded[1:-1, 2:]
