"""The materials of height tiles: baked images, under the textures of the palette if it has any."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...core.materials import blending
from ...core.materials.colors import to_linear
from ...core.materials.palette import Palette
from ...core.tiles.content import GridStandIn, Splat, Texture
from ...core.tiles.runner import digest
from ..data.arrays import set_pixels
from . import ground_nodes, shading
from .nodes import Graph, Wire

MAX_IMAGES = 24
"""What EEVEE leaves to a material. A tile that would need more loses its last normal maps."""
LOOK = "quadterra_look"
"""On a material: what its nodes were made from."""


class GroundMaterials:
    """Holds Blender data, so it must not outlive an undo."""

    def __init__(self, palette: Palette) -> None:
        self.palette = palette
        self.fade = blending.fade_distance(palette)
        looks = [
            (index, m.color, m.roughness, m.textures.pattern, m.textures.size, m.textures.shuffle)
            for index, m in enumerate(palette, 1)
            if m.textures
        ]
        self.mark = digest(looks) if looks else ""
        """Changes with all that the materials take from the palette."""

    def of_tile(self, name: str, images: Mapping[str, Texture], splat: Splat | None) -> Any:
        layers, weights = splat or ((), ())
        material = self._copy(name, layers, "normal" in images)
        for role, image in (*images.items(), *zip(_weight_roles(layers), weights, strict=True)):
            own = shading.packed_image(f"{name} {role.title()}", image, role != "color")
            material.node_tree.nodes[role].image = own
        return material

    def of_stand_in(self, name: str, stand_in: GridStandIn, earlier: Any) -> Any:
        """`earlier` is the material of the stand-in before, which is painted again if it fits."""
        material, layers = earlier, stand_in.materials
        if not earlier or earlier.get(LOOK) != self._look(layers, False):
            material = self._copy(name, layers, False)
        _paint(material, stand_in)
        return material

    def repainted(self, material: Any, stand_in: GridStandIn) -> Any:
        """A tile's material with the present palette, until the build bakes its images again."""
        normal = material.node_tree.nodes.get("normal")
        if material.get(LOOK) != self._look(stand_in.materials, bool(normal)):
            material = self._copy(material.name, stand_in.materials, bool(normal))
            if normal:
                material.node_tree.nodes["normal"].image = normal.image
        _paint(material, stand_in)
        return material

    def _look(self, layers: Sequence[int], has_normals: bool) -> str:
        return digest(layers, has_normals, self.mark if layers else "")[:16]

    def _copy(self, name: str, layers: Sequence[int], has_normals: bool) -> Any:
        """Copying nodes is far quicker than making them."""
        look = self._look(layers, has_normals)
        key = f"{ground_nodes.PREFIX} {look}"
        template: Any = bpy.data.materials.get((key, None))  # pyright: ignore
        template = template or self._template(key, layers, has_normals)
        material = template.copy()
        material.name, material[LOOK] = name, look
        return material

    def _template(self, name: str, layers: Sequence[int], has_normals: bool) -> Any:
        material, surface = shading.new_material(name, "tile")
        graph = Graph(material.node_tree)
        surface.inputs["Specular IOR Level"].default_value = blending.MIRRORED / 0.08
        color = baked = graph.node("TexImage", name="color", extension="EXTEND")[0]
        if has_normals:
            texels = graph.node("TexImage", name="normal", extension="EXTEND")[0]
            normal = graph.node("NormalMap", None, texels)[0]
        else:
            normal = graph.node("NewGeometry")[1]
        if sums := self._layers(graph, layers, normal):
            finished = graph.call(ground_nodes.finish(), baked, normal, self.fade, *sums)
            color, roughness, normal = finished
            graph.feed(surface.inputs["Roughness"], roughness)
        graph.feed(surface.inputs["Base Color"], color)
        graph.feed(surface.inputs["Normal"], normal)
        material.node_tree.nodes.active = baked.socket.node  # Solid shading shows this one.
        return material

    def _layers(self, graph: Graph, layers: Sequence[int], normal: Wire) -> list[Wire]:
        weights, roles = [], _weight_roles(layers)
        for role in roles:
            three, fourth = graph.node("TexImage", name=role, extension="EXTEND")
            weights += [*three.split(), fourth]
        materials = [self.palette.get(index) for index in layers]
        patterns = list(dict.fromkeys(m.textures.pattern for m in materials if m.textures))
        with_relief, sums = patterns[: MAX_IMAGES - 2 - len(roles) - len(patterns)], []
        sides = graph.call(ground_nodes.sides(), normal)[0] if patterns else None
        for index, material, weight in zip(layers, materials, weights, strict=False):
            if textures := material.textures:
                group = ground_nodes.layer(textures, textures.pattern in with_relief)
                tint = tuple(to_linear(material.color[:3]).tolist())
                own = tint, material.roughness, textures.size, float(textures.shuffle), float(index)
                sums = graph.call(group, *own, weight, sides, *sums, label=material.name)
        return sums


def _weight_roles(layers: Sequence[int]) -> list[str]:
    return [f"weights {number}" for number in range((len(layers) + 3) // 4)]


def _paint(material: Any, stand_in: GridStandIn) -> None:
    weights = zip(_weight_roles(stand_in.materials), stand_in.weights, strict=True)
    for role, pixels in ("color", stand_in.colors), *weights:
        node = material.node_tree.nodes[role]
        if not node.image:
            name = f"{material.name} {role.title()}"
            node.image = shading.new_image(name, pixels.shape, is_data=role != "color")
        set_pixels(node.image, pixels)
