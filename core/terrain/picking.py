"""The surface under a pointer, and a brush's ring on it."""

from typing import NamedTuple

import numpy as np

from ..support.arguments import Vector
from ..tree import Rect
from .base import Terrain
from .heights import rays
from .heights.terrain import HeightTerrain
from .voxels.rays import cast_ray
from .voxels.terrain import VoxelTerrain

RING_POINTS = 64


class SurfacePoint(NamedTuple):
    position: tuple[float, float, float]
    """In the terrain's frame."""
    normal: tuple[int, int, int] = (0, 0, 1)


def pick(terrain: Terrain, origin: Vector, direction: Vector) -> SurfacePoint | None:
    if isinstance(terrain, VoxelTerrain):
        hit = cast_ray(terrain, origin, direction)
        return hit and SurfacePoint(hit.position, hit.normal)
    assert isinstance(terrain, HeightTerrain)
    position = rays.cast_ray(terrain, origin, direction)
    return position and SurfacePoint(position)


def ring(terrain: Terrain, centre: SurfacePoint, radius: float) -> np.ndarray:
    """(n, 3) in the terrain's frame: on the ground, or around the face of a voxel."""
    angles = np.linspace(0, 2 * np.pi, RING_POINTS + 1)
    circle = radius * np.c_[np.cos(angles), np.sin(angles), np.zeros(len(angles))]
    points = np.roll(circle, int(np.argmax(np.abs(centre.normal))) + 1, axis=1) + centre.position
    if isinstance(terrain, HeightTerrain):
        level = int(radius / min(terrain.cell_size) / 32).bit_length()
        x, y = (points[:, :2] / terrain.cell_size / 2**level).round().astype(np.int64).T
        rect = Rect(*map(int, (x.min(), y.min(), x.max() + 1, y.max() + 1)))
        ground = terrain.window(rect, level)[y - rect.y0, x - rect.x0]
        points[:, 2] = np.where(np.isnan(ground), centre.position[2], ground)
    return points
