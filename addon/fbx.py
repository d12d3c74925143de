"""FBX for Unity and Unreal: a file per LOD chain, written by Blender's exporter."""

import json
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..core.formats import FORMATS
from ..core.formats.fbx.chains import Chain, chains
from ..core.formats.gltf.document import y_up
from ..core.formats.output import TileOutput
from ..core.meshing.parts import swatch_pixels, swatch_side
from ..core.support.images import decode_image, encode_image
from ..core.support.steps import Progress, Steps
from ..core.tiles.content import Part
from ..core.tiles.tileset import Tile
from .data.arrays import fill_mesh
from .fbx_exporter import ENGINES, Geometry, exported

SWATCH = 4
"""The texels along each colour of the palette's image: engines compress in blocks of this size."""


def register() -> None:
    FORMATS["fbx"] = FORMATS["fbx"]._replace(write=write)


def unregister() -> None:
    FORMATS["fbx"] = FORMATS["fbx"]._replace(write=None)


def write(output: TileOutput) -> Steps[bytes]:
    settings, listed = output.settings, []
    found = chains(output.tiles, settings.lods)
    for done, chain in enumerate(found, 1):
        name = f"Tile_{chain.tile.label}"
        with closing(_Maker(output)) as maker:
            objects = maker.objects(name, chain)
            # To compress blocks takes longer than to build them.
            compress = output.tiles.kind == "heights"
            content = exported(objects, maker.geometries, ENGINES[settings.engine], compress)
        output.replace(chain.tile, f"tiles/{name}.fbx", content)
        lods = chain.describe(settings.screen_error)
        listed.append({"file": f"tiles/{name}.fbx", "traits": chain.tile.traits, "lods": lods})
        yield Progress("Writing", done, len(found))
    about = {"name": output.tiles.name, "engine": settings.engine, "chains": listed}
    return json.dumps(about, indent=1).encode()


