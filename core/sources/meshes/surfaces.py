"""An object's triangles as Blender holds them: each mesh once, with the places of its instances."""

from typing import NamedTuple

import numpy as np

from ...materials.palette import Palette
from ...support.errors import QuadTerraError
from ...support.matrices import moved

MAX_TRIANGLES = 1 << 25


class Piece(NamedTuple):
    positions: np.ndarray
    triangles: np.ndarray
    materials: np.ndarray
    """A palette index for each triangle."""
    matrices: np.ndarray
    """(instances, 4, 4)"""


class Surface(NamedTuple):
    name: str
    pieces: list[Piece]
    palette: Palette

    def triangles(self) -> tuple[np.ndarray, np.ndarray]:
        """Those of all instances: their corners, (n, 3, 3) float64, and their materials, (n,)."""
        count = sum(len(piece.triangles) * len(piece.matrices) for piece in self.pieces)
        if not count:
            raise QuadTerraError(f"{self.name} has no faces, or is hidden")
        if count > MAX_TRIANGLES:
            raise QuadTerraError(
                f"{self.name} has {count:,} triangles", f"at most {MAX_TRIANGLES:,}"
            )
        corners = np.concatenate([_corners(piece) for piece in self.pieces])
        if not np.isfinite(corners).all():
            raise QuadTerraError(f"{self.name} has vertices at no finite place")
        return corners, np.concatenate([np.tile(p.materials, len(p.matrices)) for p in self.pieces])


def _corners(piece: Piece) -> np.ndarray:
    corners = moved(piece.positions, piece.matrices).take(piece.triangles, axis=1)
    # A mirrored instance is not inside out.
    mirrored = np.linalg.det(piece.matrices) < 0
    corners[mirrored] = corners[mirrored, :, ::-1]
    return corners.reshape(-1, 3, 3)
