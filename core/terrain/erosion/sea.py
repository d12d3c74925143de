"""Telling the sea from the heights alone, where nobody has given its level."""

import math

import numpy as np


def sea_of(heights: np.ndarray) -> float:
    """The height of the sea, or -inf if there seems to be none.

    Most heightmaps have their sea as wide, level, lowest ground that reaches an edge. One with the
    sea's floor is known only if it is an island, with nearly all of its edge below 0.
    """
    ground = heights[~np.isnan(heights)]
    if not ground.size:
        return -math.inf
    outside = np.pad(np.isnan(heights), 1, constant_values=True)
    is_edge = outside[:-2, 1:-1] | outside[2:, 1:-1] | outside[1:-1, :-2] | outside[1:-1, 2:]
    edge = heights[is_edge & ~outside[1:-1, 1:-1]]
    if (edge <= 0).mean() > 0.9 and (ground > 0).mean() > 0.02:
        return 0.0
    level = np.partition(ground, ground.size // 50)[ground.size // 50]
    is_sea = (ground == level).mean() > 0.03 and (edge == level).any() and ground.max() > level
    return float(level) if is_sea else -math.inf
