"""The holes of coarse tiles, outlined in their own cells and not in their finer lattice's."""

from typing import NamedTuple

import numpy as np

from ...terrain.storage.resampling import interpolated
from .samples import TileSamples


class CoarseHoles(NamedTuple):
    heights: np.ndarray
    """The lattice's, made up where they were void."""
    kept: np.ndarray
    """bool for each cell of the lattice: is it drawn?"""
    shore: np.ndarray
    """bool for each sample: vertices that keep triangles from crossing the outline."""


def coarse_holes(lattice: TileSamples, own: TileSamples) -> CoarseHoles:
    """A cell of `own` is drawn whole if any half cell of `lattice` in it has ground."""
    heights = lattice.heights[1:-1, 1:-1]
    valid = (~np.isnan(heights)).view(np.uint8)
    kept = valid[1:, 1:] + valid[1:, :-1] + valid[:-1, 1:] + valid[:-1, :-1] >= 3
    places = (lattice.rows[1:-1], own.rows[1:-1]), (lattice.columns[1:-1], own.columns[1:-1])
    corners = [np.searchsorted(fine, coarse) for fine, coarse in places]
    for axis, lines in enumerate(corners):
        kept = np.logical_or.reduceat(kept, lines[:-1], axis).repeat(np.diff(lines), axis)

    ring = np.pad(kept, 1, mode="edge").view(np.uint8)
    around = ring[1:, 1:] + ring[1:, :-1] + ring[:-1, 1:] + ring[:-1, :-1]
    # The terrain's edge cuts the last cells short, so there every sample is a corner.
    on_corner = [np.zeros(count, bool) for count in heights.shape]
    for marked, lines in zip(on_corner, corners, strict=True):
        marked[lines] = True
        marked[lines[-2] :] |= len(marked) <= lattice.size
    shore = (around % 4 != 0) & on_corner[0][:, None] & on_corner[1]

    y, x = (np.interp(f, c, np.arange(len(c), dtype=np.float64)) for f, c in places)
    made_up = interpolated(_grown(own.heights), x[None], y[:, None])
    return CoarseHoles(np.where(valid, heights, made_up).astype(np.float32), kept, shore)


def _grown(haloed: np.ndarray) -> np.ndarray:
    """Without the halo. A void takes the height of its highest neighbour, or else 0."""
    rows = np.fmax(np.fmax(haloed[:-2], haloed[1:-1]), haloed[2:])
    near = np.nan_to_num(np.fmax(np.fmax(rows[:, :-2], rows[:, 1:-1]), rows[:, 2:]))
    return np.where(np.isnan(haloed[1:-1, 1:-1]), near, haloed[1:-1, 1:-1])
