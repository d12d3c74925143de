"""Terrain from files: new, layered in, or read again."""

from typing import Any

import bpy
import numpy as np
from bpy import props

from ...core.formats.reading.tilesets import read_export
from ...core.settings import ReadSettings
from ...core.settings.generating import LandscapeSettings
from ...core.settings.rasters import RasterSettings
from ...core.settings.voxels import VoxelSettings
from ...core.sources import rasters, voxels, worlds
from ...core.sources.layering import add_source_steps, regenerate_steps, reload_steps
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.terrain.fidelity import Fidelity
from ...core.terrain.origins import SourceFiles
from ...core.tiles.runner import digest
from ..data import creating, options, parented, sessions
from ..data.paths import path_of, text_of
from ..jobs import tasks, work
from ..ui import file_summary
from .base import TERRAINS, FileChooser, LongOperator, Outcome, path_property, patterns

_SHOWN = {
    "heights": (
        ("cell_size", "height_range", "exaggeration", "nodata", "surface"),
        RasterSettings,
        "palette",
    ),
    "voxels": (("cell_size", "dimension", "similarity"), VoxelSettings, "crop"),
}
_FIXED = "crop", "material_rules"
"""Settings that count only when a source is first read."""


@options.declaring(ReadSettings)
class Reading:
    """An operator that reads the chosen files, or the folder if none is chosen."""

    filepath: path_property()
    directory: path_property("DIR_PATH")
    files: props.CollectionProperty(
        type=bpy.types.OperatorFileListElement, options={"HIDDEN", "SKIP_SAVE"}
    )

    def source(self) -> SourceFiles:
        names = [file.name for file in self.files if file.name]
        paths = [path_of(self.directory) / name for name in names]
        paths = paths or [path_of(self.filepath or self.directory)]
        return SourceFiles(paths, options.settings_of(ReadSettings, self))

    def invoke(self: Any, context: Any, event: Any) -> Outcome:
        if not (self.properties.is_property_set("filepath") or self.files):
            return FileChooser.invoke(self, context, event)
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Import")

    def check(self, context: Any) -> bool:
        """With this, the file browser tells of each file that is clicked."""
        return False

    def draw_reading(self: Any, kind: str) -> None:
        layout = self.layout
        file_summary.draw(layout, self.source, kind)
        first, own, last = _SHOWN[kind]
        options.draw(layout, self, ReadSettings, first)
        header, body = layout.panel("quadterra_more", default_closed=True)
        header.label(text="More Options")
        if body:
            options.draw(body, self, ReadSettings, [*options.others(own, first), last])


class Importing(Reading):
    def work(self: Any, obj: Any, run: tasks.Run) -> Steps[Any]:
        source = self.source()
        reader = creating.reader_for([source], run)
        packed = yield from reader(work.load, source, tasks.scratch("regions"))
        obj = yield from creating.add_terrain(packed, run)
        if not worlds.takes(source.paths[0]):
            creating.note_source(obj, source, self)
        parented.make_real(obj)
        parented.make_real(obj)
        self.report_notices(obj)
        return obj


class ImportHeightmap(Importing, LongOperator):
    """Make a terrain from a heightmap, or from several that adjoin"""

    bl_idname, bl_label = "quadterra.import_heightmap", "Import Heightmap"
    filter_glob: patterns(rasters.SUFFIXES)

    def draw(self, context: Any) -> None:
        self.draw_reading("heights")


class ImportVoxels(Importing, LongOperator):
    """Make a terrain from voxel files, or from the folder of a Minecraft world"""

    bl_idname, bl_label = "quadterra.import_voxels", "Import Voxels"
    filter_glob: patterns([*voxels.SUFFIXES, "level.dat"])

    def draw(self, context: Any) -> None:
        self.draw_reading("voxels")


class ImportWorld(Importing, LongOperator):
    """Make a terrain from a dimension of a saved QuadTerra world"""

    bl_idname, bl_label = "quadterra.import_world", "Open World"
    filter_glob: patterns([worlds.ENTRY])

    def draw(self, context: Any) -> None:
        options.draw(self.layout, self, ReadSettings, ["dimension"])


class AddSource(Reading, LongOperator):
    """Lay a further file into the terrain, wherever that has no better data"""

    bl_idname, bl_label = "quadterra.add_source", "Add Source"
    kinds = TERRAINS
    filter_glob: patterns({*rasters.SUFFIXES, *voxels.SUFFIXES})
    fidelity: props.EnumProperty(
        name="Data Quality",
        description="Say how good the data is. It never replaces better data",
        items=[(f.name, f.label, f.explanation, f.value) for f in Fidelity if f],
        default=Fidelity.FEATURES.name,
    )

    def draw(self: Any, context: Any) -> None:
        self.draw_reading(sessions.active(context).quadterra.kind)
        self.layout.prop(self, "fidelity")
        file_summary.paragraph(self.layout, Fidelity[self.fidelity].explanation)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        source = self.source()._replace(fidelity=Fidelity[self.fidelity])
        yield from _remake(self, obj, [source], run, add_source_steps, *source[:3])
        creating.note_source(obj, source, self)
        return obj


