"""The brushes in the toolbar, and the ring under the pointer."""

from contextlib import suppress
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Vector

from ...core.terrain.brushes import BRUSHES, SMOOTHING, Tool
from ...core.terrain.picking import ring
from ..data import sessions
from ..jobs import tasks
from ..operators import strokes
from ..operators.radius import SetRadius
from .palette_panel import draw_chooser

ICONS = {
    "RAISE": "ops.transform.shrink_fatten",
    "LOWER": "brush.sculpt.displacement_eraser",
    "FLATTEN": "ops.sculpt.line_project",
    "SMOOTH": "ops.mesh.vertices_smooth",
    "PAINT": "brush.sculpt.paint",
    "DETAIL": "brush.sculpt.simplify",
    "HOLE": "ops.sculpt.lasso_trim",
    "NOISE": "ops.transform.vertex_random",
    "TERRACE": "ops.mesh.offset_edge_loops_slide",
    "RAMP": "ops.transform.shear",
    "ERASE": "ops.gpencil.draw.eraser",
    "MASK": "brush.sculpt.mask",
    "ADD": "ops.mesh.extrude_region_move",
    "BOX": "ops.mesh.primitive_cube_add_gizmo",
    "CARVE": "ops.sculpt.box_trim",
    "PAINT_VOXELS": "brush.paint_texture.fill",
    "SMOOTH_VOXELS": "ops.mesh.vertices_smooth",
}
NO_BRUSH = "builtin.select_box"
_STRENGTH = {"properties": [("data_path_primary", "scene.quadterra.strength")]}
_registered: list[type] = []


def tool_id(brush: str) -> str:
    return f"quadterra.{brush.lower()}"


def draw_settings(layout: Any, context: Any, brush: str) -> None:
    settings, obj = context.scene.quadterra, sessions.active(context)
    if BRUSHES[brush].needs_material and obj and obj.quadterra.kind == BRUSHES[brush].kind:
        draw_chooser(layout, obj)
    if "thickness" in BRUSHES[brush].settings:
        layout.prop(settings, "thickness")
        return
    for name in ("radius", "strength") if BRUSHES[brush].is_gradual else ("radius",):
        row = layout.row(align=True)
        row.prop(settings, name)
        row.prop(settings, f"pressure_{name}", text="", icon="STYLUS_PRESSURE")
    if "height" in BRUSHES[brush].settings:
        row = layout.row(align=True, heading="Height")
        row.prop(settings, "use_height", text="")
        (field := row.row()).active = settings.use_height
        field.prop(settings, "height", text="")
    if "step" in BRUSHES[brush].settings:
        layout.prop(settings, "step")


def draw_further_settings(layout: Any, context: Any, brush: str) -> None:
    settings = context.scene.quadterra
    if BRUSHES[brush].is_gradual:
        layout.prop(settings, "softness")
    if BRUSHES[brush].takes_alpha:
        layout.prop(settings, "airbrush")
        layout.template_ID(settings, "alpha", open="image.open", text="Alpha")
        if settings.alpha:
            layout.prop(settings, "alpha_angle")


def _draw_ring(context: Any, brush: Tool, pointer: tuple[int, int]) -> None:
    """`pointer` is in the window's pixels, and so is the drawing."""
    obj, region = sessions.active(context), context.region
    if not obj or obj.quadterra.kind != brush.kind or "thickness" in brush.settings:
        return
    terrain, corner = strokes.surface_for(obj, brush), Vector((region.x, region.y))
    if not (centre := strokes.point_under(context, obj, terrain, Vector(pointer) - corner)):
        return
    points = ring(terrain, centre, strokes.local_radius(obj, context.scene.quadterra.radius))
    matrix = np.array(context.region_data.perspective_matrix @ obj.matrix_world)
    clip = np.c_[points, np.ones(len(points))] @ matrix.T
    clip = clip[clip[:, 3] > 0]
    pixels = (clip[:, :2] / clip[:, 3:] + 1) / 2 * (region.width, region.height) + corner
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    line: Any = np.c_[pixels, np.zeros(len(pixels))].astype(np.float32)
    batch = batch_for_shader(shader, "LINE_STRIP", {"pos": line})
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    for width, color in (4, (0, 0, 0, 0.5)), (2, (1, 0.85, 0.3, 1)):
        shader.uniform_float("lineWidth", width)
        shader.uniform_float("color", color)
        batch.draw(shader)
    gpu.state.blend_set("NONE")


