"""A new terrain object, placed and ready to look at."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.materials.palette import Palette
from ...core.settings import BuildSettings, ReadSettings
from ...core.support.steps import Steps
from ...core.terrain import placement
from ...core.terrain.fidelity import Fidelity
from ...core.terrain.origins import SourceFiles
from ..jobs import tasks, work
from ..jobs.transfer import PackedTerrain
from ..preview import views
from . import paths, sessions, storage
from .options import as_typed

FIRST_LOOKS = {
    "heights": BuildSettings(quality="draft"),
    "voxels": BuildSettings(quality="draft"),
}


def add_terrain(packed: PackedTerrain, run: tasks.Run, matrix: Any = None) -> Steps[Any]:
    """In the window it comes with draft tiles, and in a script with none."""
    scene: Any = bpy.context.scene
    added = {}
    if matrix is None:
        known = {key: scene[key] for key in placement.SCENE_KEYS if key in scene}
        matrix, added = yield from run(work.applied, packed, placement.place, known)
    look = FIRST_LOOKS[packed.header["kind"]]
    built = None if run is tasks.here else (yield from sessions.build(packed, look, run))
    yield from storage.receive(packed)

    obj = add_object(packed.header["fields"]["name"], matrix)
    storage.store(obj, packed.header, packed.read)
    select(obj)
    for key, value in added.items():
        scene[key] = value
    if built:
        sessions.accept(obj, built)
    cell = min(sessions.terrain_of(obj).cell_size)
    width = present(obj)
    scale = sum(map(abs, obj.matrix_world.to_scale())) / 3
    cells = np.clip(width / cell / 25, 1, 64 if obj.quadterra.kind == "heights" else 4)
    scene.quadterra.radius = float(f"{cells * cell * scale:.2g}")
    return obj


def add_object(name: str, matrix: Any) -> Any:
    """An empty in a collection of its own."""
    context: Any = bpy.context
    obj, collection = bpy.data.objects.new(name, None), bpy.data.collections.new(name)
    context.scene.collection.children.link(collection)
    collection.objects.link(obj)
    obj.matrix_world = Matrix(np.asarray(matrix).tolist())
    return obj


def unit_matrix() -> np.ndarray:
    """(4, 4) from the scene's units to metres."""
    scene: Any = bpy.context.scene
    units = scene.unit_settings
    return np.diag([*[1 if units.system == "NONE" else as_typed(units.scale_length)] * 3, 1])


def world_matrix(obj: Any) -> np.ndarray:
    """Blender's own lags behind a script, and is not kept for an object that is disabled."""
    if (evaluated := obj.evaluated_get(bpy.context.evaluated_depsgraph_get())).is_evaluated:
        return np.array(evaluated.matrix_world)
    own = np.array(obj.matrix_basis)
    return world_matrix(obj.parent) @ obj.matrix_parent_inverse @ own if obj.parent else own


def select(obj: Any) -> None:
    context: Any = bpy.context
    for other in context.view_layer.objects.selected[:]:
        other.select_set(False)
    obj.select_set(True)
    context.view_layer.objects.active = obj
    sessions.activate(context.scene, obj)


def hide(obj: Any) -> None:
    # The user may have deleted it during the work, or excluded its collection.
    with suppress(ReferenceError, RuntimeError):
        obj.hide_render = True
        obj.hide_set(True)


def present(obj: Any) -> float:
    """Frame a terrain in the viewports. Returns its width."""
    low, high = extent(obj)
    width = float(max(high[:2] - low[:2]))
    obj.empty_display_size = width / 30
    views.frame(obj, low, high)
    return width


def extent(obj: Any) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box around a terrain, in its own frame."""
    if tiles := sessions.tiles_of(obj):
        return np.array(tiles.root.box.low), np.array(tiles.root.box.high)
    terrain = sessions.terrain_of(obj)
    ground = np.reshape(terrain.cell_rect, (2, 2)) * terrain.cell_size
    low, high = np.c_[ground, terrain.height_range() or (0, 0)]
    return low, high


def change_terrain(obj: Any, run: tasks.Run, change: Callable[..., Any], *args: Any) -> Steps[Any]:
    """By `change(terrain, *args)`, with new tiles if it had any, and all in the last step."""
    packed = yield from run(work.changed, (yield from sessions.pack_terrain(obj)), change, *args)
    tiles = sessions.tiles_of(obj)
    built = (yield from sessions.build(packed, tiles.settings, run)) if tiles else None
    yield from storage.receive(packed)
    storage.store(obj, packed.header, packed.read)
    if built:
        sessions.accept(obj, built)
    return obj


def note_source(obj: Any, source: SourceFiles, operator: Any) -> None:
    """`operator` has the paths as they were typed."""
    link = obj.quadterra.sources.add()
    link.name, link.fidelity = source.paths[0].name, source.fidelity
    for path in source.paths:
        link.files.add().path = paths.text_of(path, operator.filepath or operator.directory)
    note_settings(link, source, operator)


def note_settings(link: Any, source: SourceFiles, operator: Any) -> None:
    settings = dict(vars(source.settings))
    link.companions.clear()
    for name in [name for name, value in settings.items() if isinstance(value, Path)]:
        file = link.companions.add()
        file.name, file.path = name, paths.text_of(settings.pop(name), getattr(operator, name))
    link.settings = json.dumps(settings)


def sources_of(obj: Any) -> list[SourceFiles]:
    """Without their rules, which the palette panel has held since."""
    sources = []
    for link in obj.quadterra.sources:
        companions = {file.name: paths.path_of(file.path) for file in link.companions}
        settings = json.loads(link.settings) | companions | {"material_rules": None}
        files = [paths.path_of(file.path) for file in link.files]
        sources.append(SourceFiles(files, ReadSettings.among(settings), Fidelity(link.fidelity)))
    return sources


def original_palette(obj: Any) -> Palette:
    """As it was read, so that its sources still find their materials in it."""
    pairs = zip(obj.quadterra.materials, sessions.terrain_of(obj).palette.to_json(), strict=True)
    return Palette.from_json([json.loads(e.original) if e.original else now for e, now in pairs])


def reader_for(sources: list[SourceFiles], run: tasks.Run) -> tasks.Run:
    """Only Blender itself reads EXR."""

    def has_exr(path: Path) -> bool:
        return any(
            p.suffix.lower() == ".exr" for p in (path.iterdir() if path.is_dir() else [path])
        )

    return tasks.with_bpy(run) if any(has_exr(p) for s in sources for p in s.paths) else run
