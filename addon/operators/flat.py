"""2D voxel terrain for side-on games: two triangles for each merged square."""

from typing import Any

import bpy
import numpy as np
from bpy import props

from ...core.steps import Progress, Steps
from .. import arrays, creating, pictures, sessions, tasks
from ..options import as_typed
from ..preview import shading
from ..work import squares
from .base import Dialog, LongOperator, image_property


class FlatMesh(Dialog, LongOperator):
    """Make a flat mesh of merged squares from an image, or from the terrain's material map"""

    bl_idname, bl_label = "quadterra.flat_mesh", "Flat Mesh"
    image: image_property("Mesh this image's opaque pixels; with none, the terrain's materials")
    cell_size: props.FloatProperty(
        name="Cell Size", description="Set a pixel's width", default=1, min=1e-6, unit="LENGTH"
    )
    upright: props.BoolProperty(name="Upright", description="Stand it up, to face the front view")

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        if self.image or not obj:
            name, job = f"{self.image} Flat", squares.of_colors
            source: Any = yield from pictures.colors_of(pictures.image_named(self.image))
        else:
            name, job = f"{obj.name} Flat", squares.of_terrain
            source = yield from sessions.parcel_of(obj)
        mesh, palette = yield from run(job, source, as_typed(self.cell_size))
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


CLASSES = (FlatMesh,)
