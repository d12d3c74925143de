"""The water shader in a Godot scene, with a material for each tile that has water."""

from collections.abc import Callable, Mapping
from pathlib import Path

from ...meshing.parts import WATER
from ...tiles.content import Part, TileContent
from ...tiles.tileset import Tile


class WaterShading:
    def __init__(self) -> None:
        self.files: list[str] = []
        """The resource lines of images."""
        self._materials: list[str] = []

    def override(
        self, tile: Tile, content: TileContent, images: Callable[[Part], Mapping[str, str]]
    ) -> list[str]:
        """The properties that give a tile's water its material."""
        for surface, part in enumerate(content.parts):
            if part.name == WATER.name and part.images:
                name, file = f"Water_{tile.label}", images(part)["color"]
                self.files.append(
                    f'[ext_resource type="Texture2D" path="tiles/{file}" id="{name}"]'
                )
                self._materials.append(
                    f'[sub_resource type="ShaderMaterial" id="{name}"]\n'
                    'render_priority = -1\nshader = SubResource("Water")\n'
                    f'shader_parameter/depths = ExtResource("{name}")'
                )
                return [f'surface_material_override/{surface} = SubResource("{name}")']
        return []

    def resources(self) -> list[str]:
        """The sections that the overrides rely on. They follow all files."""
        code = Path(__file__).with_suffix(".gdshader").read_text("utf-8")
        shader = f'[sub_resource type="Shader" id="Water"]\ncode = "{code}"'
        return [shader, *self._materials] if self._materials else []
