"""The Terrain tab: its first panel, with the terrain's tiles and sources."""

from typing import Any

import bpy
import numpy as np

from ...core.settings import BuildSettings
from ...core.terrain.fidelity import Fidelity
from ..data import creating, options, sessions
from ..data.wording import with_labels
from ..jobs import tasks
from ..operators.base import TERRAINS
from .base import Panel, folded, note
from .file_summary import length, tile_count
from .menus import NewMenu

_BUILD_FIRST = {
    "heights": ("max_error", "quality", "textures", "drape"),
    "voxels": ("max_error", "quality", "drop_cavities"),
}
GLOBE = "placement", "location", "geoid_offset"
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
            layout.progress(text=f"{stage} (Esc stops)", factor=done / max(total, 1))
        elif obj:
            _draw_status(layout, context, obj)
        if obj and obj.quadterra.kind in TERRAINS:
            _draw_build(layout, context, obj)


def _draw_terrains(layout: Any, context: Any, active: Any) -> None:
    row = layout.row(align=True)
    column = row.column(align=True)
    for obj in sessions.terrains(context.scene):
        icon = {"heights": "RNDCURVE", "voxels": "MESH_CUBE"}.get(obj.quadterra.kind, "HIDE_OFF")
        details = {"text": obj.name, "translate": False, "icon": icon, "depress": obj == active}
        column.operator("quadterra.select", **details).name = obj.name
    row.operator("quadterra.frame", text="", icon="ZOOM_SELECTED")
    row.menu(NewMenu.bl_idname, text="", icon="ADD")


def _size(obj: Any) -> np.ndarray:
    """East and north, in metres."""
    if obj.quadterra.kind != "heights":
        return np.ptp(creating.extent(obj), axis=0)[:2]
    terrain = sessions.terrain_of(obj)  # The tiles' boxes also hold the trees on the edge.
    return np.ptp(np.reshape(terrain.cell_rect, (2, 2)), axis=0) * terrain.cell_size


def _draw_status(layout: Any, context: Any, obj: Any) -> None:
    session = sessions.session_of(obj)
    if session.problem:
        note(layout, context, session.problem, "ERROR")
        return
    try:
        east, north = _size(obj)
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


def _draw_build(layout: Any, context: Any, obj: Any) -> None:
    row = layout.row()
    row.scale_y = 1.3
    row.operator("quadterra.build", icon="MOD_TRIANGULATE")
    try:
        _draw_build_status(layout, obj)
    except tasks.FAILURES as error:
        note(layout, context, tasks.message(error), "ERROR")


def _draw_build_status(layout: Any, obj: Any) -> None:
    if not (tiles := sessions.tiles_of(obj)):
        layout.label(text="Build to see the terrain", icon="INFO")
        return
    # These change no tile of the scene.
    same = {name: getattr(tiles.settings, name) for name in (*GLOBE, "workers")}
    if tiles.settings == sessions.settings_of(obj, **same):
        layout.label(text=f"{tile_count(len(tiles))}, true to {length(tiles.max_error)}")
    else:
        is_first = tiles.settings == creating.FIRST_LOOKS[tiles.kind]
        layout.label(text="Showing a quick draft" if is_first else "Settings changed", icon="INFO")


class BuildPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_build", "Build Settings"
    bl_parent_id, bl_options = TerrainPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        kind, building = obj.quadterra.kind, obj.quadterra.building
        options.draw(layout.column(), building, BuildSettings, _BUILD_FIRST[kind])
        if body := folded(layout, "build", "More"):
            foreign = _HEIGHTS_ONLY if kind == "voxels" else ("drop_cavities",)
            shown = *_BUILD_FIRST[kind], *GLOBE, *foreign, "scheduler"
            options.draw(body, building, BuildSettings, options.others(BuildSettings, shown))


class SourcesPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_sources", "Sources"
    bl_parent_id, bl_options = TerrainPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        terrain = sessions.terrain_of(obj)
        if (made := terrain.defaults.get("generator")) is not None:
            text = f"Generator: Seed {made.get('seed', 0)}"
            layout.operator("quadterra.regenerate", text=text, icon="RNDCURVE")
        for index, link in enumerate(obj.quadterra.sources):
            column = layout.column(align=True)
            row = column.row()
            row.label(text=link.name, translate=False)
            row.operator("quadterra.edit_source", text="", icon="PREFERENCES").index = index
            if len(link.files) == 1:
                column.prop(link.files[0], "path", text="")
            if len(obj.quadterra.sources) > 1:
                column.label(text=f"Data Quality: {Fidelity(link.fidelity).label}")
        row = layout.row(align=True)
        row.operator("quadterra.add_source", text="Add", icon="ADD")
        row.operator("quadterra.reload", text="Reload", icon="FILE_REFRESH")
        if obj.quadterra.kind == "heights":
            layout.operator("quadterra.extend_horizon", icon="WORLD")
        if terrain.georeference and terrain.georeference.crs:
            layout.label(text=terrain.georeference.crs[:40], icon="URL", translate=False)
        for notice in terrain.notices:
            note(layout, context, with_labels(notice), "INFO")
