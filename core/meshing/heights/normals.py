"""Normals from the source's samples, so that tiles which share a vertex share its normal."""

from typing import Any

import numpy as np


def slopes(
    heights: np.ndarray, xs: np.ndarray, ys: np.ndarray, at: tuple[np.ndarray, np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """dz/dx and dz/dy, float32, by central differences; one-sided beside a void.

    `heights` [row, column], `xs` and `ys` have a halo of one sample. `at` is (rows, columns)
    counted without the halo, or None for every sample.
    """

    def shifted(north: int, east: int) -> tuple[Any, Any]:
        if at:
            return at[0] + (1 + north), at[1] + (1 + east)
        return np.s_[1 + north : len(ys) - 1 + north, 1 + east : len(xs) - 1 + east]

    def slope(north: int, east: int, places: np.ndarray) -> np.ndarray:
        before, after = shifted(-north, -east), shifted(north, east)
        steps = np.diff(places).astype(np.float32)
        back, ahead = steps[:-1], steps[1:]
        if at:
            back, ahead = back[at[east]], ahead[at[east]]
        elif north:
            back, ahead = back[:, None], ahead[:, None]
        low, high = heights[before], heights[after]
        central = (high - low) / (back + ahead)
        lacking = np.isnan(central)
        if lacking.any():
            here = heights[shifted(0, 0)]
            one_sided = np.fmax((high - here) / ahead, (here - low) / back)
            central[lacking] = np.nan_to_num(one_sided[lacking])
        return central

    return slope(0, 1, xs), slope(1, 0, ys)


def frames(dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals and unit tangents towards the east, each (3, ...), from slopes."""
    one = np.ones_like(dx)
    return unit(np.stack([-dx, -dy, one])), unit(np.stack([one, np.zeros_like(dx), dx]))


def unit(vectors: np.ndarray) -> np.ndarray:
    """(3, ...) scaled to length 1."""
    x, y, z = vectors
    return vectors / np.sqrt(x * x + y * y + z * z)
