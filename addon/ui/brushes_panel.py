"""The brushes of the active terrain, and the settings of the one in hand."""

from typing import Any

from ...core.terrain.brushes import BRUSHES
from . import tools
from .base import Panel, folded


class BrushesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_brushes", "Brushes"

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        kind, tool = obj.quadterra.kind, context.workspace.tools.from_space_view3d_mode("OBJECT")
        names = [name for name, brush in BRUSHES.items() if brush.kind == kind]
        active = next((name for name in names if tool and tool.idname == tools.tool_id(name)), None)
        grid = layout.grid_flow(row_major=True, columns=3, even_columns=True, align=True)
        for name in names:
            button = grid.operator(
                "quadterra.pick_brush", text=BRUSHES[name].label, depress=name == active
            )
            button.brush = name
        if active:
            tools.draw_settings(layout.column(), context, active)
        if body := folded(layout, "brushes", "More"):
            if active:
                tools.draw_further_settings(body, context, active)
            body.operator("quadterra.stamp", icon="MESH_MONKEY")
            if kind == "heights":
                body.operator("quadterra.flatten_along_curve", icon="CURVE_BEZCURVE")

    def draw_header_preset(self, context: Any) -> None:
        layout: Any = self.layout
        tool = context.workspace.tools.from_space_view3d_mode("OBJECT")
        if tool and tool.idname in map(tools.tool_id, BRUSHES):
            layout.operator("wm.tool_set_by_id", text="No Brush").name = tools.NO_BRUSH
