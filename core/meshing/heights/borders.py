"""How neighbouring draft meshes come to share their border vertices, in one exchange.

Each tile publishes the `edges` of its survey. What is `agreed` from those of the 3 × 3 tiles
round it is the outline that it would have in one triangulation of all tiles together.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

SOUTH, NORTH, WEST, EAST = range(4)


def edges(needed: np.ndarray) -> np.ndarray:
    """(4, size + 1) bool: south, north, west, east; each runs eastwards or northwards."""
    return np.stack([needed[0], needed[-1], needed[:, 0], needed[:, -1]])


def with_edges(needed: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """A copy of `needed` that also has the vertices of `outline`, laid out as by `edges`."""
    needed = needed.copy()
    for line, extra in zip(
        (needed[0], needed[-1], needed[:, 0], needed[:, -1]), outline, strict=True
    ):
        line |= extra
    return needed


def agreed(around: Mapping[tuple[int, int], np.ndarray]) -> np.ndarray:
    """The final edges of the tile (0, 0), from the `edges` of the tiles at (east, north) of it."""
    absent = np.zeros_like(around[0, 0])
    size = absent.shape[1] - 1
    forces = _forced_round_corner(size)
    powers = 1 << np.arange(size.bit_length(), dtype=np.int64)

    def eastwards(x: int, y: int) -> np.ndarray:
        return around.get((x, y), absent)[SOUTH] | around.get((x, y - 1), absent)[NORTH]

    def northwards(x: int, y: int) -> np.ndarray:
        return around.get((x, y), absent)[WEST] | around.get((x - 1, y), absent)[EAST]

    def nearest(arm: np.ndarray) -> int:
        return int(forces[arm].min(initial=size))

    outline = np.stack([eastwards(0, 0), eastwards(0, 1), northwards(0, 0), northwards(1, 0)])
    for x in (0, 1):
        for y in (0, 1):
            # Four borders meet at this corner. Each forces vertices on the two at right angles,
            # and through them, at twice the distance, on the one opposite.
            across = min(nearest(eastwards(x, y)), nearest(eastwards(x - 1, y)[::-1]))
            upright = min(nearest(northwards(x, y)), nearest(northwards(x, y - 1)[::-1]))
            for side, far, distance in (
                (SOUTH + y, x, min(upright, 2 * across)),
                (WEST + x, y, min(across, 2 * upright)),
            ):
                forced = powers[powers >= distance]
                outline[side, size - forced if far else forced] = True
    return outline


@cache
def _forced_round_corner(size: int) -> np.ndarray:
    """(size + 1,) by distance from a corner: the nearest vertex forced at right angles.

    It is the power of two below the distance; or the one above, if the distance falls short of
    that by a power of two. All greater powers of two follow from it.
    """
    distance = np.arange(size + 1, dtype=np.int64)
    above = 1 << np.frexp(distance)[1].astype(np.int64)
    short = above - distance
    forced = np.where(short & (short - 1), above // 2, above)
    forced[0] = size
    return forced
