"""An image as the shape of an edit."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import Circle
from ...tree.shapes import cover_by_depth
from ..storage.resampling import interpolated


class Stencil:
    """A square image, from 0 to 1 with row 0 to the south, that gives an edit its strength.

    It reaches `radius` cells to each side of (x, y), and is turned by `angle` degrees.
    """

    @checked
    def __init__(
        self, image: ArrayLike, x: float, y: float, radius: float, angle: float = 0
    ) -> None:
        self.image = np.asarray(image, np.float32)
        if self.image.ndim != 2 or not self.image.size or not np.isfinite(self.image).all():
            raise QuadTerraError("The stencil is no 2D array of values from 0 to 1")
        self.x, self.y, self.radius = x, y, radius
        self._cos, self._sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        self.bounds = Circle(x, y, radius * (abs(self._cos) + abs(self._sin))).bounds

    def depth(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        across, up = self._turned(x, y)
        return self.radius - np.maximum(abs(across), abs(up))

    def strength(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        across, up = ((n / (self.radius or 1) + 1) / 2 for n in self._turned(x, y))
        rows, columns = self.image.shape
        return interpolated(self.image, across * (columns - 1), up * (rows - 1)).clip(0, 1)

    def _turned(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = x - self.x, y - self.y
        return x * self._cos + y * self._sin, y * self._cos - x * self._sin

    cover = cover_by_depth
