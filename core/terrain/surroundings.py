"""A landscape that suits a site."""

from dataclasses import dataclass

import numpy as np

from ..settings.generating import HorizonSettings
from ..tree import Rect
from .fidelity import Fidelity
from .heights import HeightTerrain
from .landscape import Landscape
from .noise import smoothstep
from .resampling import interpolated


@dataclass(frozen=True, kw_only=True)
class Mirrored(Landscape):
    """Starts as a warped reflection of a rectangular site, which gives way to the landscape."""

    site: HeightTerrain

    def ground(
        self, x: np.ndarray, y: np.ndarray, spacing: float, fidelity: Fidelity = Fidelity.SURFACE
    ) -> np.ndarray:
        (x0, y0, x1, y1), (east, north) = self.site.bounds, self.site.cell_size
        low, high = np.array([[[x0], [y0]], [[x1 - 1], [y1 - 1]]])
        reach = 0.6 * (high - low).min()
        cells = np.array([x / east, y / north])
        beyond = cells - cells.clip(low, high)
        distance = np.sqrt((beyond * beyond).sum(axis=0))
        share = smoothstep(distance / reach).astype(np.float32)
        heights, near, far = np.zeros(len(x), np.float32), share < 1, share > 0
        heights[far] = share[far] * super().ground(x[far], y[far], spacing, fidelity)
        if near.any():
            cells, distance = cells[:, near], distance[near]
            warp = [self.noise.smooth(*cells * (3 / reach), layer) for layer in (60, 61)]
            cells = cells + 0.3 * np.minimum(distance, reach / 4) * warp
            cells = high - abs((cells - low) % (2 * (high - low)) - (high - low))
            level = round(spacing / max(east, north)).bit_length() - 1
            cells /= 1 << level
            rect = Rect.around(cells.T).overlap(self.site.bounds.at_level(level))
            samples = self.site.window(rect, level)
            reflected = interpolated(samples, cells[0] - rect.x0, cells[1] - rect.y0)
            heights[near] += (1 - share[near]) * reflected
        return heights


def surroundings(site: HeightTerrain, settings: HorizonSettings) -> Landscape:
    low, high = site.height_range() or (0, 0)
    # Ground that lies well above the sea is inland, and so is dry ground well below it.
    preset = settings.preset or ("continents" if -10 <= low <= 1 else "mountains")
    relief = settings.relief or max(1.5 * (high - low), settings.horizon / 400)
    scale = settings.scale or max(10 * relief, settings.horizon / 3)
    x0, y0, x1, y1 = site.bounds
    centre = (x0 + x1 - 1) / 2 * site.cell_size[0], (y0 + y1 - 1) / 2 * site.cell_size[1]
    base = low - relief / 8 if preset == "mountains" else min(low, 0)
    fields = settings.seed, preset, scale, relief, base, centre
    if min(site.bounds.shape) < 16 or site.count_voids(site.bounds):
        return Landscape(*fields)
    level = site.regions.levels("heights")[-1]
    x0, y0, x1, y1 = site.bounds.at_level(level)
    sides = (x0, y0, x1, y0 + 1), (x0, y1 - 1, x1, y1), (x0, y0, x0 + 1, y1), (x1 - 1, y0, x1, y1)
    is_island = all(site.window(Rect(*side), level).max() <= base for side in sides)
    return Landscape(*fields) if is_island else Mirrored(*fields, site=site)
