"""Level water over all the ground that is lower."""

from dataclasses import dataclass

import numpy as np

from ..settings.base import setting
from ..terrain.base import Terrain
from ..terrain.heights.edits import MAX_HEIGHT
from ..terrain.stack.water import WaterBody, WaterLayer
from ..tree import Rect


@dataclass(frozen=True, eq=False)
class Sea(WaterLayer):
    """Cover all the ground below a level with water"""

    icon = "MOD_OCEAN"
    shapes_ground = False

    level: float = setting(
        0.0, "Put the surface at this height", low=-MAX_HEIGHT, high=MAX_HEIGHT, unit="m"
    )

    def body(self, terrain: Terrain, index: int) -> WaterBody:
        return _Plane(self.level)


@dataclass
class _Plane(WaterBody):
    level: float

    def surface(self, columns: np.ndarray, rows: np.ndarray, spread: float) -> np.ndarray:
        return np.broadcast_to(np.float32(self.level), (len(rows), len(columns)))

    def token(self, rect: Rect) -> float:
        return self.level
