"""2D voxel terrain for side-on games: two triangles for each merged square."""

from typing import Any

import bpy
import numpy as np
from bpy import props

from ...core.errors import QuadTerraError
from ...core.materials.palette import Palette
from ...core.meshing.flat import mesh_tree
from ...core.tree import QuadTree
from .. import arrays, creating, pictures, sessions
from ..preview import shading
from .base import Dialog, Operator, image_property

MAX_SIDE = 8192


class FlatMesh(Dialog, Operator):
    """Make a flat mesh of merged squares from an image, or from the terrain's material map"""

    bl_idname, bl_label = "quadterra.flat_mesh", "Flat Mesh"
    image: image_property("Mesh this image's opaque pixels; with none, the terrain's materials")
    cell_size: props.FloatProperty(
        name="Cell Size", description="Set a pixel's width", default=1, min=1e-6, unit="LENGTH"
    )
    upright: props.BoolProperty(name="Upright", description="Stand it up, to face the front view")

    def act(self, context: Any, obj: Any) -> None:
        if self.image or not obj:
            name, (indices, palette) = (
                self.image,
                pictures.indices_of(pictures.image_named(self.image)),
            )
        else:
            name, (indices, palette) = obj.name, _material_map(sessions.terrain_of(obj))
        flat = _flat_object(f"{name} Flat", indices, palette, self.cell_size)
        flat.rotation_euler.x = np.pi / 2 * self.upright
        context.collection.objects.link(flat)
        creating.select(flat)


def _material_map(terrain: Any) -> tuple[np.ndarray, Palette]:
    _check(terrain.bounds.shape)
    if terrain.kind == "voxels":
        return terrain.surface(terrain.bounds)[2], terrain.palette
    if (indices := terrain.material_window(terrain.bounds)) is None:
        raise QuadTerraError(
            "The terrain has no materials", advice="paint some, or choose an image"
        )
    return indices, terrain.palette


def _flat_object(name: str, indices: np.ndarray, palette: Palette, cell_size: float) -> Any:
    _check(indices.shape)
    side = 1 << (max(indices.shape) - 1).bit_length()
    square = np.pad(indices, [(0, side - length) for length in indices.shape])
    mesh = mesh_tree(QuadTree.from_array(square), cell_size)
    if mesh.materials is None or not len(mesh.triangles):
        raise QuadTerraError(f"{name} would be empty", advice="paint something opaque")
    data: Any = bpy.data.meshes.new(name)
    uvs = shading.palette_uvs(mesh.materials).repeat(3, axis=0)
    arrays.fill_mesh(data, mesh.positions, mesh.triangles, uvs=uvs)
    data.materials.append(shading.standalone(name, palette))
    return bpy.data.objects.new(name, data)


def _check(shape: tuple[int, ...]) -> None:
    if max(shape) > MAX_SIDE:
        raise QuadTerraError(f"The map is {max(shape):,} cells across", f"at most {MAX_SIDE:,}")


CLASSES = (FlatMesh,)
