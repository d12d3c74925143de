"""Terrain out: as a tile set, as a source file again, or as a saved world."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
from bpy import props

from ...core.formats import FORMATS
from ...core.formats.sources import engines, heightmaps, voxel_files
from ...core.settings import BuildSettings, ExportSettings
from ...core.support.steps import Steps
from ..data import creating, options, parented, sessions
from ..data.paths import path_of, text_of
from ..jobs import tasks, work
from ..jobs.background import Background
from ..preview.objects import TileObjects
from ..ui.file_summary import tile_count
from .base import TERRAINS, FileChooser, LongOperator, Outcome, path_property, patterns


class Preset(NamedTuple):
    label: str
    description: str
    settings: ExportSettings
    placement: str | None = None
    """None leaves the terrain's."""


PRESETS = {
    "WEB": Preset(
        "Web",
        "Write small 3D Tiles in a flat frame, for three.js and the like",
        ExportSettings(compress=True),
        "local",
    ),
    "GLOBE": Preset(
        "Globe",
        "Write small 3D Tiles at their place on the Earth, for CesiumJS",
        ExportSettings(compress=True),
        "globe",
    ),
    "GODOT": Preset("Godot", "Write a Godot 4 scene", ExportSettings(format="godot")),
    "UNITY": Preset("Unity", "Write FBX LOD groups for Unity", ExportSettings(format="fbx")),
    "UNREAL": Preset(
        "Unreal", "Write FBX LOD groups for Unreal", ExportSettings(format="fbx", engine="unreal")
    ),
}
_servers: list[Background] = []


def draw_format(layout: Any, holder: Any) -> None:
    """The format, and the settings that it uses."""
    names = "format", *FORMATS[holder.format.lower()].options
    options.draw(layout, holder, ExportSettings, names)


