"""Moving heights between levels. NaN is void."""

import numpy as np

# Beside before diagonal, so that a sample past a straight edge takes the edge's height.
_NEIGHBOURS = [(0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def halved(fine: np.ndarray) -> np.ndarray:
    """(n, m) from (2n + 1, 2m + 1): the samples at odd rows and columns.

    A void one takes a neighbour's height. Holes therefore shrink with distance and never grow:
    a coarse mesh covers every sample that a finer one does.
    """
    coarse = fine[1::2, 1::2].copy()
    void = np.isnan(coarse)
    rows, columns = coarse.shape
    for north, east in _NEIGHBOURS:
        if not void.any():
            break
        np.copyto(coarse, fine[1 + north :: 2, 1 + east :: 2][:rows, :columns], where=void)
        void = np.isnan(coarse)
    return coarse


def doubled(coarse: np.ndarray) -> np.ndarray:
    """(2n - 1, 2m - 1) from (n, m), whose first sample has even coordinates.

    Cells are cut along the diagonals that the draft mesher uses, so that it needs no more
    triangles for the result than for the coarse samples.
    """
    rows, columns = coarse.shape
    fine = np.empty((2 * rows - 1, 2 * columns - 1), coarse.dtype)
    fine[::2, ::2] = coarse
    fine[::2, 1::2] = (coarse[:, :-1] + coarse[:, 1:]) / 2
    fine[1::2, ::2] = (coarse[:-1] + coarse[1:]) / 2
    rising = (np.arange(rows - 1)[:, None] + np.arange(columns - 1)) % 2 == 0
    fine[1::2, 1::2] = (
        np.where(rising, coarse[:-1, :-1] + coarse[1:, 1:], coarse[:-1, 1:] + coarse[1:, :-1]) / 2
    )
    return fine
