"""The ways out."""

from typing import Any

from ...core.formats import FORMATS
from ...core.settings import BuildSettings
from ..data import options, sessions
from ..operators.exporting import draw_format
from .base import Panel
from .menus import ExportMenu
from .panels import GLOBE


class ExportPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_export", "Export"

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        row = layout.row(align=True)
        row.scale_y = 1.3
        row.operator("quadterra.export", text="Export", icon="EXPORT").again = True
        row.menu(ExportMenu.bl_idname)
        layout.prop(obj.quadterra, "directory")
        draw_format(layout.column(), obj.quadterra.exporting)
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
        options.draw(layout, obj.quadterra.building, BuildSettings, GLOBE)


class OtherExportsPanel(Panel):
    bl_idname, bl_label = "QUADTERRA_PT_other_exports", "Other Ways Out"
    bl_parent_id, bl_options = ExportPanel.bl_idname, {"DEFAULT_CLOSED"}

    def show(self, layout: Any, context: Any, obj: Any) -> None:
        text = "Voxel File" if obj.quadterra.kind == "voxels" else "Heightmap"
        layout.operator("quadterra.export_source", text=text, icon="IMAGE_DATA")
        layout.operator("quadterra.save_world", icon="WORLD")
        layout.operator("quadterra.make_real", icon="OUTLINER_OB_MESH")
