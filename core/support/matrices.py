"""Points under 4 × 4 matrices."""

import numpy as np


def moved(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """(..., n, 3) from points (n, 3) and matrices (..., 4, 4)."""
    x, y, z, shift = (matrices[..., None, :3, axis] for axis in range(4))
    return points[:, :1] * x + points[:, 1:2] * y + points[:, 2:] * z + shift
