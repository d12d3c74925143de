"""2D voxel terrain for side-on games: two triangles for each merged square."""

from typing import Any

import bpy
import numpy as np
from bpy import props

from ...core.meshing import material_quads
from ...core.support.steps import Progress, Steps
from ..data import arrays, creating, images, sessions
from ..data.options import as_typed, distance
from ..jobs import tasks, work
from ..preview import shading
from .base import Dialog, LongOperator, image_property


class FlatMesh(Dialog, LongOperator):
    """Make a flat mesh of merged squares from an image, or from the terrain's material map"""

    bl_idname, bl_label = "quadterra.flat_mesh", "Flat Mesh"
    image: image_property("Mesh this image's opaque pixels; with none, the terrain's materials")
    cell_size: distance("Cell Size", "Set a pixel's width", default=1, min=1e-6)
    upright: props.BoolProperty(name="Upright", description="Stand it up, to face the front view")

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        cell_size = as_typed(self.cell_size)
        if self.image or not obj:
            name, codes = self.image, (yield from images.colors_of(images.image_named(self.image)))
            meshing = run(material_quads.of_colors, codes, cell_size)
        else:
            name, packed = obj.name, (yield from sessions.pack_terrain(obj))
            meshing = run(work.applied, packed, material_quads.of_terrain, cell_size)
        name, (mesh, palette) = f"{name} Flat", (yield from meshing)
        assert mesh.materials is not None
        yield Progress("Making the mesh", 0, 2)
        uvs = shading.palette_uvs(mesh.materials).repeat(3, axis=0)
        yield Progress("Making the mesh", 1, 2)
        data: Any = bpy.data.meshes.new(name)
        arrays.fill_mesh(data, mesh.positions, mesh.triangles, uvs=uvs)
        data.materials.append(shading.standalone(name, palette))
        flat, scene = bpy.data.objects.new(name, data), bpy.context.scene
        flat.rotation_euler.x = np.pi / 2 * self.upright
        assert scene
        scene.collection.objects.link(flat)
        creating.select(flat)
