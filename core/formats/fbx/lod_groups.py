"""FBX for Unity and Unreal: one file, with a LOD group for each chain.

An engine's project refers to the file by its name, so there is only one, which is replaced whole.
"""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ...meshing.parts import swatch_pixels, swatch_side
from ...support.images import encode_image
from ...support.steps import Progress, Steps
from ...tiles.content import Part
from ...tiles.tileset import Tile
from ..gltf.document import y_up
from ..output import TileOutput
from .chains import chains
from .engines import ENGINES, Engine, green_down
from .instances import FbxInstances
from .records import Id
from .scene import ROOT, FbxScene, Indexed, Polygons, writing_scene

ENTRY = "terrain.fbx"
SWATCH = 4
"""The texels along each colour of the palette's image: engines compress in blocks of this size."""


def write(output: TileOutput) -> Steps[Path]:
    tiles, settings, path = output.tiles, output.settings, output.folder.draft()
    engine, found = ENGINES[settings.engine], chains(tiles, settings.lods)
    listed = [chain.describe(settings.screen_error) for chain in found]
    about = {"name": tiles.name, "engine": settings.engine, "chains": listed}
    output.attach("terrain.json", json.dumps(about, indent=1).encode())
    instances = FbxInstances(output, engine)
    yield from instances.gather()
    with path.open("wb") as file, writing_scene(file, engine.up, engine.units_per_metre) as scene:
        converter = _PartConverter(output, scene, engine)
        terrain = scene.group("Terrain", "Null", ROOT, output.attached)
        for done, chain in enumerate(found, 1):
            start, group = file.tell(), scene.group(chain.name, engine.group, terrain, {})
            waters = []
            for number, level in enumerate(chain.levels):
                solid, water = [], []
                for tile in level:
                    for part in tiles.content(tile).parts:
                        (solid if part.shading.collides else water).append(
                            converter.polygons(tile, part)
                        )
                scene.mesh(f"{chain.name}_LOD{number}", solid, group)
                waters.append(water)
                yield Progress("Writing", done, len(found))
            # Apart from the ground, since engines make a collider of a whole mesh.
            if waters := [water for water in waters if water]:
                group = scene.group(name := f"Water_{chain.name}", engine.group, terrain, {})
                for number, water in enumerate(waters):
                    scene.mesh(f"{name}_LOD{number}", water, group)
            output.sizes[chain.tile.key] += file.tell() - start
        instances.write(scene, terrain)
    return path


@dataclass(eq=False)
class _PartConverter:
    """Writes the materials and images that parts need, once each."""

    output: TileOutput
    scene: FbxScene
    engine: Engine
    materials: dict[str, Id] = field(default_factory=dict)

    def polygons(self, tile: Tile, part: Part) -> Polygons:
        turned = y_up if self.engine.up == "y" else np.asarray
        points = turned(part.mesh.positions).astype(float) * self.engine.units_per_metre
        normals, corners = _normals(part)
        name = f"{part.name}_{tile.label}" if part.images else part.name
        if name not in self.materials:
            self.materials[name] = self._material(name, tile, part)
        return Polygons(
            self.materials[name],
            Indexed(points, part.mesh.triangles),
            Indexed(turned(normals), corners),
            self._uvs(part),
            is_smooth=not part.shading.is_faceted,
        )

    def _uvs(self, part: Part) -> Indexed:
        """Engines' own shaders ignore vertex colours, so faces with no image point at swatches."""
        mesh, side = part.mesh, swatch_side(len(self.output.tiles.shadings.colors))
        if mesh.uvs is not None:
            return Indexed(abs(mesh.uvs - (0, 1)), mesh.triangles)
        indices = np.zeros(len(mesh.triangles), np.int32)
        if mesh.vertex_materials is not None:
            indices[:] = mesh.vertex_materials.take(mesh.triangles[:, 0])
        rows, columns = np.divmod(np.arange(indices.max() + 1, dtype=np.int32), side)
        return Indexed((np.c_[columns, rows] + 0.5) / side, indices.repeat(3).reshape(-1, 3))

    def _material(self, name: str, tile: Tile, part: Part) -> Id:
        images, color, materials = {}, (1.0, 1.0, 1.0, 1.0), part.mesh.vertex_materials
        for role, (data, suffix) in part.images.items():
            if role == "normal" and self.engine.has_green_down:
                data = green_down(data, suffix)
            images[role] = "tiles/" + self.output.add(tile, f"{role}.{suffix}", data)
        if images and part.shading.transparent:
            images["alpha"], color = images["color"], (1.0, 1.0, 1.0, part.shading.color[3])
        if materials is not None and not images:
            images["color"] = self._palette_image
            if part.shading.emission:
                images["emission"] = self._palette_image
            if part.shading.transparent:
                color = 1.0, 1.0, 1.0, self.output.tiles.shadings.colors[materials, 3].mean()
        return self.scene.material(
            name, part.shading, color if images else part.shading.color, images
        )

    @cached_property
    def _palette_image(self) -> str:
        pixels = swatch_pixels(self.output.tiles.shadings.colors)
        pixels = pixels[::-1].repeat(SWATCH, axis=0).repeat(SWATCH, axis=1)
        return "tiles/" + self.output.add_shared("palette", "png", encode_image(pixels, "png"))


def _normals(part: Part) -> Indexed:
    """Blocks have only six."""
    mesh = part.mesh
    assert mesh.normals is not None
    if not part.shading.is_faceted:
        return Indexed(mesh.normals, mesh.triangles)
    faces = mesh.normals.take(mesh.triangles[:, 0], axis=0)
    # Whole numbers that tell the six apart, however the terrain is turned.
    codes = np.rint(faces * np.float32(1 << 16)).astype(np.int64) @ np.array(
        [1, 1 << 20, 1 << 40], np.int64
    )
    _, first, indices = np.unique(codes, return_index=True, return_inverse=True)
    return Indexed(faces[first], indices.astype(np.int32).repeat(3).reshape(-1, 3))
