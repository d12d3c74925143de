"""One stroke of a brush: dabs along a path, shown as they are made and stored at the end."""

import math
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

from ...core.support.errors import QuadTerraError
from ...core.terrain.base import Terrain
from ...core.terrain.brushes import BRUSHES, StrokeSample
from ...core.terrain.picking import SurfacePoint, pick
from ..data import sessions
from ..preview.stand_ins import StrokePreview

SPACING = 0.3
"""Between dabs, in radii."""
SAMPLES_IN_RADIUS = 8
"""A flat area that has no finer tiles gets stand-ins at least this fine."""


def point_under(context: Any, obj: Any, terrain: Terrain, pointer: Any) -> SurfacePoint | None:
    """`pointer` is in the pixels of the context's region."""
    view, inverse = (context.region, context.region_data, pointer), obj.matrix_world.inverted_safe()
    origin, direction = region_2d_to_origin_3d(*view), region_2d_to_vector_3d(*view)
    return pick(terrain, (inverse @ origin)[:], (inverse.to_3x3() @ direction)[:])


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
        self.settings, state = settings, obj.quadterra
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
        if self.radius / self.cell > self.brush.max_radius:
            raise QuadTerraError(
                f"The brush's radius is {self.radius / self.cell:,.0f} cells",
                f"at most {self.brush.max_radius:,}",
            )
        self.preview = StrokePreview(obj) if state.tiles and is_shown else None
        self.terrain = self.enter_context(sessions.editing(obj))
        if self.preview:
            self.callback(self.preview.finish)
        self.first: SurfacePoint | None = None
        self.last: SurfacePoint | None = None

    def move_to(self, spot: SurfacePoint, pressure: float = 1.0, most: int = 1 << 16) -> None:
        """Dab from the last spot to this one, at most so many times."""
        settings, points = self.settings, [spot.position]
        radius = self.radius * (pressure if settings.pressure_radius else 1)
        if self.last:
            gap = max(radius * SPACING, self.cell * 0.7)
            count = min(int(math.dist(spot.position, self.last.position) / gap), most)
            points = np.linspace(self.last.position, spot.position, count + 1)[1:].tolist()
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
                self.first.position[2],
                self.inverted,
            )
            self.last = spot
            if not (cells := self.brush.apply(self.terrain, dab)).is_empty:
                edited = cells.union(edited or cells)
        if self.preview and edited:
            level = np.log2(max(radius / self.cell / SAMPLES_IN_RADIUS, 1))
            self.preview.redraw(edited, int(level))

    def abandon(self) -> None:
        self.__exit__(GeneratorExit, GeneratorExit(), None)
