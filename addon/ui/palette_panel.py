"""The palette, and the rules that place its materials."""

from typing import Any

import bpy

from ...core.materials.textures import MAPS
from ..data import sessions
from ..data.palette_items import UNLIMITED
from .base import Panel
from .file_summary import length
from .menus import PaletteMenu


class Materials(bpy.types.UIList):
    bl_idname = "QUADTERRA_UL_materials"

    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        row = _swatch(layout, item)
        row.prop(item, "label", text="", emboss=False, placeholder=f"Material {item.position + 1}")
        if item.material:
            row.label(text="", icon="MATERIAL")
        if item.traits:
            row.label(text="", icon="BOOKMARKS")

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        items, flag = getattr(data, property), self.bitflag_filter_item
        return bpy.types.UI_UL_list.filter_items_by_name(self.filter_name, flag, items, "label"), []


class Rules(bpy.types.UIList):
    bl_idname = "QUADTERRA_UL_rules"

    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        rule = sessions.rules_of(item.id_data)[item.position]
        limits = [
            f"above {length(rule.min_height)}" * (rule.min_height > -UNLIMITED),
            f"below {length(rule.max_height)}" * (rule.max_height < UNLIMITED),
            f"over {rule.min_slope:.0f}°" * (rule.min_slope > 0),
            f"under {rule.max_slope:.0f}°" * (rule.max_slope < 90),
            rule.map,
        ]
        if item.material <= len(data.materials):
            layout = _swatch(layout, entry := data.materials[item.material - 1])
            layout = layout.split(factor=0.35)
            layout.label(text=entry.label or f"Material {item.material}")
        layout.label(text=", ".join(filter(None, limits)) or "everywhere")


def _swatch(layout: Any, entry: Any) -> Any:
    row = layout.row()
    swatch = row.row()
    swatch.ui_units_x = 1.6
    swatch.prop(entry, "color", text="")
    return row


class PalettePanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_palette", "Palette", {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state, row = obj.quadterra, layout.row()
        row.template_list(Materials.bl_idname, "", state, "materials", state, "active_material")
        column = row.column(align=True)
        column.operator("quadterra.add_material", text="", icon="ADD")
        column.operator("quadterra.remove_material", text="", icon="REMOVE")
        column.separator()
        column.menu(PaletteMenu.bl_idname, text="", icon="DOWNARROW_HLT")
        if not state.paint:
            if state.kind == "heights":
                layout.operator("quadterra.add_natural_materials")
            return
        entry, column = state.materials[state.paint - 1], layout.column()
        column.prop(entry, "color")
        if state.kind == "voxels":
            for name in "roughness", "metalness", "emission":
                column.prop(entry, name)
            column.prop(entry, "material", text="Shown As")
        row = column.row(align=True)
        row.prop(entry, "traits")
        row.operator_menu_enum("quadterra.toggle_trait", "trait", text="", icon="BOOKMARKS")
        column.prop(state.preview, "highlight")
        if state.preview.highlight:
            column.prop(state.preview, "trait", placeholder="Any")


class TexturesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_textures", "Textures"
    bl_parent_id, bl_options = PalettePanel.bl_idname, {"DEFAULT_CLOSED"}
    kinds = ("heights",)

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        if not (index := obj.quadterra.paint):
            layout.label(text="Add a material first")
            return
        entry, column = obj.quadterra.materials[index - 1], layout.column()
        textures = sessions.terrain_of(obj).palette.get(index).textures
        column.prop(entry, "preset")
        row = column.row(align=True)
        row.prop(entry, "material", text="From Material")
        if entry.material:
            row.operator("quadterra.retake_textures", text="", icon="FILE_REFRESH")
        for name in MAPS:
            image, split = getattr(textures, name, None), column.split(factor=0.4)
            split.alignment = "RIGHT"
            split.label(text=name.title())
            row, text = split.row(align=True), image.name if image else "Open"
            row.operator("quadterra.load_texture", text=text, icon="FILE_IMAGE").map = name
            if image:
                row.operator("quadterra.clear_texture", text="", icon="X").map = name
        if textures:
            for name in "size", "roughness", "shuffle":
                column.prop(entry, name)
            if (
                getattr(context.space_data, "shading", None)
                and context.space_data.shading.type == "SOLID"
            ):
                show = layout.operator("wm.context_set_enum", text="Show Textures", icon="MATERIAL")
                show.data_path, show.value = "space_data.shading.type", "MATERIAL"


class PaletteRulesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_rules", "Rules"
    bl_parent_id, bl_options = PalettePanel.bl_idname, {"DEFAULT_CLOSED"}
    kinds = ("heights",)

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state, row = obj.quadterra, layout.row()
        row.template_list(Rules.bl_idname, "", state, "rules", state, "active_rule", rows=4)
        column = row.column(align=True)
        column.operator("quadterra.add_rule", text="", icon="ADD")
        column.operator("quadterra.remove_rule", text="", icon="REMOVE")
        column.separator()
        column.operator("quadterra.move_rule", text="", icon="TRIA_UP").by = -1
        column.operator("quadterra.move_rule", text="", icon="TRIA_DOWN").by = 1
        if state.has_active_rule:
            rule = state.rules[state.active_rule]
            for names in (
                ["material_name"],
                ["min_height", "max_height", "height_blend", "height_noise"],
                ["min_slope", "max_slope", "slope_blend", "slope_noise"],
                ["map", *["min_map", "map_blend", "map_noise"] * (rule.map != "NONE")],
                ["noise_size"],
            ):
                column = layout.column(align=True)
                for name in names:
                    column.prop(rule, name)
