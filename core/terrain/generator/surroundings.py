"""A landscape that suits a site."""

import math
from dataclasses import dataclass

import numpy as np

from ...settings.generating import HorizonSettings
from ...tree import Rect
from ..fidelity import Fidelity
from ..heights.terrain import HeightTerrain
from ..storage.resampling import dilated, interpolated
from .generating import points_in_metres
from .landscape import Landscape
from .noise import smoothstep

_REACH = 384
"""In samples. A wider reflection would cost as many triangles as the site."""


@dataclass(frozen=True, kw_only=True)
class Mirrored(Landscape):
    """Starts as a warped reflection of a rectangular site, which gives way to the landscape."""

    site: HeightTerrain

    def ground(
        self, x: np.ndarray, y: np.ndarray, spacing: float, fidelity: Fidelity = Fidelity.SURFACE
    ) -> np.ndarray:
        (x0, y0, x1, y1), (east, north) = self.site.bounds, self.site.cell_size
        low, high = np.array([[[x0], [y0]], [[x1 - 1], [y1 - 1]]])
        reach = min(0.6 * (high - low).min(), _REACH << self.site.regions.levels("heights")[-1])
        cells = np.array([x / east, y / north])
        beyond = cells - cells.clip(low, high)
        distance = np.sqrt((beyond * beyond).sum(axis=0))
        share = smoothstep(distance / reach).astype(np.float32)
        heights, near, far = np.zeros(len(x), np.float32), share < 1, share > 0
        heights[far] = share[far] * super().ground(x[far], y[far], spacing, fidelity)
        if near.any():
            cells, distance = cells[:, near], distance[near]
            u, v = cells * (3 / reach)
            warp = [self.noise.smooth(u, v, layer) for layer in (60, 61)]
            cells = cells + 0.3 * np.minimum(distance, reach / 4) * warp
            cells = high - abs((cells - low) % (2 * (high - low)) - (high - low))
            level = round(spacing / max(east, north)).bit_length() - 1
            cells /= 1 << level
            rect = Rect.around(cells.T).overlap(self.site.bounds.at_level(level))
            samples = self.site.window(rect, level)
            reflected = interpolated(samples, cells[0] - rect.x0, cells[1] - rect.y0)
            heights[near] += (1 - share[near]) * reflected
        return heights


def surroundings(site: HeightTerrain, settings: HorizonSettings, sea: float | None) -> Landscape:
    """`sea` is the level of the site's Sea layer."""
    low, high = site.height_range() or (0, 0)
    low = low if sea is None else min(sea, high)
    # Ground that lies well above the sea is inland, and so is dry ground well below it.
    preset = settings.preset or (
        "continents" if sea is not None or -10 <= low <= 1 else "mountains"
    )
    relief = settings.relief or max(
        (1.5 if sea is None else 1) * (high - low), settings.horizon / 400
    )
    scale = settings.scale or max(10 * relief, settings.horizon / 3)
    x0, y0, x1, y1 = site.bounds
    centre = (x0 + x1 - 1) / 2 * site.cell_size[0], (y0 + y1 - 1) / 2 * site.cell_size[1]
    fields = settings.seed, preset, scale, relief

    level = max(site.regions.levels("heights")[-1], (max(site.bounds.shape) >> 8).bit_length())
    rect = site.bounds.at_level(level)
    heights = site.window(rect, level)
    rim = ~np.isnan(heights) & dilated(np.pad(np.isnan(heights), 1, constant_values=True), 1)
    base = min(float(heights[rim].min(initial=0)), 0) if sea is None else sea
    if preset == "mountains" and rim.any():
        # On average as high as the site's rim, so that the site lies in no pit and on no mesa.
        x, y = points_in_metres(site, rect, level, rim)
        made = Landscape(*fields, 0, centre).ground(x, y, max(site.cell_size) * 2**level)
        base = math.fsum((heights[rim] - made).tolist()) / len(made)
    is_island = preset != "mountains" and (heights[rim] <= base).all()
    if is_island or min(site.bounds.shape) < 16 or site.count_voids(site.bounds):
        return Landscape(*fields, base, centre)
    return Mirrored(*fields, base, centre, site=site)
