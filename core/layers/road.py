"""A road: a level bed with shoulders, cut into the ground and filled up from it."""

import math
from dataclasses import dataclass

from ..materials.natural import natural_material
from ..settings.base import setting
from ..terrain.stack.patches import Ground
from .corridors import Corridor, Section


@dataclass(frozen=True, eq=False, kw_only=True)
class Road(Corridor):
    """Level a road along a curve, with banks where it cuts or fills"""

    icon = "DRIVER_DISTANCE"
    default_material = natural_material("road")

    shoulder: float = setting(
        1.5, "Keep this much level ground on each side", low=0, high=1e4, unit="m"
    )
    cut_slope: float = setting(40.0, "Cut into hills at this angle", low=1, high=89, unit="deg")
    fill_slope: float = setting(30.0, "Fill up dips at this angle", low=1, high=89, unit="deg")
    material: int | None = setting(
        None, "Paint it with this palette entry, or none for 0", low=0, high=65535, unit="material"
    )
    tolerance: float = setting(
        0.05, "Keep the finest mesh this close to the road", low=0.001, high=60, unit="m"
    )

    def section(self, ground: Ground) -> Section:
        # Every cell that the road touches has to be level, or the banks would reach into it.
        level = self.width / 2 + max(self.shoulder, math.hypot(*ground.cell_size))
        cut, fill = (math.tan(math.radians(angle)) for angle in (self.cut_slope, self.fill_slope))
        reach = level + self.bank_width
        return Section(self.width / 2, level, reach, cut, fill, ground.material, self.tolerance)
