"""Terrain from what is not a file of heights or voxels: images, objects, volumes, the generator."""

from typing import Any

import bpy
from bpy import props
from mathutils import Matrix

from ...core.settings import ReadSettings
from ...core.settings.generating import GenerateSettings
from ...core.sources.meshes.scan_conversion import heights_terrain, voxels_terrain
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.terrain.origins import SourceFiles
from ..data import creating, geometry, images, options, sessions, volumes
from ..data.options import as_typed, distance
from ..data.paths import path_of
from ..jobs import tasks, work
from ..ui.file_summary import length
from .base import Dialog, FileChooser, LongOperator, image_property, path_property, patterns

MAX_VOXELS_ACROSS = 512


@options.declaring(GenerateSettings)
class Generate(Dialog, LongOperator):
    """Make a landscape from a seed"""

    bl_idname, bl_label = "quadterra.generate", "Generate Terrain"

    def draw(self: Any, context: Any) -> None:
        layout, first = self.layout, ("preset", "seed", "size", "cell_size")
        options.draw(layout, self, GenerateSettings, first[:2])
        layout.prop(self, "size", text="Samples Across")
        layout.prop(self, "cell_size")
        width = length((self.size - 1) * self.cell_size)
        layout.box().label(text=f"The terrain will be {width} × {width}")
        options.draw(layout, self, GenerateSettings, options.others(GenerateSettings, first))

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        settings = options.settings_of(GenerateSettings, self)
        packed = yield from run(work.generate, settings, tasks.scratch("regions"))
        return (yield from creating.add_terrain(packed, run))


class FromImage(Dialog, LongOperator):
    """Make a terrain from an image in this file, such as one that was painted or baked"""

    bl_idname, bl_label = "quadterra.from_image", "Terrain from Image"
    image: image_property("Take heights from this image")
    cell_size: distance("Cell Size", "Set a pixel's width", default=1, min=1e-6)
    height_range: props.FloatVectorProperty(
        name="Black, White",
        description="Map black and white to these heights",
        size=2,
        default=(0, 100),
        unit="LENGTH",
    )

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        image, folder = images.image_named(self.image), tasks.scratch("regions")
        name, ends = image.name, (as_typed(self.height_range[0]), as_typed(self.height_range[1]))
        settings = ReadSettings(cell_size=as_typed(self.cell_size), height_range=ends)
        if path := images.saved_file(image):
            source = SourceFiles([path], settings)
            packed = yield from creating.reader_for([source], run)(work.load, source, folder)
        else:
            shades = yield from images.shades_of(image)
            packed = yield from run(work.from_shades, shades, name, settings, folder)
        return (yield from creating.add_terrain(packed, run))


class FromObject(Dialog, LongOperator):
    """Make a terrain from the active object, with its modifiers and instances, and hide that"""

    bl_idname, bl_label = "quadterra.from_object", "Terrain from Object"
    kind: props.EnumProperty(
        name="As",
        items=[
            ("HEIGHTS", "Heights", "Take the surface that is seen from above"),
            ("VOXELS", "Voxels", "Fill the inside, with caves and overhangs"),
        ],
    )
    resolution: props.IntProperty(
        name="Resolution",
        description=f"Set the cells along the longest side; of voxels, {MAX_VOXELS_ACROSS} at most",
        default=256,
        min=1,
        max=8192,
    )
    object_types = geometry.SHAPED

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        if self.kind == "VOXELS" and self.resolution > MAX_VOXELS_ACROSS:
            found = f"The resolution is {self.resolution:,}"
            raise QuadTerraError(found, f"at most {MAX_VOXELS_ACROSS} for voxels")
        source: Any = bpy.context.object
        job = heights_terrain if self.kind == "HEIGHTS" else voxels_terrain
        surface, folder = geometry.surface_of(source), tasks.scratch("regions")
        yield Progress("Starting", 0, 1)
        packed, low = yield from run(work.from_surface, job, surface, self.resolution, folder)
        obj = yield from creating.add_terrain(packed, run, Matrix.Translation(low.tolist()))
        creating.hide(source)
        return obj


class ImportVolume(FileChooser, LongOperator):
    """Make voxel terrain from an OpenVDB file"""

    bl_idname, bl_label = "quadterra.import_volume", "Import Volume"
    filepath: path_property()
    filter_glob: patterns([".vdb"])
    grid: props.StringProperty(name="Grid", description="Take this grid (default: the first)")
    threshold: props.FloatProperty(
        name="Threshold", description="Fill cells from this density up", default=0.1, min=1e-9
    )

    @classmethod
    def obstacle(cls, context: Any) -> str:
        lack = "" if volumes.module_name() else "This build of Blender has no OpenVDB module"
        return super().obstacle(context) or lack

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        chosen = path_of(self.filepath), self.grid, as_typed(self.threshold)
        packed = yield from tasks.with_bpy(run)(volumes.read, *chosen, tasks.scratch("regions"))
        return (yield from creating.add_terrain(packed, run))


class MakeBlocky(Dialog, LongOperator):
    """Make a voxel copy of the terrain, with grass over dirt over stone, and hide the terrain"""

    bl_idname, bl_label = "quadterra.make_blocky", "Make Blocky"
    kinds = ("heights",)
    cell_height: distance("Voxel Height", "Make voxels this high; 0 for cubes", min=0)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        name, height = f"{obj.name} Blocky", as_typed(self.cell_height) or None
        packed = yield from run(
            work.make_blocky, (yield from sessions.pack_terrain(obj)), height, name
        )
        blocky = yield from creating.add_terrain(packed, run, creating.world_matrix(obj))
        creating.hide(obj)
        self.catch_up(obj)
        return blocky
