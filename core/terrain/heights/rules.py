"""Materials chosen by height and slope."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .slopes import slopes


class Rule(NamedTuple):
    """A material for the samples within all its limits. A later rule covers an earlier one."""

    material: int
    min_height: float = -1e9
    max_height: float = 1e9
    min_slope: float = 0.0
    """In degrees, like `max_slope`."""
    max_slope: float = 90.0


def apply_rules(
    rules: Sequence[Rule], heights: np.ndarray, spacing: tuple[float, float]
) -> np.ndarray:
    """uint16 (n, m) from heights (n + 2, m + 2); 0 where no rule holds."""
    inner = heights[1:-1, 1:-1]
    materials = np.zeros(inner.shape, np.uint16)
    slope = None
    for rule in rules:
        holds = (inner >= rule.min_height) & (inner <= rule.max_height)
        if rule.min_slope > 0 or rule.max_slope < 90:
            if slope is None:
                slope = np.degrees(np.arctan(np.hypot(*slopes(heights, spacing))))
            holds &= (slope >= rule.min_slope) & (slope <= rule.max_slope)
        materials[holds] = rule.material
    return materials
