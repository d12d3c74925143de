"""The slope of the ground at its samples."""

import numpy as np


def slopes(
    heights: np.ndarray, steps: tuple[float | np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """dz/dx and dz/dy, (n, m) from (n + 2, m + 2), by central differences; one-sided beside a void.

    `steps` is the metres between columns and between rows: one number, or one for each gap.
    """

    def eastwards(z: np.ndarray, step: float | np.ndarray) -> np.ndarray:
        step = np.broadcast_to(np.asarray(step, np.float32), z.shape[1] - 1)
        central = (z[:, 2:] - z[:, :-2]) / (step[1:] + step[:-1])
        if (lacking := np.isnan(central)).any():
            rise = np.diff(z) / step
            central[lacking] = np.nan_to_num(np.fmax(rise[:, 1:][lacking], rise[:, :-1][lacking]))
        return central

    return eastwards(heights[1:-1], steps[0]), eastwards(heights.T[1:-1], steps[1]).T
