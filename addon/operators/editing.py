"""Changing a terrain's shape: with brushes, meshes, curves and a horizon."""

from typing import Any

import bpy
from bpy import props
from mathutils import Vector

from ...core.settings.generating import HorizonSettings
from ...core.sources.meshes import stamping
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.terrain.brushes import BRUSHES
from ...core.terrain.picking import SurfacePoint
from ..data import creating, curves, geometry, options, sessions
from ..data.options import distance
from ..jobs import tasks, work
from ..preview import following, views
from ..ui.tools import tool_id
from . import strokes
from .base import TERRAINS, Dialog, LongOperator, Operator, Outcome

_BRUSHES = [(name, brush.label, brush.description) for name, brush in BRUSHES.items()]
AIRBRUSH_SECONDS = 0.06
DABS_PER_EVENT = 6
"""A quick sweep spaces its dabs wider, and does not leave the pointer behind."""


class BrushStroke(Operator):
    """Drag over the terrain to change it. Esc takes the stroke back"""

    bl_idname, bl_label = "quadterra.stroke", "Terrain Stroke"
    bl_options = {"UNDO", "BLOCKING"}
    kinds = TERRAINS
    brush: props.EnumProperty(name="Brush", items=_BRUSHES)
    invert: props.BoolProperty(
        name="Invert", description="Do the opposite, as with Ctrl", options={"SKIP_SAVE"}
    )
    start: props.FloatVectorProperty(
        name="Start", description="Begin here, in the world", unit="LENGTH", options={"SKIP_SAVE"}
    )
    end: props.FloatVectorProperty(
        name="End", description="Go straight on to here", unit="LENGTH", options={"SKIP_SAVE"}
    )
    pressure: props.FloatProperty(
        name="Pressure", description="Press this hard", default=1, min=0, max=1
    )
    rebuild: props.BoolProperty(
        name="Rebuild",
        description="Build the edited tiles before returning, and not at the next build or export",
        default=True,
    )

    def act(self, context: Any, obj: Any) -> None:
        ends = [self.start, self.end] if self.properties.is_property_set("end") else [self.start]
        is_shown = self.is_watched or not self.rebuild
        with strokes.Stroke(
            obj, self.brush, context.scene.quadterra, self.invert, is_shown
        ) as stroke:
            for point in ends:
                local = obj.matrix_world.inverted_safe() @ Vector(point)
                stroke.move_to(SurfacePoint(local[:], (0, 0, 0)), self.pressure)
        if self.rebuild:
            self.catch_up(obj)

    def invoke(self, context: Any, event: Any) -> Outcome:
        obj, self._button, self._timer = sessions.active(context), event.type, None
        if obj.hide_get():  # As after Make Real, whose copy the user sees in its place.
            return self.refuse(QuadTerraError(f"{obj.name} is hidden", advice="show it to edit it"))
        try:
            self._stroke = strokes.Stroke(obj, self.brush, context.scene.quadterra, self.invert)
        except tasks.FAILURES as error:
            return self.refuse(error)
        if (outcome := self._follow(context, event)) == {"RUNNING_MODAL"}:
            manager = context.window_manager
            manager.modal_handler_add(self)
            if context.scene.quadterra.airbrush:
                self._timer = manager.event_timer_add(AIRBRUSH_SECONDS, window=context.window)
        return outcome

    def modal(self, context: Any, event: Any) -> Outcome:
        outcome = {"CANCELLED"}
        try:
            return (outcome := self._handle(context, event))
        finally:
            if outcome != {"RUNNING_MODAL"}:
                self._stop_timer(context)

    def _stop_timer(self, context: Any) -> None:
        if self._timer:
            self._timer = context.window_manager.event_timer_remove(self._timer)

    def _handle(self, context: Any, event: Any) -> Outcome:
        if event.type == "MOUSEMOVE" or (event.type == "TIMER" and self._timer):
            return self._follow(context, event)
        is_over = event.type == self._button
        if event.type in ("ESC", "RIGHTMOUSE") or (is_over and not self._stroke.last):
            self.cancel(context)
            return {"CANCELLED"}
        if is_over:
            self._stroke.close()
            return {"FINISHED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        self._stop_timer(context)
        self._stroke.abandon()

    def _follow(self, context: Any, event: Any) -> Outcome:
        stroke, pointer = self._stroke, (event.mouse_region_x, event.mouse_region_y)
        if event.type != "TIMER":
            self._pressure = event.pressure if event.is_tablet else 1
        try:
            if event.type == "TIMER":
                stroke.hold(self._pressure)
            elif spot := strokes.point_under(context, stroke.obj, stroke.before, pointer):
                stroke.move_to(spot, self._pressure, DABS_PER_EVENT)
        except BaseException as error:
            stroke.abandon()
            if isinstance(error, tasks.FAILURES):
                return self.refuse(error)
            raise
        views.redraw()
        return {"RUNNING_MODAL"}


class PickBrush(Operator):
    bl_idname, bl_label = "quadterra.pick_brush", "Pick Brush"
    bl_options = {"INTERNAL"}
    brush: props.EnumProperty(name="Brush", items=_BRUSHES)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return BRUSHES[properties.brush].description

    def act(self, context: Any, obj: Any) -> None:
        bpy.ops.wm.tool_set_by_id(name=tool_id(self.brush))


class StampObject(Dialog, LongOperator):
    """Press the shape of the active mesh object into the terrain"""

    bl_idname, bl_label = "quadterra.stamp", "Stamp Object"
    kinds = TERRAINS
    mode: props.EnumProperty(
        name="Mode",
        items=[
            ("RAISE", "Add", "Raise the ground to the object's top, or add its voxels"),
            ("LOWER", "Carve", "Lower the ground to the object's underside, or remove its voxels"),
            ("REPLACE", "Replace", "Set the ground to the object's top, or paint voxels within it"),
        ],
    )
    object_types = geometry.SHAPED

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        surface = geometry.surface_of(bpy.context.object, obj.matrix_world.inverted_safe())
        how = self.mode.lower(), obj.quadterra.paint
        yield Progress("Starting", 0, 1)
        return (yield from creating.change_terrain(obj, run, stamping.stamp, surface, *how))


class FlattenAlongCurve(Dialog, LongOperator):
    """Level a road or a river bed at the height of the active curve"""

    bl_idname, bl_label = "quadterra.flatten_along_curve", "Flatten Along Curve"
    kinds = ("heights",)
    width: distance("Width", "Make the bed this wide", default=10, min=1e-4)
    bank: distance(
        "Bank", "Blend into the ground over this distance on each side", default=10, min=0
    )
    object_types = ("CURVE",)

    def invoke(self, context: Any, event: Any) -> Outcome:
        obj = sessions.active(context)
        cell = max(sessions.terrain_of(obj).cell_size) / strokes.local_radius(obj, 1)
        self.width, self.bank = max(self.width, 2 * cell), max(self.bank, 2 * cell)
        return super().invoke(context, event)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        curve = bpy.context.object
        lines = [following.line_of(curve, n, obj)[:, :3] for n in curves.spline_numbers(curve)]
        lengths = (strokes.local_radius(obj, length) for length in (self.width, self.bank))
        return creating.change_terrain(obj, run, stamping.flatten_along, lines, *lengths)


@options.declaring(HorizonSettings)
class ExtendHorizon(Dialog, LongOperator):
    """Surround the terrain with generated land that gets coarser with distance"""

    bl_idname, bl_label = "quadterra.extend_horizon", "Extend Horizon"
    kinds = ("heights",)

    def draw(self, context: Any) -> None:
        names = ["horizon", *options.others(HorizonSettings, ["horizon"])]
        options.draw(self.layout, self, HorizonSettings, names)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        settings = options.settings_of(HorizonSettings, self)
        yield from creating.change_terrain(obj, run, work.extend_horizon, settings)
        views.reach(obj, *creating.extent(obj))
        return obj
