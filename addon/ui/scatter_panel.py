"""The layers that spread objects over the ground."""

from typing import Any

import bpy

from ...core.tiles.scatter.standing import Pose
from ..data import options, sessions
from ..data.layer_items import COMMON, layer_of
from .base import Panel, folded, note
from .layers_panel import LayerRows, draw_list, is_scatter

_FIRST = "density", "spacing", "only_painted"
_LOOK = *Pose._fields, "full_distance"


class ScatterList(LayerRows, bpy.types.UIList):  # pyright: ignore[reportIncompatibleMethodOverride]
    bl_idname, lists_scatters = "QUADTERRA_UL_scatters", True


class ScatterPanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_scatter", "Scatter", {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        if not any(map(is_scatter, obj.quadterra.layers)):
            layout.operator("quadterra.add_layer", text="Add Scatter", icon="ADD").kind = "SCATTER"
            note(layout, context, "Spreads the selected object over the ground, or else pines.")
        elif item := draw_list(layout, obj.quadterra, ScatterList):
            _draw_settings(layout, item)


def _draw_settings(layout: Any, item: Any) -> None:
    kind, tiles, column = type(layer_of(item)), sessions.tiles_of(item.id_data), layout.column()
    row = column.row()
    row.active = not item.collection
    row.prop(item, "object", text="Object")
    column.prop(item, "collection")
    options.draw(column, item.settings, kind, _FIRST)
    if item.id_data.quadterra.kind == "heights":
        column.operator("quadterra.pick_brush", text="Paint Where", icon="MOD_MASK").brush = "MASK"
    for planting in tiles.plantings if tiles else ():
        if planting.layer == item.position:
            column.label(text=f"{planting.count:,} instances")
    if body := folded(layout, "scatter", "Where"):
        body.prop(item, "opacity", slider=True)
        options.draw(body, item.settings, kind, options.others(kind, [*COMMON, *_FIRST, *_LOOK]))
    if body := folded(layout, "scatter", "Size and Turn"):
        options.draw(body, item.settings, kind, _LOOK)
