"""A grid of samples as it is, with a quad for each cell."""

import numpy as np


def grid_quads(void: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The quads between samples that are not void, the samples that they use, and their UVs."""
    rows, columns = void.shape
    whole = ~(void[:-1, :-1] | void[1:, :-1] | void[:-1, 1:] | void[1:, 1:])
    first = np.arange(void.size, dtype=np.int32).reshape(void.shape)[:-1, :-1][whole]
    corners = first[:, None] + np.array([0, 1, columns + 1, columns], np.int32)
    used = np.zeros(void.size, bool)
    used[corners] = True
    places = np.empty((rows, columns, 2), np.float32)
    places[..., 0] = (np.arange(columns, dtype=np.int64) + 0.5) / columns
    places[..., 1] = (np.arange(rows, dtype=np.int64)[:, None] + 0.5) / rows
    numbers = np.cumsum(used, dtype=np.int32) - 1
    return numbers.take(corners), used.reshape(void.shape), places.reshape(-1, 2).take(corners, 0)
