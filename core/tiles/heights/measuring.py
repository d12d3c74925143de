"""The errors of height tiles, measured at the samples of the source."""

from functools import partial

import numpy as np

from ...meshing.heights.deviation import triangle_errors
from ...tree import Node, Rect
from ..runner import Runner
from .jobs import HeightTile
from .sampling import Sampler

EXCESS = 0.04
"""A coarse tile states its error too high by at most this share."""
VAST_TILE, VAST_EXCESS = 2048, 0.15
"""Or by this, if it is more cells wide, so that an edit need not read all the map again."""


def measure(
    sampler: Sampler,
    key: Node,
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    runner: Runner | None = None,
) -> float:
    """The largest error of some of a tile's triangles: (3, m) columns, rows and heights.

    A `runner` notes it for each part of the source, since an edit leaves most as they were.
    """
    largest = 0.0
    west, south, east, north = x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)
    for part, level in sampler.sources(key, sampler.lattice(key.level)):
        x0, y0, x1, y1 = span = sampler.span(part)
        near = np.flatnonzero((east >= x0) & (north >= y0) & (west < x1) & (south < y1))
        if len(near):
            corners = x[:, near], y[:, near], z[:, near]
            find = partial(_error_within, sampler, span, level, *corners)
            mark = (sampler.fingerprint(part), level, corners) if runner else ()
            largest = max(largest, runner.recall(mark, find) if runner else find())
    return largest * (1 + 2.0**-20)  # Errors were rounded to float32, perhaps downwards.


def _error_within(
    sampler: Sampler, span: Rect, level: int, x: np.ndarray, y: np.ndarray, z: np.ndarray
) -> float:
    terrain = sampler.terrain
    x0, y0, x1, y1 = span.overlap(Rect.around(np.array([[x.min(), y.min()], [x.max(), y.max()]])))
    rect = Rect(x0 >> level, y0 >> level, (x1 - 1 >> level) + 1, (y1 - 1 >> level) + 1)
    ground = terrain.window(rect, level)
    if sampler.globe:
        xs, ys = (
            (np.arange(rect[n], rect[n + 2], dtype=np.int64) << level) * terrain.cell_size[n]
            for n in (0, 1)
        )
        ground = (ground + sampler.globe.drop(xs, ys)).astype(np.float32)
    columns, rows = x / (1 << level) - rect.x0, y / (1 << level) - rect.y0
    return float(triangle_errors(ground, columns, rows, z).max())


def tight_error(
    sampler: Sampler, runner: Runner, key: Node, tile: HeightTile, is_hasty: bool
) -> float:
    """Measure triangles, the highest bounds first, until the rest can add next to nothing.

    If it `is_hasty`, only those without a bound are measured.
    """
    assert tile.bounds is not None and tile.places is not None and tile.z is not None
    order = np.argsort(-tile.bounds, kind="stable")
    bounds, start, count = tile.bounds.take(order), 0, len(order) // 200 + 1
    largest = float(bounds.max(initial=0, where=np.isfinite(bounds))) if is_hasty else 0.0
    is_vast = np.ptp(tile.places, axis=1).max() > VAST_TILE << (sampler.finest(key) or 0)
    excess = VAST_EXCESS if is_vast else EXCESS
    while (end := np.count_nonzero(bounds > largest * (1 + excess))) > start:
        corners = tile.mesh.triangles[order[start : min(start + count, end)]].T
        x, y, z = (values.take(corners) for values in (*tile.places, tile.z))
        found = measure(sampler, key, x, y, z, runner)
        largest, start, count = max(largest, found), start + corners.shape[1], 5 * count
    return float(bounds[start:].max(initial=largest))
