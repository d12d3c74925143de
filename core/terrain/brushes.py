"""What each brush does to a terrain."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..tree import Circle, Rect, Shape
from .base import Terrain
from .heights import edits
from .heights.stencil import Stencil
from .heights.terrain import HeightTerrain
from .picking import SurfacePoint
from .voxels.edits import Cells, Sphere, box, insert, paint, remove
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
    first: tuple[float, float, float]
    """Where the stroke began."""
    inverted: bool
    layer: int | None = None
    """The one that takes the stroke."""
    height: float | None = None
    """To level to, if not that where the stroke began."""
    step: float = 10.0
    """Between terraces."""
    alpha: np.ndarray | None = None
    alpha_angle: float = 0.0
    first_normal: tuple[float, float, float] = (0, 0, 0)
    thickness: int = 1
    """Of a box, in voxels."""

    @property
    def circle(self) -> Circle:
        return Circle(self.x, self.y, max(self.radius, 0.75))

    @property
    def shape(self) -> Shape:
        if self.alpha is None:
            return self.circle
        return Stencil(self.alpha, *self.circle, self.alpha_angle)

    @property
    def falloff(self) -> float:
        """An image fades by itself, and only needs its edges hidden."""
        return self.radius * self.softness * (1 if self.alpha is None else 0.2)

    @property
    def fading(self) -> dict[str, Any]:
        return {"falloff": self.falloff, "strength": self.strength}

    @property
    def level(self) -> float:
        return self.first[2] if self.height is None else self.height


class Tool(NamedTuple):
    label: str
    description: str
    kind: str
    apply: Callable[[Any, StrokeSample], Rect]
    """Returns the cells that it may have changed."""
    needs_material: bool = False
    is_gradual: bool = True
    """Do strength and softness count?"""
    target: str = "base"
    """What it changes: the "base", a "sculpt" layer, or the active layer's "mask"."""
    settings: tuple[str, ...] = ()
    """Further ones that it heeds: "height", "step" and "thickness"."""
    reaches_holes: bool = False
    is_line: bool = False
    """Does it make one dab, from where the stroke began to where it is?"""

    @property
    def takes_alpha(self) -> bool:
        return self.is_gradual and not self.is_line

    @property
    def max_radius(self) -> int:
        """In cells."""
        return 256 if self.kind == VoxelTerrain.kind else 2048


def _rise(terrain: HeightTerrain, dab: StrokeSample) -> float:
    return RISE * dab.strength * dab.radius * min(terrain.cell_size) * (-1) ** dab.inverted


