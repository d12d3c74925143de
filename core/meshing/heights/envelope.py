"""Envelopes: the lowest and the highest ground round each sample of a coarse grid.

An envelope is (2, rows, columns) float32, a floor and a ceiling. Interpolated bilinearly, the two
enclose every sample of the source. They follow the slope, so on a plane they touch.
"""

import numpy as np

from ...terrain.storage.resampling import halved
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
    middle, spread = (envelope[1] + envelope[0]) / 2, (envelope[1] - envelope[0]) / 2
    bounds = triangle_errors(middle, x, y, z, spreads=spread).astype(np.float64)

    twist = abs(np.diff(np.diff(envelope, axis=1), axis=2))
    twist = np.pad(np.fmax(twist[0], twist[1]), 1)
    twist = np.fmax(twist[1:], twist[:-1])
    spread += np.fmax(np.fmax(twist[:, 1:], twist[:, :-1]), 0) / 4

    x, y, z = (values.T.astype(np.float64, order="C") for values in (x, y, z))
    width, has_holes = middle.shape[1], np.isnan(middle).any()
    for along, across, stride, cross_stride in (x, y, 1, width), (y, x, width, 1):
        run, drift, rise = ((np.roll(v, -1, axis=1) - v).ravel() for v in (along, across, z))
        # Nothing bulges along the grid, and a diagonal crosses its rows where it does its columns.
        is_known = (drift == 0) | (abs(run) == abs(drift)) & (stride > 1)
        lines, is_new = np.maximum(abs(run), 1), (run != 0) & (has_holes | ~is_known)
        edge, step = expand((lines * is_new + is_new).astype(np.intp))
        place = across.take(edge) + drift.take(edge) * step / lines.take(edge)
        line = (along.take(edge) + np.sign(run).take(edge) * step) * stride
        before, after = (
            (line + f(place) * cross_stride).astype(np.intp) for f in (np.floor, np.ceil)
        )
        share = (place % 1).astype(np.float32)
        ground, room = (
            v.take(before) * (1 - share) + v.take(after) * share for v in (middle, spread)
        )
        off = abs(z.take(edge) + (rise / lines).take(edge) * step - ground) + room
        firsts = np.flatnonzero(np.diff(edge // 3, prepend=-1))
        crossed = edge.take(firsts) // 3
        bounds[crossed] = np.maximum(bounds.take(crossed), np.maximum.reduceat(off, firsts))
    # Beside a hole there is no envelope, so nothing is known.
    return np.where(np.isnan(bounds), np.inf, bounds)
