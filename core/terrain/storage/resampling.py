"""Moving heights between levels. NaN is void."""

from collections.abc import Callable

import numpy as np

# Beside before diagonal, so that a sample past a straight edge takes the edge's height.
_NEIGHBOURS = [(0, -1), (-1, 0), (0, 1), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)]


def halved(fine: np.ndarray, is_void: Callable[[np.ndarray], np.ndarray] = np.isnan) -> np.ndarray:
    """(n, m) from (2n + 1, 2m + 1): the samples at odd rows and columns.

    A void one takes a neighbour's height. Holes therefore shrink with distance and never grow:
    a coarse mesh covers every sample that a finer one does.
    """
    coarse = fine[1::2, 1::2].copy()
    void = is_void(coarse)
    rows, columns = coarse.shape
    for north, east in _NEIGHBOURS:
        if not void.any():
            break
        np.copyto(coarse, fine[1 + north :: 2, 1 + east :: 2][:rows, :columns], where=void)
        void = is_void(coarse)
    return coarse


def tent_halved(fine: np.ndarray) -> np.ndarray:
    """(n, m) from (2n + 1, 2m + 1): the mean around each sample at an odd row and column."""
    rows = fine[:-1:2] + fine[2::2] + 2 * fine[1::2]
    return (rows[:, :-1:2] + rows[:, 2::2] + 2 * rows[:, 1::2]) / 16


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
    rising = (
        np.arange(rows - 1, dtype=np.int64)[:, None] + np.arange(columns - 1, dtype=np.int64)
    ) % 2 == 0
    fine[1::2, 1::2] = (
        np.where(rising, coarse[:-1, :-1] + coarse[1:, 1:], coarse[:-1, 1:] + coarse[1:, :-1]) / 2
    )
    return fine


def _lerp(one: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    return one + (other - one) * share


def interpolated(
    samples: np.ndarray, x: np.ndarray, y: np.ndarray, mix: Callable[..., np.ndarray] = _lerp
) -> np.ndarray:
    """Bilinear, at fractional columns and rows, which are held within the array.

    A row of x with a column of y is much quicker than as many points.
    """
    rows, columns = samples.shape
    x, y = np.clip(x, 0, columns - 1), np.clip(y, 0, rows - 1)
    west, east, south, north = (f(n).astype(np.intp) for n in (x, y) for f in (np.floor, np.ceil))
    across, up = x - west, y - south
    if x.size and x.shape[:-1] == y.shape[1:] == (1,):
        first = west.min()
        part = samples[:, first : east.max() + 1]
        lines = mix(part[south[:, 0]], part[north[:, 0]], up)
        return mix(lines.take(west[0] - first, 1), lines.take(east[0] - first, 1), across)
    near, far = (
        mix(samples.take(start + west), samples.take(start + east), across)
        for start in (south * columns, north * columns)
    )
    return mix(near, far, up)


def blurred(samples: np.ndarray, reach: int) -> np.ndarray:
    """The mean of each full square of 2 reach + 1 samples, leaving out voids."""
    width, present = 2 * reach + 1, ~np.isnan(samples)
    sums = np.stack([np.where(present, samples, 0), present]).astype(np.float64)
    for _ in range(2):
        total = np.cumsum(sums, axis=2, dtype=np.float64)
        sums = total[..., width - 1 :].copy()
        sums[..., 1:] -= total[..., :-width]
        sums = sums.transpose(0, 2, 1)
    with np.errstate(invalid="ignore"):
        return sums[0] / np.where(sums[1], sums[1], np.nan)


def dilated(cells: np.ndarray, reach: int) -> np.ndarray:
    """For each full square of 2 reach + 1 booleans: is any of them true?"""
    for _ in range(2):
        width = 1
        while width <= 2 * reach:
            step = min(width, 2 * reach + 1 - width)
            cells, width = cells[:-step] | cells[step:], width + step
        cells = cells.T
    return cells
