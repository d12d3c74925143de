"""FBX for Unity and Unreal: a file per LOD chain, written by Blender's exporter."""

import json
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np

from ..core.export import FORMATS
from ..core.export.chains import Chain, chains
from ..core.export.writing import Writing
from ..core.images import decode_image, encode_image
from ..core.meshing.parts import Part, swatch_pixels, swatch_side
from ..core.steps import Progress, Steps
from ..core.tiles.tileset import Tile
from .arrays import fill_mesh

ENGINES: dict[str, dict[str, Any]] = {
    # Metres with y up, and centimetres with z up.
    "unity": {"axis_forward": "-Z", "axis_up": "Y", "apply_scale_options": "FBX_SCALE_ALL"},
    "unreal": {"axis_forward": "Y", "axis_up": "Z", "apply_scale_options": "FBX_SCALE_NONE"},
}
SWATCH = 4
"""The texels along each colour of the palette's image: engines compress in blocks of this size."""


def register() -> None:
    FORMATS["fbx"] = FORMATS["fbx"]._replace(write=write)


def unregister() -> None:
    FORMATS["fbx"] = FORMATS["fbx"]._replace(write=None)


def write(writing: Writing) -> Steps[bytes]:
    settings, listed = writing.settings, []
    found = chains(writing.tiles, settings.lods)
    for done, chain in enumerate(found, 1):
        name = f"Tile_{chain.tile.label}"
        with closing(_Maker(writing)) as maker:
            objects = maker.objects(name, chain)
            writing.replace(chain.tile, f"tiles/{name}.fbx", _exported(objects, settings.engine))
        lods = chain.describe(settings.screen_error)
        listed.append({"file": f"tiles/{name}.fbx", "traits": chain.tile.traits, "lods": lods})
        yield Progress("Writing", done, len(found))
    about = {"name": writing.tiles.name, "engine": settings.engine, "chains": listed}
    return json.dumps(about, indent=1).encode()


@dataclass(eq=False)
class _Maker:
    """Makes one chain's objects, and writes the images that they name."""

    writing: Writing
    made: dict[tuple[str, str], Any] = field(default_factory=dict)
    """Data-blocks, by their kind and the name they were meant to have."""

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
        if self.writing.settings.engine == "unity":
            return objects
        group = self._new("objects", name, None)
        group["fbx_type"] = "LodGroup"
        for member in objects:
            member.parent = group
        return [group, *objects]

    def _mesh(self, name: str, level: list[Tile]) -> Any:
        writing, mesh = self.writing, self._new("meshes", name)
        positions, normals, faces, uvs, slots = [], [], [], [], []
        for tile in level:
            for part in writing.shadings.parts(writing.tiles.mesh(tile)):
                material = self._material(tile, part)
                if material.name not in mesh.materials:
                    mesh.materials.append(material)
                slots.append(np.full(len(part.mesh.triangles), mesh.materials.find(material.name)))
                faces.append(part.mesh.triangles + sum(map(len, positions)))
                positions.append(part.mesh.positions)
                normals.append(part.mesh.normals)
                uvs.append(self._uvs(part))
        if faces:
            fill_mesh(
                mesh,
                np.vstack(positions),
                np.vstack(faces),
                normals=np.vstack(normals) if writing.tiles.kind == "heights" else None,
                uvs=np.vstack(uvs),
                slots=np.concatenate(slots),
            )
        return mesh

    def _uvs(self, part: Part) -> np.ndarray:
        """(corners, 2). Engines' own shaders ignore vertex colours, so faces point at swatches."""
        mesh, side = part.mesh, swatch_side(len(self.writing.shadings.colors))
        if mesh.uvs is not None:
            return abs(mesh.uvs - (0, 1)).take(mesh.triangles.ravel(), axis=0)
        indices = np.zeros(len(mesh.triangles), np.intp)
        if mesh.vertex_materials is not None:
            indices += mesh.vertex_materials.take(mesh.triangles[:, 0])
        return ((np.c_[indices % side, indices // side] + 0.5) / side).repeat(3, axis=0)

    def _material(self, tile: Tile, part: Part) -> Any:
        from bpy_extras.node_shader_utils import PrincipledBSDFWrapper

        shading, shadings = part.shading, self.writing.shadings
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
        for role, (content, suffix) in self.writing.tiles.textures(tile).items():
            if role == "normal" and self.writing.settings.engine == "unreal":
                content = encode_image(decode_image(content) ^ np.uint8([0, 255, 0]), suffix)
            name = f"Tile_{tile.label}_{role}.{suffix}"
            self.writing.replace(tile, f"tiles/{name}", content)
            images[role] = self._image(name)
        return images

    def _palette_image(self) -> Any:
        if "tiles/palette.png" not in self.writing.folder.sizes:
            pixels = swatch_pixels(self.writing.shadings.colors)
            pixels = pixels[::-1].repeat(SWATCH, axis=0).repeat(SWATCH, axis=1)
            self.writing.folder.replace("tiles/palette.png", encode_image(pixels, "png"))
        return self._image("palette.png")

    def _image(self, name: str) -> Any:
        """A stand-in: the file holds only its name."""
        return self._new("images", name, 1, 1)


def _exported(objects: list[Any], engine: str) -> bytes:
    from bpy_extras.io_utils import axis_conversion

    axes = ENGINES[engine]
    turn = axis_conversion(to_forward=axes["axis_forward"], to_up=axes["axis_up"])
    with _repeatable_exporter() as exporter, TemporaryDirectory() as folder:
        path = Path(folder, "chain.fbx")
        exporter.save_single(
            SimpleNamespace(report=lambda *_: None),
            bpy.context.scene,
            bpy.context.evaluated_depsgraph_get(),
            str(path),
            context_objects=objects,
            global_matrix=turn.to_4x4(),
            bake_space_transform=True,
            use_mesh_modifiers=False,
            use_mesh_edges=False,
            use_tspace=False,
            bake_anim=False,
            **axes,
        )
        return path.read_bytes()


@contextmanager
def _repeatable_exporter() -> Iterator[Any]:
    """Blender's exporter, without what changes from run to run.

    That is the time, random ids, full paths, and the .001 on names that the user's file has too.
    """
    from unittest.mock import patch

    from io_scene_fbx import export_fbx_bin, fbx_utils  # pyright: ignore[reportMissingImports]

    plain = partial(re.sub, r"\.\d{3,}", "")
    ids = {
        "hash": lambda key: int.from_bytes(sha256(plain(repr(key)).encode()).digest()[:7]),
        "_keys_to_uuids": {},
        "_uuids_to_keys": {},
    }
    elements = {
        "fbx_header_elements": partial(
            export_fbx_bin.fbx_header_elements, time=datetime(2000, 1, 1)
        ),
        "fbx_name_class": lambda name, kind: fbx_utils.fbx_name_class(
            plain(name.decode()).encode(), kind
        ),
        "_gen_vid_path": lambda image, _: [plain(image.name)] * 2,
    }
    with (
        redirect_stdout(None),
        patch.multiple(fbx_utils, create=True, **ids),
        patch.multiple(export_fbx_bin, **elements),
    ):
        yield export_fbx_bin
