"""Heights at a lattice's samples, from the points that lie near them."""

import numpy as np

from ...terrain.storage.resampling import dilated
from ...tree import REGION_SIZE, Rect
from ..rasters.raster import Codes, shifted
from ..rasters.smoothing import filled
from .lattice import PointLattice


def surface(cells: PointLattice, whole: Rect, reach: int, rect: Rect) -> Codes:
    """`rect` counts from the corner of `whole`. Gaps of up to 2 * reach cells are filled.

    The work goes by fixed squares, so that every window gives a sample the same height.
    """
    heights = np.full(rect.shape, np.nan, np.float32)
    halo = 2 * reach + 2
    for _, _, square in rect.blocks(REGION_SIZE):
        square = square.overlap(Rect(0, 0, *whole.shape[::-1]))
        part = square.overlap(rect)
        points = cells.points(shifted(square, whole.x0, whole.y0).grown(halo))
        if (known := ~np.isnan(points[0])).any():
            # A closing, and two cells more for the ragged rim of a survey.
            void = dilated(~dilated(known, reach + 2), reach)
            ground = _at_samples(*points, known)[halo:-halo, halo:-halo]
            ground[void] = np.nan
            heights[part.within(rect)] = ground[part.within(square)]
    return Codes(heights).without(np.isnan(heights))


def _at_samples(
    heights: np.ndarray, east: np.ndarray, north: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """A point lies beside its sample, which on a slope would show as roughness."""
    ground, inner = np.ascontiguousarray(filled(heights, sweeps=1)), np.s_[1:-1, 1:-1]
    for _ in range(2):
        rise = _slope(ground[1:-1]) * east[inner] + _slope(ground[:, 1:-1].T).T * north[inner]
        np.subtract(heights[inner], rise, out=ground[inner], where=known[inner])
        around = ground[:-2, 1:-1] + ground[2:, 1:-1] + ground[1:-1, :-2] + ground[1:-1, 2:]
        np.divide(around, 4, out=ground[inner], where=~known[inner])
    return ground


def _slope(heights: np.ndarray) -> np.ndarray:
    """Along rows. Van Leer's monotonized central limiter keeps a wall from tilting a roof."""
    steps = heights[:, 1:] - heights[:, :-1]
    before, after = steps[:, :-1], steps[:, 1:]
    least, most = np.minimum(np.maximum(before, after), 0), np.maximum(np.minimum(before, after), 0)
    return 2 * np.minimum(np.maximum((before + after) / 4, least), most)
