"""Envelopes: the lowest and the highest ground round each sample of a coarse grid.

An envelope is (2, rows, columns) float32, a floor and a ceiling. Interpolated bilinearly, the two
enclose every sample of the source. They follow the slope, so on a plane they touch.
"""

import numpy as np

from ...terrain.storage.resampling import halved, interpolated
from ...tree.scanlines import expand
from .deviation import triangle_errors
from .patch import GridMesh


def halved_envelope(fine: np.ndarray) -> np.ndarray:
    """(2, n + 1, m + 1) from (2, 2n + 1, 2m + 1). Holes shrink as they do in `halved`."""
    return np.stack([-_halved_ceiling(-fine[0]), _halved_ceiling(fine[1])])


def pooled(fine: np.ndarray, combine: np.ufunc) -> np.ndarray:
    """(n + 1, m + 1) from (2n + 1, 2m + 1): each even sample combined with the eight round it."""
    for _ in range(2):
        coarse = fine[::2].copy()
        combine(coarse[1:], fine[1::2], out=coarse[1:])
        combine(coarse[:-1], fine[1::2], out=coarse[:-1])
        fine = coarse.T
    return fine


def _halved_ceiling(fine: np.ndarray) -> np.ndarray:
    """Any coarse surface would do, once lifted over the fine one. A smooth one overshoots least."""
    coarse = fine
    for _ in range(2):
        even = coarse[::2].copy()
        even[1:-1] = (even[1:-1] + (coarse[1:-2:2] + coarse[3::2]) / 2) / 2
        coarse = even.T
    if np.isnan(coarse).any():
        coarse = np.where(np.isnan(coarse), halved(np.pad(fine, 1, constant_values=np.nan)), coarse)
    between = np.empty_like(fine)
    between[::2, ::2] = coarse
    between[::2, 1::2] = (coarse[:, :-1] + coarse[:, 1:]) / 2
    between[1::2] = (between[:-2:2] + between[2::2]) / 2
    return coarse + np.nan_to_num(pooled(fine - between, np.fmax))


def error_bounds(envelope: np.ndarray, mesh: GridMesh) -> np.ndarray:
    """(m,) metres: no ground within the envelope is farther from each triangle.

    A plane is farthest from a bilinear surface at a sample or on its own edges. An edge is
    looked at where it crosses the grid, and between there a cell bulges by a quarter of its twist.
    """
    corners = mesh.triangles.T
    x, y, z = (values.take(corners) for values in (mesh.columns, mesh.rows, mesh.z))
    bounds = np.maximum(*(triangle_errors(side, x, y, z) for side in envelope))

    twist = np.pad(abs(np.diff(np.diff(envelope, axis=1), axis=2)), ((0, 0), (1, 1), (1, 1)))
    twist = np.fmax(twist[:, 1:], twist[:, :-1])
    bulge = np.fmax(np.fmax(twist[..., 1:], twist[..., :-1]), 0) / 4
    floor, ceiling = envelope[0] - bulge[0], envelope[1] + bulge[1]

    starts = np.stack([x, y, z]).transpose(0, 2, 1).astype(np.float64, order="C")
    ways = (np.roll(starts, -1, axis=2) - starts).reshape(3, -1)
    for lines in abs(ways[:2]).astype(np.intp):
        edge, step = expand(np.maximum(lines, 1))
        at = starts.reshape(3, -1)[:, edge] + ways[:, edge] * step / np.maximum(lines, 1)[edge]
        off = np.fmax(at[2] - interpolated(floor, *at[:2]), interpolated(ceiling, *at[:2]) - at[2])
        firsts = np.searchsorted(edge, np.arange(0, len(lines), 3, dtype=np.intp))
        # Beside a hole there is no envelope, so nothing is known.
        bounds = np.maximum(bounds, np.maximum.reduceat(np.where(off >= 0, off, np.inf), firsts))
    return bounds
