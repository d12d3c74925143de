"""Every way in and out, in the sidebar's menus and in Blender's."""

from typing import Any

import bpy

from ..operators.exporting import PRESETS

_FILES = [
    ("import_heightmap", "Heightmap or Lidar", "IMAGE_DATA"),
    ("import_voxels", "Voxels", "MESH_CUBE"),
    ("import_volume", "OpenVDB Volume", "VOLUME_DATA"),
    ("import_world", "Saved World", "WORLD"),
    ("import_export", "Preview of an Export", "HIDE_OFF"),
]


class NewMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_new", "Terrain"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("quadterra.generate", text="Generate...", icon="RNDCURVE")
        layout.separator()
        for name, text, icon in _FILES:
            layout.operator(f"quadterra.{name}", text=f"{text}...", icon=icon)
        layout.separator()
        layout.operator("quadterra.from_image", text="From Image...", icon="IMAGE")
        layout.operator("quadterra.from_object", text="From Object...", icon="OBJECT_DATA")
        layout.operator("quadterra.make_blocky", text="Blocky Copy...", icon="MOD_REMESH")
        layout.operator("quadterra.flat_mesh", text="Flat 2D Mesh...", icon="MESH_GRID")


class PaletteMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_palette", "Palette Specials"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("quadterra.add_natural_materials")
        layout.operator("quadterra.merge_materials", text="Merge Similar...")
        layout.separator()
        layout.operator("quadterra.load_palette", text="Load...", icon="FILEBROWSER")
        layout.operator("quadterra.save_palette", text="Save...", icon="FILE_TICK")


class ExportMenu(bpy.types.Menu):
    bl_idname, bl_label = "QUADTERRA_MT_export", "Export For"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for name, preset in PRESETS.items():
            layout.operator("quadterra.export", text=f"{preset.label}...").preset = name
        layout.separator()
        layout.operator("quadterra.export", text="Other...", icon="PRESET")


def _imports(menu: Any, context: Any) -> None:
    menu.layout.operator("quadterra.import_heightmap", text="Terrain Heightmap (.tif, .laz, ...)")
    menu.layout.operator("quadterra.import_voxels", text="Terrain Voxels (.vox, .mca, ...)")


def _exports(menu: Any, context: Any) -> None:
    menu.layout.menu(ExportMenu.bl_idname, text="Terrain Tiles")
    menu.layout.operator("quadterra.export_source", text="Terrain Heightmap or Voxels")


def _additions(menu: Any, context: Any) -> None:
    menu.layout.menu(NewMenu.bl_idname, icon="RNDCURVE")


_ENTRIES = {
    "TOPBAR_MT_file_import": _imports,
    "TOPBAR_MT_file_export": _exports,
    "VIEW3D_MT_add": _additions,
}


def register() -> None:
    for menu, entries in _ENTRIES.items():
        getattr(bpy.types, menu).append(entries)


def unregister() -> None:
    for menu, entries in _ENTRIES.items():
        getattr(bpy.types, menu).remove(entries)
