"""Ground that moves downhill without a stream. Nothing is lost on the way."""

import numpy as np

_ALL, _BEFORE, _AFTER = slice(None), slice(None, -1), slice(1, None)
# The two ends of each pair of neighbours, and the columns and rows between them.
_PAIRS = [
    ((_ALL, _BEFORE), (_ALL, _AFTER), (1, 0)),
    ((_BEFORE, _BEFORE), (_AFTER, _AFTER), (1, 1)),
    ((_BEFORE, _ALL), (_AFTER, _ALL), (0, 1)),
    ((_BEFORE, _AFTER), (_AFTER, _BEFORE), (1, 1)),
]


def slide(
    heights: np.ndarray,
    cell_size: tuple[float, float],
    repose: float,
    rate: float,
    loose: np.ndarray,
    only_loose: bool = False,
) -> None:
    """Move ground down each slope that is steeper than `repose`, by `rate` of the excess.

    `loose` is the depth of what has been moved before. It changes in place, as the heights do.
    """
    for one, other, apart in _PAIRS:
        length = float(np.hypot(*np.multiply(apart, cell_size)))
        moved = heights[one] - heights[other]
        moved -= np.clip(moved, -repose * length, repose * length)
        moved *= rate * (min(cell_size) / length) ** 2
        if only_loose:
            np.minimum(moved, loose[one] / 2, out=moved)
            np.maximum(moved, loose[other] / -2, out=moved)
        for depth in heights, loose:
            depth[one] -= moved
            depth[other] += moved
    np.maximum(loose, 0, out=loose)
