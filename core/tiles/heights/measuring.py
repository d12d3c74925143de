"""The errors of height tiles, measured at the samples of the source."""

import numpy as np

from ...meshing.heights.deviation import triangle_errors
from ...tree import Node, Rect
from .jobs import HeightTile
from .sampling import Sampler

EXCESS = 0.04
"""A coarse tile states its error too high by at most this share."""
VAST_TILE, VAST_EXCESS = 2048, 0.15
"""Or by this, if it is more cells wide, so that an edit need not read all the map again."""


def measure(sampler: Sampler, key: Node, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
    """The largest error of some of a tile's triangles: (3, m) columns, rows and heights."""
    terrain, largest = sampler.terrain, 0.0
    low, high = np.array([x.min(axis=0), y.min(axis=0)]), np.array([x.max(axis=0), y.max(axis=0)])
    for part, level in sampler.sources(key, sampler.lattice(key.level)):
        span = sampler.span(part)
        near = np.flatnonzero(((high >= np.c_[[*span[:2]]]) & (low < np.c_[[*span[2:]]])).all(0))
        if not len(near):
            continue
        x0, y0, x1, y1 = span.overlap(Rect.around(np.hstack([low[:, near], high[:, near]]).T))
        rect = Rect(x0 >> level, y0 >> level, (x1 - 1 >> level) + 1, (y1 - 1 >> level) + 1)
        xs, ys = (
            (np.arange(rect[n], rect[n + 2], dtype=np.int64) << level) * terrain.cell_size[n]
            for n in (0, 1)
        )
        ground = terrain.window(rect, level)
        if sampler.globe:
            ground = (ground + sampler.globe.drop(xs, ys)).astype(np.float32)
        columns, rows = x[:, near] / (1 << level) - rect.x0, y[:, near] / (1 << level) - rect.y0
        largest = max(largest, float(triangle_errors(ground, columns, rows, z[:, near]).max()))
    return largest * (1 + 2.0**-20)  # Errors were rounded to float32, perhaps downwards.


def tight_error(sampler: Sampler, key: Node, tile: HeightTile, is_hasty: bool) -> float:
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
        found = measure(sampler, key, *(v.take(corners) for v in (*tile.places, tile.z)))
        largest, start, count = max(largest, found), start + corners.shape[1], 5 * count
    return float(bounds[start:].max(initial=largest))
