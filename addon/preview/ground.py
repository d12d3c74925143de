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
from .nodes import Graph, Operand, Wire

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
        material, plain = shading.new_material(name, "tile")
        graph = Graph(material.node_tree)

        def image(role: str) -> list[Wire]:
            return graph.node("TexImage", name=role, extension="EXTEND")

        baked, weights = image("color")[0], []
        if has_normals:
            normal = graph.node("NormalMap", None, image("normal")[0])[0]
        else:
            normal = graph.node("NewGeometry")[1]
        for three, fourth in map(image, _weight_roles(layers)):
            weights += [*three.split(), fourth]
        _shade(graph, plain, baked, 1.0, normal)
        if any(self.palette.get(index).textures for index in layers):
            graph.tree.nodes.remove(plain.outputs[0].links[0].to_node)
            for engine in "EEVEE", "CYCLES":
                sums = self._sums(graph, layers, weights, normal, engine == "CYCLES")
                look = graph.call(ground_nodes.finish(), baked, normal, self.fade, *sums)
                shader = _shade(graph, graph.node("BsdfPrincipled")[0].socket.node, *look)
                if engine == "CYCLES":  # Bounced light shows no detail, so it skips the textures.
                    bounced = graph.node("LightPath")[2]
                    shader = graph.node(
                        "MixShader", bounced, shader, Wire(graph, plain.outputs[0])
                    )[0]
                graph.node("OutputMaterial", shader, target=engine)
        graph.tree.nodes.active = baked.socket.node  # Solid shading shows this one.
        return material

    def _sums(
        self,
        graph: Graph,
        layers: Sequence[int],
        weights: list[Wire],
        normal: Wire,
        is_cycles: bool,
    ) -> list[Wire]:
        materials = [self.palette.get(index) for index in layers]
        patterns = list(dict.fromkeys(m.textures.pattern for m in materials if m.textures))
        spare = len(patterns) if is_cycles else MAX_IMAGES - 2 - len(weights) // 4 - len(patterns)
        shared, sums = graph.call(ground_nodes.shared_inputs(is_cycles), normal), []
        for material, weight in zip(materials, weights, strict=False):
            if textures := material.textures:
                group = ground_nodes.layer(
                    textures, textures.pattern in patterns[:spare], is_cycles
                )
                tint = tuple(to_linear(material.color[:3]).tolist())
                own = tint, material.roughness, textures.size, float(textures.shuffle)
                sums = graph.call(group, *own, weight, *shared, *sums, label=material.name)
        return sums


def _shade(graph: Graph, surface: Any, color: Wire, roughness: Operand, normal: Wire) -> Wire:
    graph.feed(surface.inputs["Base Color"], color)
    graph.feed(surface.inputs["Roughness"], roughness)
    graph.feed(surface.inputs["Normal"], normal)
    level = blending.MIRRORED / 0.08
    mirrored = graph.math("MULTIPLY_ADD", roughness, -level, level)
    graph.feed(surface.inputs["Specular IOR Level"], mirrored)
    return Wire(graph, surface.outputs[0])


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