@dataclass(eq=False)
class _Maker:
    """Makes one chain's objects, and writes the images that they name."""

    output: TileOutput
    made: dict[tuple[str, str], Any] = field(default_factory=dict)
    """Data-blocks, by their kind and the name they were meant to have."""
    geometries: dict[Any, Geometry] = field(default_factory=dict)

    def close(self) -> None:
        bpy.data.batch_remove(list(self.made.values()))

    def _new(self, kind: str, name: str, *arguments: Any) -> Any:
        if (kind, name) not in self.made:
            self.made[kind, name] = getattr(bpy.data, kind).new(name, *arguments)
        return self.made[kind, name]

    def objects(self, name: str, chain: Chain) -> list[Any]:
        """Unity goes by the names' endings, and Unreal by the parent."""
        names = [f"{name}_LOD{number}" for number in range(len(chain.levels))]
        objects = [
            self._new("objects", name, self._mesh(name, level))
            for name, level in zip(names, chain.levels, strict=True)
        ]
        if self.output.settings.engine == "unity":
            return objects
        group = self._new("objects", name, None)
        group["fbx_type"] = "LodGroup"
        for member in objects:
            member.parent = group
        return [group, *objects]

    def _mesh(self, name: str, level: list[Tile]) -> Any:
        """A stand-in, with a flat triangle for each material."""
        output, mesh = self.output, self._new("meshes", name)
        geometry = self.geometries[mesh] = defaultdict(list)
        for tile in level:
            for part in output.tiles.content(tile).parts:
                material = self._material(tile, part)
                if material.name not in mesh.materials:
                    mesh.materials.append(material)
                self._extend(geometry, part, mesh.materials.find(material.name))
        count = len(mesh.materials)
        if count == 1:  # The exporter then writes one index for all faces.
            del geometry[b"Materials"]
        corners, faces = np.tile(np.eye(3), (count, 1)), np.arange(3 * count).reshape(-1, 3)
        fill_mesh(mesh, corners, faces, uvs=corners[:, :2], slots=np.arange(count))
        return mesh

    def _extend(self, geometry: dict[bytes, list[np.ndarray]], part: Part, slot: int) -> None:
        def append(name: bytes, values: np.ndarray) -> np.int32:
            """Returns the index of the first row."""
            geometry[name].append(np.ascontiguousarray(values, np.float64))
            return np.int32(sum(map(len, geometry[name])) - len(values))

        mesh, engine = part.mesh, ENGINES[self.output.settings.engine]
        turned = y_up if engine.up == "Y" else np.asarray
        corners = mesh.triangles + append(b"Vertices", turned(mesh.positions))
        geometry[b"Vertices"][-1] *= engine.units_per_metre
        corners[:, 2] ^= -1  # This marks a face's last corner.
        geometry[b"PolygonVertexIndex"].append(corners)
        geometry[b"Materials"].append(np.full(len(corners), slot, np.int32))
        normals, indices = _normals(part)
        geometry[b"NormalsIndex"].append(indices + append(b"Normals", turned(normals)))
        uvs, indices = self._uvs(part)
        geometry[b"UVIndex"].append(indices + append(b"UV", uvs))

    def _uvs(self, part: Part) -> tuple[np.ndarray, np.ndarray]:
        """Places in the image, and each corner's index among them.

        Engines' own shaders ignore vertex colours, so faces point at swatches.
        """
        mesh, side = part.mesh, swatch_side(len(self.output.tiles.shadings.colors))
        if mesh.uvs is not None:
            return abs(mesh.uvs - (0, 1)), mesh.triangles
        indices = np.zeros(len(mesh.triangles), np.uint16)
        if mesh.vertex_materials is not None:
            indices = mesh.vertex_materials.take(mesh.triangles[:, 0])
        rows, columns = np.divmod(np.arange(int(indices.max()) + 1), side)
        return (np.c_[columns, rows] + 0.5) / side, indices.astype(np.int32).repeat(3)

    def _material(self, tile: Tile, part: Part) -> Any:
        from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

        shading, shadings = part.shading, self.output.tiles.shadings
        name = shading.name if part.mesh.uvs is None else f"ground_{tile.label}"
        if ("materials", name) in self.made:
            return self.made["materials", name]
        material = self._new("materials", name)
        if not material.node_tree:
            material.use_nodes = True
        shader: Any = PrincipledBSDFWrapper(material, is_readonly=False)  # pyright: ignore
        shader.base_color = 1, 1, 1
        shader.roughness, shader.metallic = shading.roughness, shading.metalness
        images = self._tile_images(tile) or {"color": self._palette_image()}
        shader.base_color_texture.image = images["color"]
        shader.base_color_texture.extension = "EXTEND"
        if "normal" in images:
            shader.normalmap_texture.extension = "EXTEND"
            shader.normalmap_texture.image = images["normal"]
        if shading.emission:
            shader.emission_color_texture.image = images["color"]
            shader.emission_strength = shading.emission
        if shading.transparent:
            shader.alpha = shadings.colors[part.mesh.vertex_materials, 3].mean()
        return material

    def _tile_images(self, tile: Tile) -> dict[str, Any]:
        images = {}
        for role, (content, suffix) in self.output.tiles.textures(tile).items():
            if role == "normal" and self.output.settings.engine == "unreal":
                content = encode_image(decode_image(content) ^ np.uint8([0, 255, 0]), suffix)
            name = f"Tile_{tile.label}_{role}.{suffix}"
            self.output.replace(tile, f"tiles/{name}", content)
            images[role] = self._image(name)
        return images

    def _palette_image(self) -> Any:
        if "tiles/palette.png" not in self.output.folder.sizes:
            pixels = swatch_pixels(self.output.tiles.shadings.colors)
            pixels = pixels[::-1].repeat(SWATCH, axis=0).repeat(SWATCH, axis=1)
            self.output.folder.replace("tiles/palette.png", encode_image(pixels, "png"))
        return self._image("palette.png")

    def _image(self, name: str) -> Any:
        """A stand-in: the file holds only its name."""
        return self._new("images", name, 1, 1)


def _normals(part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Normals, and each corner's index among them. Blocks have only six."""
    mesh = part.mesh
    assert mesh.normals is not None
    if not part.shading.is_faceted:
        return mesh.normals, mesh.triangles
    codes = mesh.normals.take(mesh.triangles[:, 0], axis=0) @ np.float32([1, 2, 3])
    indices = (codes + 2 + (codes < 0)).astype(np.int32)
    return np.vstack([0 - np.eye(3)[::-1], np.eye(3)]), indices.repeat(3)
