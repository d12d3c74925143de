"""The palette, and the rules that place its materials."""

from typing import Any

import bpy
import numpy as np

from ...core.materials.textures import MAPS
from ...core.terrain.voxels.terrain import VoxelTerrain
from ..data import sessions
from ..data.palette_items import UNLIMITED
from . import swatches
from .base import Panel, folded, note
from .file_summary import length
from .menus import PaletteMenu


class Materials(bpy.types.UIList):
    bl_idname = "QUADTERRA_UL_materials"

    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, context: Any, layout: Any, data: Any, item: Any, icon: Any, active: Any, name: Any
    ) -> None:
        layout.label(**swatches.label(sessions.terrain_of(item.id_data).palette, item.position + 1))

    def filter_items(self, context: Any, data: Any, property: Any) -> Any:
        palette, wanted = sessions.terrain_of(data.id_data).palette, self.filter_name.lower()
        hidden = set() if data.show_unused else unused_colors(data.id_data) - {data.paint}
        shown = (
            n not in hidden and wanted in swatches.short_name(material, n).lower()
            for n, material in enumerate(palette, 1)
        )
        return [self.bitflag_filter_item * is_shown for is_shown in shown], []


def unused_colors(obj: Any) -> set[int]:
    """The nameless entries that no voxel has. A .vox file brings 255, however few it uses."""
    notes, terrain = sessions.session_of(obj).notes, sessions.terrain_of(obj)
    if not isinstance(terrain, VoxelTerrain):
        return set()
    if notes.get("unused colors", [None])[0] != obj.quadterra.content:
        unused = {n for n, material in enumerate(terrain.palette, 1) if not material.name}
        for node in terrain.regions if unused else ():
            unused -= set(np.unique(terrain.columns(node).table["materials"]).tolist())
        notes["unused colors"] = obj.quadterra.content, unused
    return notes["unused colors"][1]


class MaterialChooser(bpy.types.Panel):
    """Choose the material to paint with"""

    bl_idname, bl_label = "QUADTERRA_PT_choose_material", "Material"
    bl_space_type, bl_region_type = "VIEW_3D", "HEADER"

    def draw(self: Any, context: Any) -> None:
        state = sessions.active(context).quadterra
        listed = state, "materials", state, "active_material"
        self.layout.template_list(Materials.bl_idname, "chooser", *listed, rows=8, maxrows=16)


def draw_chooser(layout: Any, obj: Any) -> None:
    """The material that brushes paint with."""
    if not (index := obj.quadterra.paint):
        is_heights = obj.quadterra.kind == "heights"
        layout.operator(f"quadterra.add_{'natural_materials' if is_heights else 'material'}")
        return
    row = layout.row(align=True)
    row.popover(
        MaterialChooser.bl_idname, **swatches.label(sessions.terrain_of(obj).palette, index)
    )
    row.operator("quadterra.pick_material", text="", icon="EYEDROPPER")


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
        shown = swatches.label(sessions.terrain_of(item.id_data).palette, item.material)
        shown["text"] += f": {', '.join(filter(None, limits)) or 'everywhere'}"
        layout.label(**shown)


class PalettePanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_palette", "Materials", {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state, row = obj.quadterra, layout.row()
        row.template_list(Materials.bl_idname, "", state, "materials", state, "active_material")
        column = row.column(align=True)
        column.operator("quadterra.add_material", text="", icon="ADD")
        column.operator("quadterra.remove_material", text="", icon="REMOVE")
        column.operator("quadterra.pick_material", text="", icon="EYEDROPPER")
        column.menu(PaletteMenu.bl_idname, text="", icon="DOWNARROW_HLT")
        if not state.paint:
            if state.kind == "heights":
                layout.operator("quadterra.add_natural_materials")
            return
        entry, column = state.materials[state.paint - 1], layout.column()
        if unused_colors(obj):
            column.prop(state, "show_unused", text="Show Unused")
        column.prop(entry, "label", text="", placeholder="Name")
        column.prop(entry, "color")
        if state.kind == "voxels":
            for name in "roughness", "metalness", "emission":
                column.prop(entry, name)
            column.prop(entry, "material", text="Shown As")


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
            has_map = rule.map != "NONE"
            heights, slopes = ["min_height", "max_height"], ["min_slope", "max_slope"]
            _draw_groups(layout, rule, ["material_name"], heights, slopes)
            _draw_groups(layout, rule, ["map", *["min_map"] * has_map])
            if body := folded(layout, "rules", "Soft Edges"):
                measures = "height", "slope", *["map"] * has_map
                _draw_groups(body, rule, *([f"{m}_blend", f"{m}_noise"] for m in measures))
                body.prop(rule, "noise_size")


def _draw_groups(layout: Any, rule: Any, *groups: list[str]) -> None:
    for names in groups:
        column = layout.column(align=True)
        for name in names:
            column.prop(rule, name)


class TagsPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_tags", "Tags"
    bl_parent_id, bl_options = PalettePanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state = obj.quadterra
        note(layout, context, "Words for your game to read. They are exported with the material.")
        if not state.paint:
            return
        row = layout.row(align=True)
        row.prop(state.materials[state.paint - 1], "traits", text="")
        row.operator_menu_enum("quadterra.toggle_trait", "trait", text="", icon="BOOKMARKS")
        layout.prop(state.preview, "highlight")
        if state.preview.highlight:
            layout.prop(state.preview, "trait", placeholder="Any")
