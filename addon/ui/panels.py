"""The Terrain tab: the terrain, and building, editing, sources and export."""

from typing import Any

import bpy
import numpy as np

from ...core.formats import FORMATS
from ...core.settings import BuildSettings
from ...core.terrain.brushes import BRUSHES
from ...core.terrain.fidelity import Fidelity
from ..data import creating, options, sessions
from ..jobs import tasks
from ..operators.exporting import draw_format
from . import tools
from .base import Panel, note
from .file_summary import length, tile_count
from .menus import ExportMenu, NewMenu

_BUILD_FIRST = {
    "heights": ("max_error", "quality", "textures", "drape"),
    "voxels": ("max_error", "quality", "drop_cavities"),
}
_GLOBE = "placement", "location", "geoid_offset"
_HEIGHTS_ONLY = "max_triangles", "seams", "textures", "drape", "detail_mask", "detail_ratio"


class TerrainPanel(bpy.types.Panel):
    bl_idname, bl_label = "QUADTERRA_PT_terrain", "Terrain"
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Terrain"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        obj = sessions.active(context)
        if not obj:
            column = layout.column()
            column.scale_y = 1.3
            column.operator("quadterra.import_heightmap", icon="IMAGE_DATA")
            column.operator("quadterra.import_voxels", icon="MESH_CUBE")
            column.operator("quadterra.generate", icon="RNDCURVE")
            layout.menu(NewMenu.bl_idname, text="Other Sources")
        else:
            _draw_terrains(layout, context, obj)
        if task := tasks.modal_task():
            stage, done, total = task.progress
            layout.progress(text=stage, factor=done / max(total, 1))
            layout.label(text="Press Esc to stop")
        elif obj:
            _draw_status(layout, context, obj)


def _draw_terrains(layout: Any, context: Any, active: Any) -> None:
    row = layout.row(align=True)
    column = row.column(align=True)
    for obj in sessions.terrains(context.scene):
        icon = {"heights": "RNDCURVE", "voxels": "MESH_CUBE"}.get(obj.quadterra.kind, "HIDE_OFF")
        details = {"text": obj.name, "translate": False, "icon": icon, "depress": obj == active}
        column.operator("quadterra.select", **details).name = obj.name
    row.operator("quadterra.frame", text="", icon="ZOOM_SELECTED")
    row.menu(NewMenu.bl_idname, text="", icon="ADD")


def _draw_status(layout: Any, context: Any, obj: Any) -> None:
    session = sessions.session_of(obj)
    if session.problem:
        note(layout, context, session.problem, "ERROR")
        return
    try:
        east, north, _ = np.subtract(*creating.extent(obj)[::-1])
    except tasks.FAILURES as error:
        note(layout, context, tasks.message(error), "ERROR")
        return
    # One row either way, so that the buttons below stay where they are.
    if session.task and session.task.is_running and sessions.is_stale(obj):
        _, done, total = session.task.progress
        layout.progress(text="Updating tiles", factor=done / max(total, 1))
    elif obj.hide_get():
        layout.label(text="Hidden in the Outliner", icon="HIDE_ON")
    else:
        layout.label(text=f"{length(east)} × {length(north)}", translate=False)


class BuildPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_build", "Build"

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state, row = obj.quadterra, layout.row()
        row.scale_y = 1.4
        row.operator("quadterra.build", icon="MOD_TRIANGULATE")
        try:
            _draw_build_status(layout, obj)
        except tasks.FAILURES as error:  # The setting at fault has to stay within reach.
            note(layout, context, tasks.message(error), "ERROR")
        options.draw(layout, state.building, BuildSettings, _BUILD_FIRST[state.kind])


def _draw_build_status(layout: Any, obj: Any) -> None:
    if not (tiles := sessions.tiles_of(obj)):
        layout.label(text="Build to see the terrain", icon="INFO")
        return
    # These change no tile of the scene.
    same = {name: getattr(tiles.settings, name) for name in (*_GLOBE, "workers")}
    if tiles.settings == sessions.settings_of(obj, **same):
        layout.label(text=f"{tile_count(len(tiles))}, true to {length(tiles.max_error)}")
    else:
        is_first = tiles.settings == creating.FIRST_LOOKS[tiles.kind]
        layout.label(text="Showing a quick draft" if is_first else "Settings changed", icon="INFO")


class MoreBuildPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_more_build", "More Settings"
    bl_parent_id, bl_options = BuildPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        kind = obj.quadterra.kind
        foreign = _HEIGHTS_ONLY if kind == "voxels" else ("drop_cavities",)
        names = options.others(BuildSettings, (*_BUILD_FIRST[kind], *_GLOBE, *foreign, "scheduler"))
        options.draw(layout, obj.quadterra.building, BuildSettings, names)


class EditPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_edit", "Edit"

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state = obj.quadterra
        tool = context.workspace.tools.from_space_view3d_mode("OBJECT")
        names = [name for name, brush in BRUSHES.items() if brush.kind == state.kind]
        active = next((name for name in names if tool and tool.idname == tools.tool_id(name)), None)
        grid = layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True)
        for name in names:
            button = grid.operator(
                "quadterra.pick_brush", text=BRUSHES[name].label, depress=name == active
            )
            button.brush = name
        grid.operator("wm.tool_set_by_id", text="No Brush").name = tools.NO_BRUSH
        if active:
            tools.draw_settings(layout.column(), context, active)
        if active and BRUSHES[active].needs_material:
            if state.paint:
                entry = state.materials[state.paint - 1]
                layout.prop(
                    entry, "color", text=entry.label or f"Material {state.paint}", translate=False
                )
            elif state.kind == "heights":
                layout.operator("quadterra.add_natural_materials", icon="ADD")


class ShapesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_shapes", "With Objects"
    bl_parent_id, bl_options = EditPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        layout.operator("quadterra.stamp", icon="MESH_MONKEY")
        if obj.quadterra.kind == "heights":
            layout.operator("quadterra.flatten_along_curve", icon="CURVE_BEZCURVE")


class SourcesPanel(Panel):
    bl_idname, bl_label, bl_options = "QUADTERRA_PT_sources", "Sources", {"DEFAULT_CLOSED"}
    bl_order = 1

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        terrain = sessions.terrain_of(obj)
        if (made := terrain.defaults.get("generator")) is not None:
            text = f"Generator: Seed {made.get('seed', 0)}"
            layout.operator("quadterra.regenerate", text=text, icon="RNDCURVE")
        for index, link in enumerate(obj.quadterra.sources):
            column = layout.column(align=True)
            row = column.row()
            row.label(text=f"{link.name} ({Fidelity(link.fidelity).label})", translate=False)
            row.operator("quadterra.edit_source", text="", icon="PREFERENCES").index = index
            if len(link.files) == 1:
                column.prop(link.files[0], "path", text="")
        row = layout.row(align=True)
        row.operator("quadterra.add_source", text="Add", icon="ADD")
        row.operator("quadterra.reload", text="Reload", icon="FILE_REFRESH")
        if obj.quadterra.kind == "heights":
            layout.operator("quadterra.extend_horizon", icon="WORLD")
        if terrain.georeference and terrain.georeference.crs:
            layout.label(text=terrain.georeference.crs[:40], icon="URL", translate=False)
        for notice in terrain.notices:
            note(layout, context, notice, "INFO")


class FidelitiesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_fidelities", "What Is Fidelity?"
    bl_parent_id, bl_options = SourcesPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        note(layout, context, "Data never replaces better data. From worst to best:")
        for fidelity in Fidelity:
            note(layout.box(), context, f"{fidelity.label}: {fidelity.explanation}")


class ExportPanel(Panel):
    bl_idname, bl_label, bl_order = "QUADTERRA_PT_export", "Export", 2

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        state = obj.quadterra
        draw_format(layout, state.exporting)
        layout.prop(state, "directory")
        row = layout.row(align=True)
        row.scale_y = 1.4
        row.operator("quadterra.export", text="Export", icon="EXPORT").again = True
        row.menu(ExportMenu.bl_idname)
        layout.operator("quadterra.open_in_browser", icon="URL")


class GlobePanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_globe", "On the Globe"
    bl_parent_id, bl_options = ExportPanel.bl_idname, {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return super().poll(context) and (
            FORMATS[sessions.active(context).quadterra.exporting.format.lower()].has_globe
        )

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        options.draw(layout, obj.quadterra.building, BuildSettings, _GLOBE)


class OtherExportsPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_other_exports", "Other Ways Out"
    bl_parent_id, bl_options = ExportPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        text = "Voxel File" if obj.quadterra.kind == "voxels" else "Heightmap"
        layout.operator("quadterra.export_source", text=text, icon="IMAGE_DATA")
        layout.operator("quadterra.save_world", icon="WORLD")
        layout.operator("quadterra.make_real", icon="OUTLINER_OB_MESH")
