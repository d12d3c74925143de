"""One stroke of a brush: dabs along a path, shown as they are made and stored at the end."""

import math
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from ...core.support.errors import QuadTerraError
from ...core.terrain.brushes import BRUSHES, StrokeSample
from ...core.terrain.heights import rays
from ...core.terrain.voxels import rays as voxel_rays
from ..data import sessions
from ..preview.stand_ins import Sketchpad

SPACING = 0.3
"""Between dabs, in radii."""
MAX_RADIUS = {"heights": 2048, "voxels": 256}
"""In cells."""
SAMPLES_IN_RADIUS = 8
"""A flat area that has no finer tiles is sketched at least this finely."""


class Spot(NamedTuple):
    """On the surface, in the terrain's frame."""

    point: Any
    normal: tuple[int, int, int] = (0, 0, 1)


def spot_under(context: Any, obj: Any, terrain: Any, pointer: Any) -> Spot | None:
    """`pointer` is in the pixels of the context's region."""
    view, inverse = (context.region, context.region_data, pointer), obj.matrix_world.inverted_safe()
    origin, direction = region_2d_to_origin_3d(*view), region_2d_to_vector_3d(*view)
    ray = (inverse @ origin)[:], (inverse.to_3x3() @ direction)[:]
    if terrain.kind == "voxels":
        hit = voxel_rays.cast_ray(terrain, *ray)
        return hit and Spot(Vector(hit.position), hit.normal)
    point = rays.cast_ray(terrain, *ray)
    return Spot(Vector(point)) if point else None


def local_radius(obj: Any, radius: float) -> float:
    x, y, _ = obj.matrix_world.to_scale()
    return radius / (math.sqrt(abs(x * y)) or 1)


class Stroke(ExitStack):
    """Leaving it stores the terrain, unless by an exception."""

    def __init__(
        self, obj: Any, brush: str, settings: Any, inverted: bool, is_shown: bool = True
    ) -> None:
        super().__init__()
        self.obj, self.brush, self.inverted = obj, BRUSHES[brush], inverted
        self.settings = settings
        state = obj.quadterra
        if self.brush.kind != state.kind:
            found = f"{obj.name} is made of {state.kind}"
            raise QuadTerraError(found, f"{self.brush.kind} for the brush {self.brush.label}")
        self.material = state.paint
        if self.brush.needs_material and not self.material:
            raise QuadTerraError("The palette is empty", advice="add a material to paint with")
        self.before = sessions.terrain_of(obj).copy()
        """The pointer follows this surface, so that a stroke does not climb its own work."""
        self.radius = local_radius(obj, settings.radius)
        self.cell = math.sqrt(math.prod(self.before.cell_size))
        if self.radius / self.cell > MAX_RADIUS[state.kind]:
            raise QuadTerraError(
                f"The brush's radius is {self.radius / self.cell:,.0f} cells",
                f"at most {MAX_RADIUS[state.kind]:,}",
            )
        self.pad = Sketchpad(obj) if state.tiles and is_shown else None
        self.terrain = self.enter_context(sessions.editing(obj))
        if self.pad:
            self.callback(self.pad.finish)
        self.first: Spot | None = None
        self.last: Spot | None = None

    def move_to(self, spot: Spot, pressure: float = 1.0, most: int = 1 << 16) -> None:
        """Dab from the last spot to this one, at most so many times."""
        settings, points = self.settings, [spot.point]
        radius = self.radius * (pressure if settings.pressure_radius else 1)
        if self.last:
            gap = max(radius * SPACING, self.cell * 0.7)
            count = min(int((spot.point - self.last.point).length / gap), most)
            points = [self.last.point.lerp(spot.point, n / count) for n in range(1, count + 1)]
        self.first = self.first or spot
        edited = None
        for x, y, z in points:
            dab = StrokeSample(
                x / self.terrain.cell_size[0],
                y / self.terrain.cell_size[1],
                z,
                spot.normal,
                radius / self.cell,
                settings.strength * (pressure if settings.pressure_strength else 1),
                settings.softness,
                self.material,
                self.first.point.z,
                self.inverted,
            )
            self.last = spot
            if not (cells := self.brush.apply(self.terrain, dab)).is_empty:
                edited = cells.union(edited or cells)
        if self.pad and edited:
            level = np.log2(max(radius / self.cell / SAMPLES_IN_RADIUS, 1))
            self.pad.redraw(edited, int(level))

    def abandon(self) -> None:
        self.__exit__(GeneratorExit, GeneratorExit(), None)
