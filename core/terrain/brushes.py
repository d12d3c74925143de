"""What each brush does to a terrain."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..tree import Circle, Rect
from .heights import edits
from .voxels import edits as voxel_edits

RISE = 0.16
"""Of the radius: how far a dab at full strength raises the ground."""


class Dab(NamedTuple):
    """In the terrain's cells, but heights in metres."""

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


class Brush(NamedTuple):
    label: str
    description: str
    kind: str
    apply: Callable[[Any, Dab], Rect]
    """Returns the cells that it may have changed."""
    needs_material: bool = False
    is_gradual: bool = True
    """Do strength and softness count?"""


def _raise(terrain: Any, dab: Dab) -> Rect:
    metres = RISE * dab.strength * dab.radius * min(terrain.cell_size) * (-1) ** dab.inverted
    return edits.raise_ground(terrain, dab.circle, metres, falloff=dab.fading["falloff"])


def _lower(terrain: Any, dab: Dab) -> Rect:
    return _raise(terrain, dab._replace(inverted=not dab.inverted))


def _flatten(terrain: Any, dab: Dab) -> Rect:
    return edits.flatten(terrain, dab.circle, dab.first_height, **dab.fading)


def _smooth(terrain: Any, dab: Dab) -> Rect:
    reach = min(math.ceil(dab.radius / 8), 256)
    return edits.smooth(terrain, dab.circle, reach=reach, **dab.fading)


def _paint(terrain: Any, dab: Dab) -> Rect:
    # From half strength on, the middle is covered.
    fading = dab.fading | {"strength": min(2 * dab.strength, 1)}
    return edits.paint_material(terrain, dab.circle, dab.material * (not dab.inverted), **fading)


def _detail(terrain: Any, dab: Dab) -> Rect:
    return edits.paint_detail(terrain, dab.circle, not dab.inverted, **dab.fading)


def _hole(terrain: Any, dab: Dab) -> Rect:
    if dab.inverted:
        return edits.add_ground(terrain, dab.circle, dab.first_height)
    return edits.cut_hole(terrain, dab.circle)


def _ball(terrain: Any, dab: Dab, side: int) -> voxel_edits.Sphere:
    """Around the middle of the voxel that was hit (side -1), or of the one in front of it (1)."""
    point = dab.x, dab.y, dab.z / terrain.voxel_size[2]
    x, y, z = (math.floor(p + side * n / 2) + 0.5 for p, n in zip(point, dab.normal, strict=True))
    return voxel_edits.Sphere(x, y, z, max(dab.radius, 0.5))


def _add(terrain: Any, dab: Dab) -> Rect:
    if dab.inverted:
        return _carve(terrain, dab._replace(inverted=False))
    voxel_edits.insert(terrain, ball := _ball(terrain, dab, 1), dab.material)
    return ball.ground.bounds


def _carve(terrain: Any, dab: Dab) -> Rect:
    if dab.inverted:
        return _add(terrain, dab._replace(inverted=False))
    voxel_edits.remove(terrain, ball := _ball(terrain, dab, -1))
    return ball.ground.bounds


def _paint_voxels(terrain: Any, dab: Dab) -> Rect:
    voxel_edits.paint(terrain, ball := _ball(terrain, dab, -1), dab.material)
    return ball.ground.bounds


BRUSHES = {
    "RAISE": Brush("Raise", "Raise the ground; with Ctrl, lower it", "heights", _raise),
    "LOWER": Brush("Lower", "Lower the ground; with Ctrl, raise it", "heights", _lower),
    "FLATTEN": Brush("Flatten", "Level the ground to where the stroke began", "heights", _flatten),
    "SMOOTH": Brush("Smooth", "Even out the ground", "heights", _smooth),
    "PAINT": Brush(
        "Paint", "Paint the palette's active material; with Ctrl, erase", "heights", _paint, True
    ),
    "DETAIL": Brush(
        "Detail", "Ask for more triangles here; with Ctrl, take that back", "heights", _detail
    ),
    "HOLE": Brush(
        "Cut Hole", "Cut a hole; with Ctrl, lay level ground", "heights", _hole, False, False
    ),
    "ADD": Brush("Add", "Add voxels; with Ctrl, carve", "voxels", _add, True, False),
    "CARVE": Brush("Carve", "Remove voxels; with Ctrl, add", "voxels", _carve, False, False),
    "PAINT_VOXELS": Brush(
        "Paint", "Give voxels the palette's active material", "voxels", _paint_voxels, True, False
    ),
}
