"""Setting the brush's radius with the pointer."""

from typing import Any, ClassVar

from bpy_extras.view3d_utils import region_2d_to_location_3d
from mathutils import Vector

from ..data import sessions
from . import strokes
from .base import TERRAINS, Operator, Outcome


class SetRadius(Operator):
    """Move the pointer sideways to set the brush's radius, then click"""

    bl_idname, bl_label = "quadterra.set_radius", "Set Brush Radius"
    bl_options = {"INTERNAL", "BLOCKING"}
    kinds = TERRAINS
    anchor: ClassVar[tuple[int, int] | None] = None
    """Where in the window the brush's ring stays meanwhile."""

    def invoke(self, context: Any, event: Any) -> Outcome:
        obj, (x, y) = sessions.active(context), (event.mouse_region_x, event.mouse_region_y)
        spot = strokes.point_under(context, obj, sessions.terrain_of(obj), (x, y))
        depth = (
            obj.matrix_world @ Vector(spot.position) if spot else context.region_data.view_location
        )
        view = context.region, context.region_data
        here, beside = (region_2d_to_location_3d(*view, (x + n, y), depth) for n in (0, 100))
        self._pixel, self._radius = (beside - here).length / 100, context.scene.quadterra.radius
        self._start = SetRadius.anchor = event.mouse_x, event.mouse_y
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Outcome:
        settings = context.scene.quadterra
        if event.type == "MOUSEMOVE":
            radius = self._radius + (event.mouse_x - self._start[0]) * self._pixel
            settings.radius = float(f"{max(radius, self._pixel):.3g}")
            context.area.header_text_set(f"Radius: {settings.radius:g}")
            context.area.tag_redraw()
        elif event.value == "PRESS" and event.type in ("LEFTMOUSE", "RET", "RIGHTMOUSE", "ESC"):
            self.cancel(context)
            if event.type in ("LEFTMOUSE", "RET"):
                return {"FINISHED"}
            settings.radius = self._radius
            return {"CANCELLED"}
        return {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        SetRadius.anchor = None
        if context.area:
            context.area.header_text_set(None)
