"""Taking the material to paint with from the terrain."""

from typing import Any

from bpy import props
from mathutils import Vector

from ...core.support.errors import QuadTerraError
from ...core.terrain.brushes import material_at
from ...core.terrain.picking import SurfacePoint
from ..data import sessions
from ..preview import views
from . import strokes
from .base import TERRAINS, Operator, Outcome


class PickMaterial(Operator):
    """Click on the terrain to make its material the active one. With a brush, press Shift+X"""

    bl_idname, bl_label = "quadterra.pick_material", "Eyedropper"
    bl_options = {"UNDO"}
    kinds, needs = TERRAINS, ("materials", "Add a material first")
    location: props.FloatVectorProperty(
        name="Location", description="Take the material here, in the world", unit="LENGTH"
    )

    def act(self, context: Any, obj: Any) -> None:
        local = obj.matrix_world.inverted_safe() @ Vector(self.location)
        if not _pick(obj, SurfacePoint(local[:], (0, 0, 0))):
            raise QuadTerraError(f"{obj.name} has no material at that place")

    def invoke(self, context: Any, event: Any) -> Outcome:
        if not context.area or context.area.type != "VIEW_3D":
            return self.refuse(QuadTerraError("The eyedropper works only in a 3D viewport"))
        if event.type == "X":
            return {"FINISHED" if _pick_under(context, event) else "CANCELLED"}
        context.window.cursor_modal_set("EYEDROPPER")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Outcome:
        if event.value != "PRESS" or event.type not in ("LEFTMOUSE", "RIGHTMOUSE", "ESC"):
            return {"RUNNING_MODAL"}
        context.window.cursor_modal_restore()
        is_picked = event.type == "LEFTMOUSE" and _pick_under(context, event)
        return {"FINISHED" if is_picked else "CANCELLED"}


def _pick_under(context: Any, event: Any) -> bool:
    """The context's region may be the sidebar, which holds the button."""
    obj, view = (
        sessions.active(context),
        next(r for r in context.area.regions if r.type == "WINDOW"),
    )
    pointer = event.mouse_x - view.x, event.mouse_y - view.y
    with context.temp_override(region=view):
        spot = strokes.point_under(context, obj, sessions.terrain_of(obj), pointer)
    views.redraw()
    return bool(spot and _pick(obj, spot))


def _pick(obj: Any, spot: SurfacePoint) -> bool:
    if material := material_at(sessions.terrain_of(obj), spot):
        obj.quadterra.active_material = material - 1
    return bool(material)