class Reload(LongOperator):
    """Read the terrain's files again. Hand edits stay"""

    bl_idname, bl_label = "quadterra.reload", "Reload Sources"
    kinds = TERRAINS
    needs = "sources", "The terrain came from no file"

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        return _remake(self, obj, creating.sources_of(obj), run, reload_steps)


@options.declaring(ReadSettings)
class EditSource(LongOperator):
    """Read a source again with other settings. Hand edits and layers stay"""

    bl_idname, bl_label = "quadterra.edit_source", "Source Settings"
    kinds = TERRAINS
    needs = Reload.needs
    index: props.IntProperty(name="Source", description="Count from 0", min=0, options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> Outcome:
        options.assign(self, creating.sources_of(sessions.active(context))[self.index].settings)
        return context.window_manager.invoke_props_dialog(self, width=340)

    def draw(self, context: Any) -> None:
        first, own, _ = _SHOWN[sessions.active(context).quadterra.kind]
        names = [*first, *options.others(own, (*first, *_FIXED))]
        options.draw(self.layout, self, ReadSettings, names)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        sources = creating.sources_of(obj)
        if self.index >= len(sources):
            raise QuadTerraError(f"{obj.name} has {len(sources)} sources, and none at {self.index}")
        old = sources[self.index]
        settings = ReadSettings(**vars(old.settings) | options.given(ReadSettings, self))
        sources[self.index] = new = old._replace(settings=settings)
        yield from _remake(self, obj, sources, run, reload_steps)
        creating.note_settings(obj.quadterra.sources[self.index], new, self)
        return obj


@options.declaring(LandscapeSettings)
class Regenerate(LongOperator):
    """Make the land again from another seed. The layers follow"""

    bl_idname, bl_label = "quadterra.regenerate", "Generator Settings"
    kinds = ("heights",)

    def invoke(self, context: Any, event: Any) -> Outcome:
        made = sessions.terrain_of(sessions.active(context)).defaults.get("generator", {})
        options.assign(self, LandscapeSettings.among(made))
        return context.window_manager.invoke_props_dialog(self, width=340)

    def draw(self, context: Any) -> None:
        names = options.others(LandscapeSettings, ["fidelity"])
        options.draw(self.layout, self, LandscapeSettings, names)

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        changes = options.given(LandscapeSettings, self)
        changes.pop("fidelity", None)
        return _remake(self, obj, [], run, regenerate_steps, changes)


class ImportExport(FileChooser, LongOperator):
    """Preview a 3D Tiles or QuadLOD export of QuadTerra's, loading its tiles on approach"""

    bl_idname, bl_label = "quadterra.import_export", "Preview Export"
    directory: path_property("DIR_PATH")

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        yield Progress("Reading", 0, 1)
        tiles, _ = read_export(folder := path_of(self.directory))
        obj = creating.add_object(tiles.name, np.linalg.inv(creating.unit_matrix()))
        state = obj.quadterra
        state.kind, state.directory = sessions.PREVIEW, text_of(folder, self.directory)
        state.built = digest(state.directory)
        creating.select(obj)
        creating.present(obj)
        return obj


class HeightmapDrop(bpy.types.FileHandler):
    bl_idname, bl_label = "QUADTERRA_FH_heightmap", "Terrain from Heightmap"
    bl_import_operator = ImportHeightmap.bl_idname
    bl_file_extensions = ";".join(s for s in rasters.SUFFIXES if s not in (".zip", ".txt", ".csv"))

    @classmethod
    def poll_drop(cls, context: Any) -> bool:
        return bool(context.area) and context.area.type == "VIEW_3D"


class VoxelDrop(bpy.types.FileHandler):
    bl_idname, bl_label = "QUADTERRA_FH_voxels", "Terrain from Voxels"
    bl_import_operator = ImportVoxels.bl_idname
    # A .grd is as likely of either kind, so Blender asks which.
    bl_file_extensions = ";".join(s for s in voxels.SUFFIXES if s != ".npy")
    poll_drop = vars(HeightmapDrop)["poll_drop"]


def _remake(
    operator: Any, obj: Any, sources: list[SourceFiles], run: tasks.Run, *change: Any
) -> Steps[Any]:
    """`sources` are all that it may read."""
    known, listed = set(sessions.terrain_of(obj).notices), creating.sources_of(obj)
    reader = creating.reader_for([s for s in (*listed, *sources) if s.is_as_read], run)
    knowing = sources if change[0] is reload_steps else listed or None
    original = creating.original_palette(obj)
    yield from creating.change_terrain(obj, reader, work.with_sources, knowing, original, *change)
    operator.report_notices(obj, known)
    return obj