@options.declaring(ExportSettings, remembered=True)
class Export(LongOperator):
    """Write the tiles to a folder, building what is out of date"""

    bl_idname, bl_label = "quadterra.export", "Export Terrain"
    bl_options = {"PRESET"}
    kinds = TERRAINS
    directory: path_property("DIR_PATH")
    again: props.BoolProperty(
        description="Take the last folder without asking", options={"HIDDEN", "SKIP_SAVE"}
    )
    preset: props.EnumProperty(
        description="Start from the settings for this use",
        items=[("NONE", "None", ""), *((name, *preset[:2]) for name, preset in PRESETS.items())],
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if preset := PRESETS.get(properties.preset):
            return preset.description
        return "" if properties.again else "Choose a folder and settings, and write the tiles"

    def invoke(self, context: Any, event: Any) -> Outcome:
        state = sessions.active(context).quadterra
        if preset := PRESETS.get(self.preset):
            options.assign(self, preset.settings)
        else:
            options.copy(ExportSettings, state.exporting, self)
        if self.again and state.directory:
            return self.execute(context)
        self.directory = self.directory or bpy.path.abspath(state.directory)
        return FileChooser.invoke(self, context, event)

    def draw(self: Any, context: Any) -> None:
        draw_format(self.layout, self)

    def settings(self, obj: Any) -> tuple[BuildSettings, ExportSettings]:
        """The panel's folder comes with the panel's format, or a call would replace its files."""
        start, placed = {}, {}
        if preset := PRESETS.get(self.preset):
            start = vars(preset.settings)
            placed = {"placement": preset.placement} if preset.placement else {}
        elif not self.directory:
            start = options.given(ExportSettings, obj.quadterra.exporting)
        chosen = ExportSettings(**start | options.given(ExportSettings, self))
        return sessions.settings_of(obj, **placed), chosen

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        typed = self.directory or obj.quadterra.directory
        folder, (building, settings) = path_of(typed), self.settings(obj)
        TileObjects(obj).return_transform()
        cache, matrix = tasks.tile_cache(), creating.unit_matrix() @ creating.world_matrix(obj)
        packed = yield from parented.pack_with_objects(obj)
        result = yield from run(work.export, packed, building, cache, folder, settings, matrix)
        state = obj.quadterra
        options.assign(state.exporting, settings)
        if self.preset in PRESETS:
            state.building.placement = (building.placement or options.AUTOMATIC).upper()
        if self.directory not in ("", bpy.path.abspath(state.directory)):
            state.directory = text_of(folder, typed)
        size = f"{tile_count(result['tiles'])}, {result['bytes'] / 1e6:,.1f} MB"
        size += f", {result['instances']:,} objects" * (result["instances"] > 0)
        for notice in result["notices"]:
            self.report({"WARNING"}, notice)
        self.report({"INFO"}, f"Wrote {result['entry']}: {size}")


_SOURCE_PRESETS = {
    **{
        name.upper(): (
            engine.label,
            "Write heights, weights and the numbers to type in",
            engine.suffixes,
        )
        for name, engine in engines.ENGINES.items()
    },
    "SPLAT": ("Splat Map", "Write only the materials' weights, four to an image", (".png",)),
    "MASKS": ("Masks", "Write only the materials' weights, as a folder of grey images", ("",)),
}


class ExportSource(FileChooser, LongOperator):
    """Write the edited terrain as a heightmap with its material map, or as a voxel file"""

    bl_idname, bl_label = "quadterra.export_source", "Export Heightmap or Voxels"
    bl_options = set()
    kinds = TERRAINS
    filepath: path_property()
    filter_glob: patterns([*heightmaps.SUFFIXES, *voxel_files.SUFFIXES])
    check_existing: props.BoolProperty(default=True, options={"HIDDEN"})
    preset: props.EnumProperty(
        name="For",
        description="Write what this program takes",
        items=[
            ("NONE", "Any Program", "Write every sample as it is, in the format that is named"),
            *((name, label, text) for name, (label, text, _) in _SOURCE_PRESETS.items()),
        ],
        options={"SKIP_SAVE"},
    )
    height_range: props.FloatVectorProperty(
        name="Black, White",
        description="Map these heights to the ends of 16 bits; if equal, the lowest and highest",
        size=2,
        unit="LENGTH",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Any, event: Any) -> Outcome:
        obj = sessions.active(context)
        suffix = ".vox" if obj.quadterra.kind == "voxels" else ".tif"
        self.filepath = f"{bpy.path.clean_name(obj.name)}_edited{suffix}"
        return super().invoke(context, event)

    def check(self, context: Any) -> bool:
        """Keep the name's ending to one that the preset takes."""
        path = Path(self.filepath)
        if self.preset == "NONE" or not path.name or self.filepath.endswith(("/", "\\")):
            return False
        suffixes = _SOURCE_PRESETS[self.preset][2]
        if is_wrong := path.suffix.lower() not in suffixes:
            self.filepath = self.filepath.removesuffix(path.suffix) + suffixes[0]
        return is_wrong

    def draw(self: Any, context: Any) -> None:
        is_heights = sessions.active(context).quadterra.kind == "heights"
        if is_heights:
            self.layout.prop(self, "preset")
        if self.preset != "NONE":
            return
        self.layout.label(text="The name's ending chooses the format:")
        self.layout.label(text=" ".join((heightmaps if is_heights else voxel_files).SUFFIXES))
        if is_heights:
            self.layout.column().prop(self, "height_range")

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        path, (low, high) = path_of(self.filepath), map(options.as_typed, self.height_range)
        packed = yield from sessions.pack_terrain(obj)
        ends = (low, high) if low != high else None
        preset = "" if self.preset == "NONE" else self.preset.lower()
        yield from run(work.write_source, packed, path, ends, creating.sources_of(obj), preset)
        numbers = f". The numbers to type in are in {path.stem}_import.txt"
        self.report({"INFO"}, f"Wrote {path}{numbers * (preset in engines.ENGINES)}")


class SaveWorld(FileChooser, LongOperator):
    """Save the terrain as a dimension of a world folder. Its other dimensions stay"""

    bl_idname, bl_label = "quadterra.save_world", "Save World"
    bl_options = set()
    kinds = TERRAINS
    directory: path_property("DIR_PATH")
    all_terrains: props.BoolProperty(
        name="All Terrains", description="Save each terrain of the scene under its name"
    )
    replace: props.BoolProperty(
        name="Replace",
        description="Save over another terrain of the same name",
        options={"SKIP_SAVE"},
    )

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        folder, all_packed = path_of(self.directory), {}
        chosen = sessions.terrains(bpy.context.scene) if self.all_terrains else [obj]
        for each in [each for each in chosen if each.quadterra.header]:
            all_packed[each.name] = (
                each.quadterra.identity,
                (yield from parented.pack_with_objects(each)),
            )
        yield from run(work.save_world, all_packed, folder, self.replace)
        self.report({"INFO"}, f"Saved {', '.join(all_packed)} to {folder}")


class OpenInBrowser(LongOperator):
    """Fly over the last export in a web browser. The page loads its libraries from the internet"""

    bl_idname, bl_label = "quadterra.open_in_browser", "Open in Browser"
    bl_options = set()
    kinds = (*TERRAINS, sessions.PREVIEW)
    needs = "directory", "Export as 3D Tiles, QuadLOD or X3D first"

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        import webbrowser

        folder = path_of(obj.quadterra.directory)
        stop_serving()
        # A worker of its own, because the others are killed when their work is cancelled.
        _servers.append(server := Background(tasks.scratch("messages")))
        webbrowser.open((yield from server.run(work.serve, folder)))


def stop_serving() -> None:
    while _servers:
        _servers.pop().stop()
