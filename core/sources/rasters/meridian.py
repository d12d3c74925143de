"""Rasters that go all the way round the globe, and crops that cross the 180th meridian."""

import math
from dataclasses import replace

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import Rect
from .raster import Codes, Raster, shifted


def columns_round(grid: Raster) -> float:
    """The columns in one turn of the globe; 0 unless they are evenly spaced meridians."""
    place, (rows, columns) = grid.georeference, grid.shape
    if not (place and place.is_on_globe):
        return 0
    i, j = (
        np.array([0, 1, 0, 1, columns - 2, columns - 1]),
        np.array([0, 0, 1, 1, 0, 0]) * (rows - 1),
    )
    try:
        longitudes, _ = place.degrees(i, j)
    except QuadTerraError:
        return 0
    steps = abs((longitudes[1::2] - longitudes[::2] + 180) % 360 - 180)
    return 360 / float(steps[0]) if np.ptp(steps) < 1e-7 * steps[0] else 0


def period_of(grid: Raster) -> int:
    """The columns after which a raster of the whole globe repeats itself; 0 for any other."""
    turn = columns_round(grid)
    is_whole = abs(turn - round(turn)) < 0.05 and grid.shape[1] - 1 <= round(turn) <= grid.shape[1]
    return round(turn) if is_whole else 0


def wrapped(grid: Raster, period: int, x0: int, x1: int) -> Raster:
    """Columns x0 to x1 of a raster that repeats itself, which may be beyond either side."""

    def read(rect: Rect) -> Codes:
        first, last = rect.x0 + x0, rect.x1 + x0
        if first >= 0 and last <= period:
            return grid.read(rect._replace(x0=first, x1=last))
        # In one piece, because some files can only be read forwards.
        columns = np.arange(first, last, dtype=np.int64) % period
        low, high = int(columns.min()), int(columns.max()) + 1
        return grid.read(rect._replace(x0=low, x1=high)).viewed(lambda a: a[:, columns - low])

    turns = range(x0 // period, math.ceil(x1 / period))
    return replace(
        grid,
        shape=(grid.shape[0], x1 - x0),
        read=read,
        georeference=grid.georeference and grid.georeference.moved(x0, 0),
        parts=tuple(shifted(part, n * period - x0, 0) for part in grid.parts for n in turns),
    )
