"""One stroke of a brush: dabs along a path, shown as they are made and stored at the end."""

import math
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d

from ...core.layers import Erosion, Field, Sculpt
from ...core.layers.managing import unused_name
from ...core.support.errors import QuadTerraError
from ...core.support.steps import finish
from ...core.terrain.base import Terrain
from ...core.terrain.brushes import BRUSHES, StrokeSample, Tool
from ...core.terrain.picking import SurfacePoint, pick
from ...core.tree import Rect
from ..data import images, sessions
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


def surface_for(obj: Any, brush: Tool) -> Terrain:
    """What the pointer meets. For a brush that mends holes, those of Sculpt layers are closed."""
    terrain, notes = sessions.terrain_of(obj), sessions.session_of(obj).notes
    if not brush.reaches_holes:
        return terrain
    if notes.get("closed", [None])[0] != obj.quadterra.content:
        closed = terrain.copy()
        closed.layers = [
            layer.replace(cover=Field()) if isinstance(layer, Sculpt) and layer.cover else layer
            for layer in terrain.layers
        ]
        notes["closed"] = obj.quadterra.content, closed
    return notes["closed"][1]


def _sculpt_index(terrain: Terrain, active: int) -> int:
    """The active layer if it takes strokes, else the highest that does, else a new one."""
    layers = terrain.layers
    able = [n for n, layer in enumerate(layers) if isinstance(layer, Sculpt) and layer.visible]
    if active in able:
        return active
    # Beneath an erosion, a lake's basin would be silted up in the export.
    if able and not any(isinstance(layer, Erosion) for layer in layers[able[-1] :]):
        return able[-1]
    # Beneath the roads, which then stay level.
    land = [n for n, layer in enumerate(layers) if layer.shapes_ground and layer.follows != "curve"]
    index = max(land, default=-1) + 1
    layers.insert(index, Sculpt(name=unused_name("Sculpt", layers)))
    return index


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
        if self.brush.target == "mask" and not state.layers:
            raise QuadTerraError(f"{obj.name} has no layers", advice="add one to mask")
        self.before = surface_for(obj, self.brush).copy()
        """The pointer follows this surface, so that a stroke does not climb its own work."""
        self.radius = local_radius(obj, settings.radius)
        self.cell = math.sqrt(math.prod(self.before.cell_size))
        if "thickness" in self.brush.settings:  # A box has no radius.
            self.radius = self.cell
        if self.radius / self.cell > self.brush.max_radius:
            raise QuadTerraError(
                f"The brush's radius is {self.radius / self.cell:,.0f} cells",
                f"at most {self.brush.max_radius:,}",
            )
        self.alpha = None
        if settings.alpha and self.brush.takes_alpha:
            self.alpha = np.nan_to_num(finish(images.shades_of(settings.alpha))[::-1])
        self.preview = StrokePreview(obj) if state.tiles and is_shown else None
        self.layer = state.layer.position if state.layers else -1
        self.push(self._activate_layer)
        self.terrain = self.enter_context(sessions.editing(obj))
        if self.brush.target == "sculpt":
            self.layer = _sculpt_index(self.terrain, self.layer)
        self._layers = list(self.terrain.layers)
        if self.preview:
            self.callback(self.preview.finish)
        self.first: SurfacePoint | None = None
        self.last: SurfacePoint | None = None
        self._line: list[Rect] = []

    def move_to(self, spot: SurfacePoint, pressure: float = 1.0, most: int = 1 << 16) -> None:
        """Dab from the last spot to this one, at most so many times."""
        points = [spot.position]
        if self.brush.is_line:
            self.terrain.layers[:] = self._layers
            if self.brush.target == "base":
                self.terrain.rebase(self.before.copy())
        elif self.last:
            gap = max(self._radius(pressure) * SPACING, self.cell * 0.7)
            count = min(int(math.dist(spot.position, self.last.position) / gap), most)
            points = np.linspace(self.last.position, spot.position, count + 1)[1:].tolist()
        self._dab(points, spot, pressure)

    def hold(self, pressure: float = 1.0) -> None:
        """Dab again where the stroke is, as an airbrush does."""
        if self.last and not self.brush.is_line:
            self._dab([self.last.position], self.last, pressure)

    def abandon(self) -> None:
        self.__exit__(GeneratorExit, GeneratorExit(), None)

    def _radius(self, pressure: float) -> float:
        return self.radius * (pressure if self.settings.pressure_radius else 1)

    def _dab(self, points: Any, spot: SurfacePoint, pressure: float) -> None:
        settings, radius = self.settings, self._radius(pressure) / self.cell
        self.first = self.first or spot
        (east, north), first = self.terrain.cell_size, self.first.position
        edited = None
        for x, y, z in points:
            dab = StrokeSample(
                x / east,
                y / north,
                z,
                spot.normal,
                radius,
                settings.strength * (pressure if settings.pressure_strength else 1),
                settings.softness,
                self.material,
                (first[0] / east, first[1] / north, first[2]),
                self.inverted,
                self.layer,
                settings.height if settings.use_height else None,
                settings.step,
                self.alpha,
                math.degrees(settings.alpha_angle),
                self.first.normal,
                settings.thickness,
            )
            self.last = spot
            if not (cells := self.brush.apply(self.terrain, dab)).is_empty:
                edited = cells.union(edited or cells)
        rects = [edited] if edited else []
        if self.brush.is_line:  # Where it lay before has changed too.
            rects, self._line = rects + self._line, rects
        if self.preview and rects:
            self.preview.redraw(rects, int(np.log2(max(radius / SAMPLES_IN_RADIUS, 1))))

    def _activate_layer(self, failure: object, *_: object) -> None:
        if not failure and self.brush.target == "sculpt":
            self.obj.quadterra.active_layer = self.layer
