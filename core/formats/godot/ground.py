"""The ground shader in a Godot scene, with a material for each tile that has textures."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from string import Template

import numpy as np

from ...materials import blending
from ...materials.colors import to_linear
from ...materials.surfaces import PackedTextures, resized, surface_of
from ...support.images import encode_image
from ...support.steps import Progress, Steps
from ...tiles.tileset import Tile
from ..output import TileOutput
from .importing import ARRAY_SETTINGS, IMAGE_SETTINGS, add_imported


class GroundShading:
    def __init__(self, output: TileOutput) -> None:
        self.output, self.palette = output, output.tiles.palette
        self._surfaces: dict[str, PackedTextures] = {}
        """By pattern, in the order of the arrays' slices."""
        self._files: dict[str, str] = {}
        """The resource lines of images, by id."""
        self._materials: list[str] = []

    def override(self, tile: Tile, images: Mapping[str, str]) -> list[str]:
        """The properties that give a tile's mesh its material. `images` are the ground's files."""
        if not (splat := self.output.tiles.splat(tile)):
            return []
        files = {"baked": images["color"], "normals": images["normal"]}
        for number, image in enumerate(splat.weights):
            file = add_imported(self.output, "weights", "png", image.data, IMAGE_SETTINGS)
            files[f"weights_{number}"] = file
        layers, tints, means = zip(*map(self._layer, splat.materials), strict=True)
        values = {
            **{name: self._linked("Texture2D", file) for name, file in files.items()},
            **{name: f'ExtResource("{name}")' for name in ("albedos", "reliefs")},
            "layer_count": len(layers),
            "layers": _floats(layers),
            "tints": _floats(tints),
            "means": _floats(means),
            "fade_distance": blending.fade_distance(self.palette),
        }
        name = f"Ground_{tile.label}"
        lines = [
            f'[sub_resource type="ShaderMaterial" id="{name}"]',
            'shader = SubResource("Ground")',
        ]
        lines += (f"shader_parameter/{key} = {value}" for key, value in values.items())
        self._materials.append("\n".join(lines))
        return [f'surface_material_override/0 = SubResource("{name}")']

    def resources(self) -> Steps[list[str]]:
        """The sections that the overrides rely on. They follow the scene's other resources."""
        if not self._materials:
            return []
        side = max(len(surface.albedo) for surface in self._surfaces.values())
        for done, role in enumerate(("albedo", "relief")):
            yield Progress("Writing textures", done, 2)
            slices = [resized(getattr(own, role), side) for own in self._surfaces.values()]
            png, settings = encode_image(np.vstack(slices), "png"), ARRAY_SETTINGS % len(slices)
            file = add_imported(self.output, f"{role}s", "png", png, settings)
            self._linked("CompressedTexture2DArray", file, f"{role}s")
        shader = f'[sub_resource type="Shader" id="Ground"]\ncode = "{shader_code()}"'
        return ["\n".join(self._files.values()), shader, *self._materials]

    def _layer(self, index: int) -> tuple[list[float], ...]:
        material = self.palette.get(index)
        textures = material.textures
        assert textures
        if textures.pattern not in self._surfaces:
            self._surfaces[textures.pattern] = surface_of(textures)
        surface, number = (
            self._surfaces[textures.pattern],
            [*self._surfaces].index(textures.pattern),
        )
        return (
            [number, textures.size, textures.shuffle],
            [*to_linear(material.color[:3]), material.roughness],
            [*surface.mean_color, surface.mean_roughness],
        )

    def _linked(self, kind: str, file: str, name: str = "") -> str:
        name = name or file.replace(".", "_").replace("-", "m")
        self._files[name] = f'[ext_resource type="{kind}" path="tiles/{file}" id="{name}"]'
        return f'ExtResource("{name}")'


def shader_code() -> str:
    constants = [
        f"const float {name} = {value};"
        if isinstance(value, float)
        else f"const vec3 {name} = vec3{value};"
        for name, value in vars(blending).items()
        if name.isupper() and isinstance(value, float | tuple)
    ]
    template = Template(Path(__file__).with_suffix(".gdshader").read_text("utf-8"))
    return template.substitute(constants="\n".join(constants))


def _floats(rows: Iterable[Iterable[float]]) -> str:
    return f"PackedFloat32Array({', '.join(f'{value:.6g}' for row in rows for value in row)})"