def _raise(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    metres = _rise(terrain, dab)
    return edits.raise_ground(terrain, dab.shape, metres, falloff=dab.falloff, layer=dab.layer)


def _lower(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return _raise(terrain, dab._replace(inverted=not dab.inverted))


def _noise(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    metres, size = _rise(terrain, dab) / 4, max(dab.radius / 3, 2)
    return edits.roughen(
        terrain, dab.shape, metres, size=size, falloff=dab.falloff, layer=dab.layer
    )


def _flatten(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.flatten(terrain, dab.shape, dab.level, **dab.fading, layer=dab.layer)


def _smooth(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    reach = min(math.ceil(dab.radius / 8), 256)
    return edits.smooth(terrain, dab.shape, reach=reach, **dab.fading, layer=dab.layer)


def _terrace(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.terrace(terrain, dab.shape, dab.step, **dab.fading, layer=dab.layer)


def _ramp(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    ends = [dab.first, dab[:3]]
    return edits.flatten_path(terrain, ends, dab.circle.radius, **_firm(dab), layer=dab.layer)


def _erase(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.erase(terrain, dab.shape, **_firm(dab), layer=dab.layer or 0)


def _mask(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    layer = terrain.layers[index := dab.layer or 0]
    name = layer.paintable[0]
    value = float(dab.inverted == bool(getattr(layer, name).default))
    return edits.paint_mask(terrain, dab.shape, value, layer=index, field=name, **_firm(dab))


def _firm(dab: StrokeSample) -> dict[str, Any]:
    """From half strength on, one dab does all in its middle."""
    return dab.fading | {"strength": min(2 * dab.strength, 1)}


def _paint(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    material = dab.material * (not dab.inverted)
    return edits.paint_material(terrain, dab.shape, material, **_firm(dab), layer=dab.layer)


def _detail(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    return edits.paint_detail(terrain, dab.shape, not dab.inverted, **dab.fading)


def _hole(terrain: HeightTerrain, dab: StrokeSample) -> Rect:
    if dab.inverted:
        return edits.add_ground(terrain, dab.circle, dab.first[2], layer=dab.layer)
    return edits.cut_hole(terrain, dab.circle, layer=dab.layer)


def material_at(terrain: Terrain, spot: SurfacePoint) -> int:
    """That of the voxel that was hit, or the strongest at the nearest sample; 0 for none."""
    x, y = np.divide(spot.position[:2], terrain.cell_size).tolist()
    if isinstance(terrain, VoxelTerrain):
        x, y, z = _voxel(terrain, (x, y, spot.position[2]), spot.normal, -1)
        return int(terrain.cells((x, y, z), (x + 1, y + 1, z + 1)).item())
    weights = terrain.material_weights(Rect(round(x), round(y), round(x) + 1, round(y) + 1))
    return max(weights, key=lambda index: weights[index].item(), default=0)


def _voxel(
    terrain: VoxelTerrain, point: Sequence[float], normal: Sequence[float], side: int
) -> list[int]:
    """The one that was hit (side -1), or the one in front of it (1)."""
    cells = point[0], point[1], point[2] / terrain.voxel_size[2]
    return [math.floor(p + side * n / 2) for p, n in zip(cells, normal, strict=True)]


def _ball(terrain: VoxelTerrain, dab: StrokeSample, side: int) -> Sphere:
    x, y, z = (n + 0.5 for n in _voxel(terrain, dab[:3], dab.normal, side))
    return Sphere(x, y, z, max(dab.radius, 0.5))


def _box(terrain: VoxelTerrain, dab: StrokeSample) -> Rect:
    """Between the stroke's ends. It grows out of the face where it began, or into it to carve."""
    side = -1 if dab.inverted else 1
    start = _voxel(terrain, dab.first, dab.first_normal, side)
    outward = np.rint(dab.first_normal if any(dab.first_normal) else (0, 0, 1)).astype(np.int64)
    far = start + side * (dab.thickness - 1) * outward
    corners = np.array([start, far, _voxel(terrain, dab[:3], dab.normal, side)], np.int64)
    solid = box(corners.min(axis=0).tolist(), (corners.max(axis=0) + 1).tolist())
    if dab.inverted:
        remove(terrain, solid)
    else:
        insert(terrain, solid, dab.material)
    return solid.ground.bounds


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


_sculpting = partial(Tool, kind="heights", target="sculpt")

BRUSHES = {
    "RAISE": _sculpting("Raise", "Raise the ground; with Ctrl, lower it", apply=_raise),
    "LOWER": _sculpting("Lower", "Lower the ground; with Ctrl, raise it", apply=_lower),
    "FLATTEN": _sculpting(
        "Flatten",
        "Level the ground to where the stroke began, or to a height",
        apply=_flatten,
        settings=("height",),
    ),
    "SMOOTH": _sculpting("Smooth", "Even out the ground", apply=_smooth),
    "PAINT": _sculpting(
        "Paint",
        "Paint the active material; with Ctrl, leave the ground to the rules",
        apply=_paint,
        needs_material=True,
    ),
    "DETAIL": Tool(
        "Detail", "Ask for more triangles here; with Ctrl, take that back", "heights", _detail
    ),
    "HOLE": _sculpting(
        "Cut Hole",
        "Cut a hole; with Ctrl, lay level ground",
        apply=_hole,
        is_gradual=False,
        reaches_holes=True,
    ),
    "NOISE": _sculpting("Noise", "Roughen the ground; with Ctrl, the other way", apply=_noise),
    "TERRACE": _sculpting("Terrace", "Turn slopes into steps", apply=_terrace, settings=("step",)),
    "RAMP": _sculpting(
        "Ramp", "Drag an even slope from one place to another", apply=_ramp, is_line=True
    ),
    "ERASE": _sculpting(
        "Erase",
        "Take back a Sculpt layer's strokes, paint and holes",
        apply=_erase,
        reaches_holes=True,
    ),
    "MASK": Tool(
        "Mask", "Hide the active layer here; with Ctrl, show it", "heights", _mask, target="mask"
    ),
    "ADD": Tool("Add", "Add voxels; with Ctrl, carve", "voxels", _add, True, False),
    "BOX": Tool(
        "Box",
        "Drag a box of voxels from corner to corner; with Ctrl, carve one",
        "voxels",
        _box,
        needs_material=True,
        is_gradual=False,
        settings=("thickness",),
        is_line=True,
    ),
    "CARVE": Tool("Carve", "Remove voxels; with Ctrl, add", "voxels", _carve, False, False),
    "PAINT_VOXELS": Tool(
        "Paint", "Give voxels the active material", "voxels", _paint_voxels, True, False
    ),
    "SMOOTH_VOXELS": Tool(
        "Smooth", "Wear off edges and fill in dents", "voxels", _smooth_voxels, False, False
    ),
}
SMOOTHING = {"heights": "SMOOTH", "voxels": "SMOOTH_VOXELS"}
"""The brush that any other turns into with Shift."""
