"""A river's bed, which never climbs."""

import math
from dataclasses import KW_ONLY, dataclass

import numpy as np

from ..settings.base import setting
from ..terrain.stack.patches import Ground
from .corridors import Corridor, Section

FREEBOARD = 0.15
"""Of the depth: how far the banks stand above the water at least."""


@dataclass(frozen=True, eq=False)
class River(Corridor):
    """Carve a bed along a curve that only descends from its higher end"""

    icon = "FORCE_CURVE"

    width: float = setting(20.0, "Set the width", low=0.01, high=1e5, unit="m")
    _: KW_ONLY
    depth: float = setting(
        2.0, "Put the bed this far below the curve", low=0.01, high=1e4, unit="m"
    )
    bank_slope: float = setting(28.0, "Slope the banks at this angle", low=1, high=89, unit="deg")
    material: int = setting(
        0,
        "Paint the bed with this palette entry, or none for 0",
        low=0,
        high=65535,
        unit="material",
    )

    def stations(self, ground: Ground) -> np.ndarray:
        """From the source to the mouth. Their height is that of the water."""
        stations = super().stations(ground)
        if stations[-1, 2] > stations[0, 2]:
            stations = stations[::-1]
        stations[:, 2], stations[:, 3] = np.minimum.accumulate(stations[:, 2]), 0
        return stations

    def section(self, ground: Ground) -> Section:
        cell, slope = math.hypot(*ground.cell_size), math.tan(math.radians(self.bank_slope))
        # The cells along the middle have the full depth, and those at the edge hold the water.
        floor = max(self.width / 6, cell)
        half = max(self.width / 2, 1.01 * floor)
        return Section(
            painted=half,
            level=half + cell,
            reach=half + cell + self.bank_width,
            cut=slope,
            fill=slope,
            material=ground.material,
            tolerance=FREEBOARD * self.depth / 2,
            depth=self.depth,
            floor=floor,
            rim=FREEBOARD * self.depth,
        )
