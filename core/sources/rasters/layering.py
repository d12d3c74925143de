"""Writing a source into a terrain of another lattice, at the level that suits it."""

import math

import numpy as np

from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage import channels
from ...terrain.storage.regions import MAX_REGION_LEVEL
from ...terrain.storage.resampling import interpolated
from ...terrain.storage.spill import Spill
from ...tree import REGION_SIZE, Rect
from .alignment import Alignment, samples_within
from .joining import beside, join
from .raster import MAX_SAMPLES, Raster, check_size, shifted
from .storing import relieve, store

MAX_SPAN = 1 << 28
# Coarse samples run on this many source cells past the source, to reach what adjoins it.
_FRINGE = 1.6


def write_layer(
    terrain: HeightTerrain,
    grid: Raster,
    alignment: Alignment,
    fidelity: Fidelity,
    *,
    yields: bool = False,
) -> Steps[tuple[Rect, int]]:
    """Returns the samples written and their level. `alignment` leads from the grid to the terrain.

    A source that `yields` leaves the samples that its level already has.
    """
    old, new = terrain.copy(), HeightTerrain()
    spacing = alignment.spacing(grid.rect)
    level = min(max(math.floor(math.log2(min(spacing)) + 0.01), 0), MAX_REGION_LEVEL)
    span = _span(alignment.hull(grid.rect), max(spacing), old.bounds, level)
    bounds = span if old.bounds.is_empty else old.bounds.union(span)
    if span.is_empty:
        raise QuadTerraError(f"{grid.name} is smaller than one cell of the terrain")
    if max(bounds.shape) > MAX_SPAN:
        raise QuadTerraError(
            f"With {grid.name} the terrain would be {max(bounds.shape):,} cells wide",
            f"at most {MAX_SPAN:,}",
            "check that the files show the same area",
        )
    x0, y0, x1, y1 = span
    rect = Rect(x0 >> level, y0 >> level, -(1 - x1 >> level) + 1, -(1 - y1 >> level) + 1)
    check_size(grid.name, rect.shape, MAX_SAMPLES, "use --crop")
    if max(spacing) < 0.99:
        grid.note(f"{grid.name} is finer than the terrain; read the files together to keep that.")

    if not yields and (shift := alignment.shift(grid.rect)):
        rect = shifted(grid.rect, *shift)
        yield from store(terrain, grid, fidelity, shift)
        yield from store(new, grid, fidelity, shift)
    else:
        if level:
            rect = rect.grown(1)
        size = max(REGION_SIZE >> max(math.ceil(-math.log2(min(spacing))) - 3, 0), 1)
        parts = rect.parts(size)
        spill = Spill()
        for done, part in enumerate(reversed(parts)):
            yield Progress("Resampling", done, len(parts))
            adjoining = beside(~np.isnan(old.window(part.grown(1), level)))[1:-1, 1:-1]
            heights, beyond = _resampled(grid, alignment.inverse, part, level, adjoining)
            heights[beyond > (_FRINGE if level else 0.5)] = np.nan
            new.write(part, heights, level=level, fidelity=fidelity)
            taken = channels.own(old.regions, "fidelity", part, level) >= max(fidelity, 1)
            kept = taken & (yields | (beyond > 0.5))
            terrain.write(part, heights, level=level, fidelity=fidelity, valid=~kept)
            relieve(spill, terrain, part, level)
            relieve(spill, new, part, level)
    yield from join(terrain, old, new, rect, level, fidelity)
    terrain.bounds = bounds
    return rect, level


def _span(hull: tuple[float, float, float, float], cell: float, bounds: Rect, level: int) -> Rect:
    """The samples of level 0 under a source.

    Sides within its outer pixels meet the terrain's. The others end on a sample of the level,
    or the tiles along them would have to be finer than the data.
    """
    x0, y0, x1, y1 = bounds
    ends = []
    for n, end in enumerate(hull):
        sides = [(x0, x1), (y0, y1), (x1 - 1, x0 - 1), (y1 - 1, y0 - 1)][n]
        near = [side for side in sides if abs(side - end) <= cell and not bounds.is_empty]
        outwards = math.floor if n < 2 else math.ceil
        free = outwards(round(end / 2**level, 6)) << level if level else end
        ends.append(min(near, key=lambda side: abs(side - end), default=free))
    return samples_within(*ends)


def _resampled(
    grid: Raster, alignment: Alignment, rect: Rect, level: int, continued: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bilinear float32 metres, void where the nearest sample is; and the cells beyond the grid.

    Beyond it, slopes run on where `continued`. Elsewhere the edge's height does, so that no
    height is invented that the source lacks.
    """
    xs, ys = (np.arange(rect[n], rect[n + 2], dtype=np.int64) * 2.0**level for n in (0, 1))
    u, v = alignment.lattice(xs, ys)
    x, y = np.clip(u, 0, grid.shape[1] - 1), np.clip(v, 0, grid.shape[0] - 1)
    beyond = np.maximum(np.abs(u - x), np.abs(v - y))
    window = Rect(int(x.min()), int(y.min()), int(x.max()), int(y.max())).grown(3)
    window = window.overlap(grid.rect)
    metres = grid.metres(window)
    heights = _among_known(metres, x - window.x0, y - window.y0)
    if (continued & (beyond > 0) & (beyond <= _FRINGE)).any():
        x, y = (
            np.clip(2 * x - u, window.x0, window.x1 - 1),
            np.clip(2 * y - v, window.y0, window.y1 - 1),
        )
        mirrored = _among_known(metres, x - window.x0, y - window.y0)
        heights = np.where(continued & ~np.isnan(mirrored), 2 * heights - mirrored, heights)
    return heights.astype(np.float32), beyond


def _among_known(metres: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    known = ~np.isnan(metres)
    if known.all():
        return interpolated(metres, x, y)
    weights = interpolated(known.astype(np.float64), x, y)
    weights[~known[np.ceil(y - 0.5).astype(np.intp), np.ceil(x - 0.5).astype(np.intp)]] = np.nan
    return interpolated(np.where(known, metres, 0), x, y) / weights
