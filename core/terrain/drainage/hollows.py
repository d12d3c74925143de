"""Standing water."""

import numpy as np

from .routing import Drainage


def fill_hollows(heights: np.ndarray, outlets: np.ndarray | None = None) -> np.ndarray:
    """Float heights [row, column], with each hollow raised to the level at which it spills.

    Water passes between all eight neighbours. It leaves at the edges, at NaN, which stays, and
    where `outlets` is true.
    """
    drainage = Drainage(heights, outlets=outlets)
    return drainage.gridded(drainage.filled(drainage.ordered(heights)))