def _tool(name: str) -> type:
    brush, press = BRUSHES[name], {"type": "LEFTMOUSE", "value": "PRESS"}

    def draw_cursor(context: Any, _tool: Any, pointer: tuple[int, int]) -> None:
        with suppress(*tasks.FAILURES):
            _draw_ring(context, brush, SetRadius.anchor or pointer)

    def draw_all_settings(context: Any, layout: Any, _tool: Any) -> None:
        draw_settings(layout, context, name)
        draw_further_settings(layout, context, name)

    def resize(key: str, factor: float) -> tuple[Any, ...]:
        values = [("data_path", "scene.quadterra.radius"), ("value", factor)]
        event = {"type": key, "value": "PRESS", "repeat": True}
        return "wm.context_scale_float", event, {"properties": values}

    def stroke(ctrl: bool, shift: bool) -> tuple[Any, ...]:
        values = [("brush", SMOOTHING[brush.kind] if shift else name), ("invert", ctrl)]
        return "quadterra.stroke", press | {"ctrl": ctrl, "shift": shift}, {"properties": values}

    # A drag that starts no stroke, as while other work runs, would move what is selected.
    drag = press | {"value": "CLICK_DRAG", "ctrl": -1, "shift": -1}

    members = {
        "bl_space_type": "VIEW_3D",
        "bl_context_mode": "OBJECT",
        "bl_idname": tool_id(name),
        "bl_label": f"{brush.label} {'Voxels' if brush.kind == 'voxels' else 'Terrain'}",
        "bl_description": brush.description,
        "bl_icon": ICONS[name],
        "bl_cursor": "PAINT_CROSS",
        "bl_keymap": (
            *(stroke(ctrl, shift) for ctrl in (False, True) for shift in (False, True)),
            ("wm.tool_set_by_id", drag, {"properties": [("name", tool_id(name))]}),
            (SetRadius.bl_idname, {"type": "F", "value": "PRESS"}, None),
            ("wm.radial_control", {"type": "F", "value": "PRESS", "shift": True}, _STRENGTH),
            ("quadterra.pick_material", {"type": "X", "value": "PRESS", "shift": True}, None),
            resize("LEFT_BRACKET", 0.8),
            resize("RIGHT_BRACKET", 1.25),
        ),
        "draw_settings": draw_all_settings,
        "draw_cursor": draw_cursor,
    }
    return type(f"{name.title()}Tool", (bpy.types.WorkSpaceTool,), members)


def register() -> None:
    if bpy.app.background:
        return
    previous: dict[str, str] = {}
    for name, brush in BRUSHES.items():
        after, is_first = previous.get(brush.kind), not _registered
        _registered.append(_tool(name))
        bpy.utils.register_tool(
            _registered[-1], after=after and {after}, separator=is_first, group=not after
        )
        previous[brush.kind] = tool_id(name)


def _put_down_brush() -> None:
    """Blender goes on drawing an active tool's cursor after the tool is gone."""
    context: Any = bpy.context
    for window in context.window_manager.windows:
        tool = window.workspace.tools.from_space_view3d_mode("OBJECT")
        area = next((area for area in window.screen.areas if area.type == "VIEW_3D"), None)
        if area and tool and tool.idname in map(tool_id, BRUSHES):
            with context.temp_override(window=window, area=area):
                bpy.ops.wm.tool_set_by_id(name=NO_BRUSH)


def unregister() -> None:
    if _registered:
        _put_down_brush()
    while _registered:
        bpy.utils.unregister_tool(_registered.pop())
