"""Normals from the source's samples, so that tiles which share a vertex share its normal."""

import numpy as np


def frames(dx: np.ndarray, dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unit normals and unit tangents towards the east, each (3, ...), from slopes."""
    one = np.ones_like(dx)
    return unit(np.stack([-dx, -dy, one])), unit(np.stack([one, np.zeros_like(dx), dx]))


def unit(vectors: np.ndarray) -> np.ndarray:
    """(3, ...) scaled to length 1."""
    x, y, z = vectors
    return vectors / np.sqrt(x * x + y * y + z * z)
