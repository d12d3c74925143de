"""The buttons of the textures panel."""

from dataclasses import replace
from typing import Any

from bpy import props

from ...core.materials.textures import MAPS
from ...core.terrain.base import Terrain
from ..data import textures
from ..data.paths import path_of
from .base import FileChooser, Operator, path_property, patterns
from .palette import NeedsMaterial, PaletteEdit

_MAP = props.EnumProperty(name="Map", items=[(name, name.title(), "") for name in MAPS])


class LoadTexture(FileChooser, NeedsMaterial, PaletteEdit):
    """Give the active material an image that tiles. A copy is kept with the terrain"""

    bl_idname, bl_label = "quadterra.load_texture", "Load Texture"
    bl_options = {"UNDO"}
    kinds = ("heights",)
    filepath: path_property()
    filter_glob: patterns([".png", ".jpg", ".jpeg", ".tif", ".tiff", ".tga", ".exr", ".webp"])
    map: _MAP

    def edit(self, terrain: Terrain, state: Any) -> None:
        old = terrain.palette.get(state.paint)
        terrain.palette.set(state.paint, textures.with_file(old, self.map, path_of(self.filepath)))


class ClearTexture(NeedsMaterial, PaletteEdit):
    """Take this image from the active material"""

    bl_idname, bl_label = "quadterra.clear_texture", "Clear Texture"
    bl_options = {"UNDO"}
    kinds = ("heights",)
    map: _MAP

    def edit(self, terrain: Terrain, state: Any) -> None:
        material = terrain.palette.get(state.paint)
        if material.textures:
            left = replace(material.textures, **{self.map: None})
            left = left if left.preset or left.images else None
            terrain.palette.set(state.paint, replace(material, textures=left))


class RetakeTextures(NeedsMaterial, Operator):
    """Copy the images of the Blender material again, as it is now"""

    bl_idname, bl_label = "quadterra.retake_textures", "Take Again"
    bl_options = {"UNDO"}
    kinds = ("heights",)

    def act(self, context: Any, obj: Any) -> None:
        obj.quadterra.materials[obj.quadterra.paint - 1].taken = None
        textures.take_chosen(obj)
        self.catch_up(obj)
