"""The list of layers, and the settings of the active one."""

from typing import Any

import bpy

from ..data import options
from ..data.layer_items import COMMON, layer_of
from ..operators.layers import KINDS, stale_layers
from .base import Panel, folded

_PLACING = "x", "y", "z", "size", "rotation"
"""Settings that a followed object decides."""
_SHOWN_AT_ONCE = 2
"""Of a layer's settings. The rest are folded away, to keep Export on the screen."""
_GROUPS = ("SCULPT", "STAMP", "EROSION"), ("ROAD",), ("RIVER", "LAKE", "SEA")


def is_scatter(item: Any) -> bool:
    return layer_of(item).follows == "model"


class LayerRows:
    """Scatters are layers too, but have a list of their own."""

    lists_scatters: bool

    def filter_items(self: Any, context: Any, data: Any, property: Any) -> Any:
        shown = (is_scatter(item) == self.lists_scatters for item in data.layers)
        return [self.bitflag_filter_item * is_shown for is_shown in shown], []

    def draw_filter(self, context: Any, layout: Any) -> None:
        pass

    def draw_item(
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layer, row = layer_of(item), layout.row(align=True)
        row.active = layer.visible
        row.prop(item, "label", text="", emboss=False, icon=layer.icon)
        if item.position in stale_layers(item.id_data):
            row.label(text="", icon="TIME")
        if layer.mask:
            row.label(text="", icon="MOD_MASK")
        eye = "HIDE_OFF" if layer.visible else "HIDE_ON"
        row.prop(item, "visible", text="", emboss=False, icon=eye)


class LayerList(LayerRows, bpy.types.UIList):  # pyright: ignore[reportIncompatibleMethodOverride]
    bl_idname, lists_scatters = "QUADTERRA_UL_layers", False


class AddLayerMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_add_layer", "Add Layer"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for group in _GROUPS:
            if group != _GROUPS[0]:
                layout.separator()
            for name in group:
                kind = KINDS[name]
                for words in (" Object", " Image...") if kind.follows == "object" else ("",):
                    text = kind.__name__ + words
                    button = layout.operator("quadterra.add_layer", text=text, icon=kind.icon)
                    button.kind, button.asks = name, words.endswith("...")


class LayerMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_layer", "Layer Specials"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("quadterra.duplicate_layer", icon="DUPLICATE")
        layout.operator("quadterra.clear_layer_mask", icon="MOD_MASK")
        layout.operator("quadterra.bake_down", icon="TRIA_DOWN_BAR")


class LayersPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_layers", "Layers"
    kinds = ("heights",)

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        item = draw_list(layout, obj.quadterra, LayerList)
        if stale_layers(obj):
            layout.operator("quadterra.refresh_layers", text="Out of Date: Run Again", icon="TIME")
        if item:
            _draw_settings(layout, item)


def draw_list(layout: Any, state: Any, rows: Any) -> Any:
    """Returns the active layer's row, if it is in this list."""
    places = [item.position for item in state.layers if is_scatter(item) == rows.lists_scatters]
    active = state.layer if state.layers and state.layer.position in places else None
    row, listed = layout.row(), (rows.bl_idname, "", state, "layers", state, "active_layer")
    height = 3 if rows.lists_scatters else 4
    row.template_list(*listed, rows=height, maxrows=height, sort_reverse=True, sort_lock=True)
    column = row.column(align=True)
    if rows.lists_scatters:
        column.operator("quadterra.add_layer", text="", icon="ADD").kind = "SCATTER"
    else:
        column.menu(AddLayerMenu.bl_idname, text="", icon="ADD")
    column = column.column(align=True)
    column.enabled = bool(active)
    column.operator("quadterra.remove_layer", text="", icon="REMOVE")
    column.menu(LayerMenu.bl_idname, text="", icon="DOWNARROW_HLT")
    if not rows.lists_scatters:
        steps = [place - active.position for place in places] if active else []
        up, down = [n for n in steps if n > 0], [n for n in steps if n < 0]
        column.operator("quadterra.move_layer", text="", icon="TRIA_UP").by = min(up, default=0)
        column.operator("quadterra.move_layer", text="", icon="TRIA_DOWN").by = max(down, default=0)
    return active


def _draw_settings(layout: Any, item: Any) -> None:
    layer, hidden, column = layer_of(item), [*COMMON], layout.column()
    if item.object and layer.follows == "object":
        hidden += _PLACING
    if item.object and layer.follows == "point":
        column.prop(item.object, "location", index=2, text="Level")
        hidden += "x", "y", "level"
    if not getattr(layer, "follow_ground", True):
        hidden.append("smoothing")
    names = options.others(type(layer), hidden)
    _draw_options(column, item, names[:_SHOWN_AT_ONCE])
    if body := folded(layout, "layers", "More"):
        _draw_options(body, item, names[_SHOWN_AT_ONCE:])
        body.prop(item, "opacity", slider=True)
        if layer.follows:
            body.prop(item, "object")
        if item.object and item.object.type == "CURVE" and len(item.object.data.splines) > 1:
            body.prop(item, "spline")


def _draw_options(layout: Any, item: Any, names: list[str]) -> None:
    for name in names:
        if hasattr(item.settings, f"{name}_name"):
            layout.prop(item.settings, f"{name}_name")
        else:
            options.draw(layout, item.settings, type(layer_of(item)), [name])
