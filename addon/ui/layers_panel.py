"""The list of layers, and the settings of the active one."""

from typing import Any

import bpy

from ...core.tiles.scatter.standing import Pose
from ..data import options, sessions
from ..data.layer_items import COMMON, layer_of
from ..operators.layers import KINDS, stale_layers
from .base import Panel

_PLACING = "x", "y", "z", "size", "rotation"
"""Settings that a followed object decides."""
_SCATTER_FIRST = "density", "spacing", "seed", "only_painted"
_SCATTER_LOOK = *Pose._fields, "full_distance"


class LayerList(bpy.types.UIList):
    bl_idname = "QUADTERRA_UL_layers"

    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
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


class AddLayerMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_add_layer", "Add Layer"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for name, kind in KINDS.items():
            if sessions.active(context).quadterra.kind in kind.terrain_kinds:
                ways = (
                    {" Object": False, " Image...": True}
                    if kind.follows == "object"
                    else {"": False}
                )
                for words, asks in ways.items():
                    text = kind.__name__ + words
                    button = layout.operator("quadterra.add_layer", text=text, icon=kind.icon)
                    button.kind, button.asks = name, asks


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

    @classmethod
    def poll(cls, context: Any) -> bool:
        kinds = {name for kind in KINDS.values() for name in kind.terrain_kinds}
        return super().poll(context) and sessions.active(context).quadterra.kind in kinds

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state, row = obj.quadterra, layout.row()
        listed = LayerList.bl_idname, "", state, "layers", state, "active_layer"
        row.template_list(*listed, rows=4, sort_reverse=True, sort_lock=True)
        column = row.column(align=True)
        column.menu(AddLayerMenu.bl_idname, text="", icon="ADD")
        column.operator("quadterra.remove_layer", text="", icon="REMOVE")
        column.menu(LayerMenu.bl_idname, text="", icon="DOWNARROW_HLT")
        column.separator()
        column.operator("quadterra.move_layer", text="", icon="TRIA_UP").by = 1
        column.operator("quadterra.move_layer", text="", icon="TRIA_DOWN").by = -1
        if stale_layers(obj):
            layout.operator("quadterra.refresh_layers", text="Out of Date: Run Again", icon="TIME")
        if state.layers:
            _draw_settings(layout.column(), state.layer)


def _draw_scatter(layout: Any, item: Any) -> None:
    kind, tiles = type(layer_of(item)), sessions.tiles_of(item.id_data)
    row = layout.row()
    row.active = not item.collection
    row.prop(item, "object", text="Object")
    layout.prop(item, "collection")
    options.draw(layout, item.settings, kind, _SCATTER_FIRST)
    for planting in tiles.plantings if tiles else ():
        if planting.layer == item.position:
            layout.label(text=f"{planting.count:,} Instances")
    places = options.others(kind, [*COMMON, *_SCATTER_FIRST, *_SCATTER_LOOK])
    for title, names in ("Where", places), ("Size and Turn", _SCATTER_LOOK):
        header, body = layout.panel(f"quadterra scatter {title}", default_closed=True)
        header.label(text=title)
        if body:
            options.draw(body, item.settings, kind, names)


def _draw_settings(layout: Any, item: Any) -> None:
    layer, hidden = layer_of(item), [*COMMON]
    layout.prop(item, "opacity", slider=True)
    if layer.follows == "model":
        _draw_scatter(layout, item)
        return
    if layer.follows:
        layout.prop(item, "object")
    if item.object and layer.follows == "object":
        hidden += _PLACING
    if item.object and layer.follows == "point":
        layout.prop(item.object, "location", index=2, text="Level")
        hidden += "x", "y", "level"
    if item.object and item.object.type == "CURVE" and len(item.object.data.splines) > 1:
        layout.prop(item, "spline")
    if not getattr(layer, "follow_ground", True):
        hidden.append("smoothing")
    materials = item.id_data.quadterra.materials
    for option in layer.options():
        if option.unit == "material" and (index := getattr(layer, option.name)) is not None:
            row = layout.row(align=True)
            row.prop(item.settings, option.name)
            if 0 < index <= len(materials):
                row.prop(materials[index - 1], "color", text="")
        elif option.name not in hidden:
            options.draw(layout, item.settings, type(layer), [option.name])
