"""What each brush does to a terrain."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..tree import Circle, Rect
from .heights import edits
from .heights.terrain import HeightTerrain
from .voxels.edits import Cells, Sphere, insert, paint, remove
from .voxels.terrain import VoxelTerrain

RISE = 0.16
"""Of the radius: how far a dab at full strength raises the ground."""


class StrokeSample(NamedTuple):
    """Where and how one dab is made: in the terrain's cells, but with heights in metres."""

    x: float
    y: float
    z: float
    normal: tuple[float, float, float]
    radius: float
    strength: float
    softness: float
    material: int
    first_height: float
    """Where the stroke began."""
    inverted: bool

    @property
    def circle(self) -> Circle:
        return Circle(self.x, self.y, max(self.radius, 0.75))

    @property
    def fading(self) -> dict[str, Any]:
        return {"falloff": self.radius * self.softness, "strength": self.strength}


class Tool(NamedTuple):
    label: str
    description: str
    kind: str
    apply: Callable[[Any, StrokeSample], Rect]
    """Returns the cells that it may have changed."""
    needs_material: bool = False
    is_gradual: bool = True
    """Do strength and softness count?"""

    @property
    def max_radius(self) -> int:
        """In cells."""
        return 256 if self.kind == VoxelTerrain.kind else 2048


def _raise(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    metres = RISE * dab.strength * dab.radius * min(terrain.cell_size) * (-1) ** dab.inverted
    return edits.raise_ground(terrain, dab.circle, metres, falloff=dab.fading["falloff"])


def _lower(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return _raise(terrain, dab._replace(inverted=not dab.inverted))


def _flatten(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.flatten(terrain, dab.circle, dab.first_height, **dab.fading)


def _smooth(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    reach = min(math.ceil(dab.radius / 8), 256)
    return edits.smooth(terrain, dab.circle, reach=reach, **dab.fading)


def _paint(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    # From half strength on, the middle is covered.
    fading = dab.fading | {"strength": min(2 * dab.strength, 1)}
    return edits.paint_material(terrain, dab.circle, dab.material * (not dab.inverted), **fading)


def _detail(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.paint_detail(terrain, dab.circle, not dab.inverted, **dab.fading)


def _hole(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    if dab.inverted:
        return edits.add_ground(terrain, dab.circle, dab.first_height)
    return edits.cut_hole(terrain, dab.circle)


def _ball(terrain: VoxelTerrain, dab: StrokeSample, side: int) -> Sphere:
    """Around the middle of the voxel that was hit (side -1), or of the one in front of it (1)."""
    point = dab.x, dab.y, dab.z / terrain.voxel_size[2]
    x, y, z = (math.floor(p + side * n / 2) + 0.5 for p, n in zip(point, dab.normal, strict=True))
    return Sphere(x, y, z, max(dab.radius, 0.5))


def _add(terrain: VoxelTerrain, dab: StrokeSample) -> Rect:
    if dab.inverted:
        return _carve(terrain, dab._replace(inverted=False))
    insert(terrain, ball := _ball(terrain, dab, 1), dab.material)
    return ball.ground.bounds


def _carve(terrain: VoxelTerrain, dab: StrokeSample) -> Rect:
    if dab.inverted:
        return _add(terrain, dab._replace(inverted=False))
    remove(terrain, ball := _ball(terrain, dab, -1))
    return ball.ground.bounds


def _paint_voxels(terrain: VoxelTerrain, dab: StrokeSample) -> Rect:
    paint(terrain, ball := _ball(terrain, dab, -1), dab.material)
    return ball.ground.bounds


def _smooth_voxels(terrain: VoxelTerrain, dab: StrokeSample) -> Rect:
    """Each cell of the ball follows the majority of the 27 around it."""
    ball = _ball(terrain, dab, -1)
    reach = int(ball.radius) + 1
    x0, y0, z0 = (math.floor(n) - reach for n in ball[:3])
    cells = terrain.cells(
        (x0, y0, z0), (x0 + 2 * reach + 1, y0 + 2 * reach + 1, z0 + 2 * reach + 1)
    )
    counts, materials = (cells > 0).astype(np.uint8), cells
    for _axis in range(3):
        counts = np.moveaxis(counts[:-2] + counts[1:-1] + counts[2:], 0, 2)
        before, own, after = materials[:-2], materials[1:-1], materials[2:]
        materials = np.moveaxis(np.where(own, own, np.where(before, before, after)), 0, 2)
    z, y, x = np.nonzero((counts > 13) != (cells[1:-1, 1:-1, 1:-1] > 0))
    inside = np.linalg.norm(np.c_[x, y, z] + 1 - reach, axis=1) <= ball.radius
    new = np.where(counts[z, y, x] > 13, materials[z, y, x], 0)
    for material in np.unique(new[inside]).tolist():
        at = inside & (new == material)
        insert(terrain, Cells(x[at] + x0 + 1, y[at] + y0 + 1, z[at] + z0 + 1), material)
    return ball.ground.bounds


BRUSHES = {
    "RAISE": Tool("Raise", "Raise the ground; with Ctrl, lower it", "heights", _raise),
    "LOWER": Tool("Lower", "Lower the ground; with Ctrl, raise it", "heights", _lower),
    "FLATTEN": Tool("Flatten", "Level the ground to where the stroke began", "heights", _flatten),
    "SMOOTH": Tool("Smooth", "Even out the ground", "heights", _smooth),
    "PAINT": Tool(
        "Paint", "Paint the palette's active material; with Ctrl, erase", "heights", _paint, True
    ),
    "DETAIL": Tool(
        "Detail", "Ask for more triangles here; with Ctrl, take that back", "heights", _detail
    ),
    "HOLE": Tool(
        "Cut Hole", "Cut a hole; with Ctrl, lay level ground", "heights", _hole, False, False
    ),
    "ADD": Tool("Add", "Add voxels; with Ctrl, carve", "voxels", _add, True, False),
    "CARVE": Tool("Carve", "Remove voxels; with Ctrl, add", "voxels", _carve, False, False),
    "PAINT_VOXELS": Tool(
        "Paint", "Give voxels the palette's active material", "voxels", _paint_voxels, True, False
    ),
    "SMOOTH_VOXELS": Tool(
        "Smooth", "Wear off edges and fill in dents", "voxels", _smooth_voxels, False, False
    ),
}
SMOOTHING = {"heights": "SMOOTH", "voxels": "SMOOTH_VOXELS"}
"""The brush that any other turns into with Shift."""
