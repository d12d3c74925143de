"""What a user would otherwise find out only by looking at the result."""

import numpy as np

from ...settings import RasterSettings
from ...terrain.heights.terrain import HeightTerrain
from ...tree import Rect
from .raster import Raster

# Lower steps than this part of a cell do not show in the light.
_VISIBLE_STEP = 0.01
_PROBE = 128


def note_shades(terrain: HeightTerrain, grid: Raster, settings: RasterSettings) -> None:
    """Terrain generators write floats from 0 to 1, which cannot be told from metres."""
    low, high = terrain.height_range() or (0, 0)
    is_bare = not (grid.step or grid.georeference or grid.cell_size or settings.height_range)
    if is_bare and grid.is_elevation and 0 <= low < high <= grid.scale:
        grid.note("All values lie between 0 and 1; unless they are metres, give --height-range.")


def note_steps(terrain: HeightTerrain, grid: Raster, settings: RasterSettings) -> None:
    if not (grid.step and grid.shades) or settings.blocky:
        return
    span, step = abs((grid.shades[1] - grid.shades[0]) * grid.scale), terrain.height_step
    if span > 256 * step:
        x, y = grid.shape[1] // 2, grid.shape[0] // 2
        step = step_in(terrain.window(Rect(x, y, x, y).grown(_PROBE // 2)))
    low, high = terrain.height_range() or (0, 0)
    if low < high and step > max(span / 257, _VISIBLE_STEP * min(terrain.cell_size)):
        grid.note(
            f"With only 8 bits, the ground has steps of {step:.2g} m; --deterrace smooths them."
        )


def note_voids(grid: Raster, count: int, settings: RasterSettings) -> None:
    """`count` samples have a height."""
    whole = grid.shape[0] * grid.shape[1]
    if settings.nodata == "hole" and count < whole:
        grid.note(
            f"{whole - count:,} of {whole:,} samples have no height, and were left as holes;"
            " --nodata fill closes them."
        )


def step_in(values: np.ndarray) -> float:
    """The least difference, if there are enough values. Eight bits are often saved as more."""
    distinct = np.unique(values)
    gaps = np.diff(distinct[~np.isnan(distinct)])
    return float(gaps.min()) if len(gaps) > 8 else 0.0
