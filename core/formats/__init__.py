"""Tile sets out. Each format's writer is found through one table."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..settings import BuildSettings, ExportSettings
from ..support.arguments import checked
from ..support.folders import Content, Folder, open_folder
from ..support.steps import Steps, finish
from ..terrain.base import Terrain
from ..tiles.build import build_steps
from ..tiles.store import FolderStore
from ..tiles.summary import summarise
from ..tiles.tileset import TileSet
from .fbx import lod_groups
from .gltf import single_file, tiles3d
from .godot import scene as godot
from .output import PALETTE, TileOutput
from .vrml import quadlod, x3d


class Format(NamedTuple):
    label: str
    entry: str
    write: Callable[[TileOutput], Steps[Content | Path]]
    """Adds the other files to the folder, and returns the entry file's content."""
    options: tuple[str, ...]
    """The members of `ExportSettings` that it uses."""
    has_globe: bool = False


FORMATS = {
    "3dtiles": Format(
        "3D Tiles", tiles3d.ENTRY, tiles3d.write, ("compress", "quantize"), has_globe=True
    ),
    "quadlod": Format("QuadLOD (VRML97)", quadlod.ENTRY, quadlod.write, ("screen_error",)),
    "x3d": Format("X3D", x3d.ENTRY, x3d.write, ("screen_error",)),
    "godot": Format("Godot 4", godot.ENTRY, godot.write, ("screen_error", "collide")),
    "fbx": Format("FBX", lod_groups.ENTRY, lod_groups.write, ("engine", "lods", "screen_error")),
    "glb": Format(
        "One .glb",
        single_file.ENTRY,
        single_file.write,
        ("depth", "viewpoint", "screen_error", "compress", "quantize"),
    ),
}


@checked
def export(tiles: TileSet, directory: str | os.PathLike[str], **settings: Any) -> dict[str, Any]:
    """Write a tile set, all or nothing. Keywords are those of `ExportSettings`.

    Returns the figures that `quadterra build --json` prints.
    """
    return finish(export_steps(tiles, Path(directory), ExportSettings.of(**settings)))


def export_steps(
    tiles: TileSet, directory: Path, settings: ExportSettings
) -> Steps[dict[str, Any]]:
    """Tiles whose placement does not suit the format are built again."""
    with open_folder(directory, "export") as folder:
        if tiles.terrain:
            wanted = settings_for(tiles.terrain, tiles.settings, settings)
            if (wanted.placement == "globe") != (tiles.transform is not None):
                tiles = yield from build_steps(tiles.terrain, wanted, FolderStore(folder.scratch))
        return (yield from _write(tiles, folder, settings))


def build_and_export_steps(
    terrain: Terrain, directory: Path, building: BuildSettings, settings: ExportSettings
) -> Steps[dict[str, Any]]:
    """Tiles go to disk as they are made: memory stays small, and an interrupted run resumes."""
    with open_folder(directory, "export") as folder:
        wanted = settings_for(terrain, building, settings)
        tiles = yield from build_steps(terrain, wanted, FolderStore(folder.scratch))
        return (yield from _write(tiles, folder, settings))


def settings_for(
    terrain: Terrain, building: BuildSettings, settings: ExportSettings
) -> BuildSettings:
    """The build that a format needs: on the globe if it can be, unless told otherwise."""
    placed = building.location or (terrain.georeference and terrain.georeference.is_on_globe)
    placement = building.placement or ("globe" if placed else "local")
    return replace(building, placement=placement if FORMATS[settings.format].has_globe else "local")


def _write(tiles: TileSet, folder: Folder, settings: ExportSettings) -> Steps[dict[str, Any]]:
    entry, write = FORMATS[settings.format].entry, FORMATS[settings.format].write
    output = TileOutput(tiles, folder, settings)
    for name, data in tiles.attachments().items():
        output.attach(name, data)
    if len(tiles.palette):
        output.attach(PALETTE, json.dumps(tiles.palette.to_json()).encode())
    folder.commit(entry, (yield from write(output)), output.copies)
    return {
        "format": settings.format,
        "entry": str(folder.path / entry),
        "bytes": sum(folder.sizes.values()),
        **summarise(tiles, output.sizes),
        "instances": output.instancer.count,
        "notices": [*tiles.notices, *output.instancer.notices],
    }
