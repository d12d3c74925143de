"""What is kept in memory for each terrain object. All of it can be made again from the .blend."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from inspect import GEN_SUSPENDED, getgeneratorstate
from itertools import count
from pathlib import Path
from typing import Any

import bpy

from ...core.formats.reading.tilesets import read_export
from ...core.layers import TerrainLayer
from ...core.settings import BuildSettings
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Steps
from ...core.terrain.base import Terrain
from ...core.terrain.heights.rules import Rule
from ...core.terrain.heights.terrain import HeightTerrain
from ...core.tiles.choosing import Chooser
from ...core.tiles.metadata import from_index
from ...core.tiles.runner import digest
from ...core.tiles.tileset import TileSet
from ...core.tree import Node
from ..jobs import tasks, work
from ..jobs.transfer import PackedTerrain, pack
from . import storage
from .options import given
from .paths import path_of

PREVIEW = "export"
"""The kind of an object that only shows an export."""


@dataclass(eq=False)
class Session:
    terrain: Terrain | None = None
    revision: str = ""
    chooser: Chooser | None = None
    built: str = ""
    shown: set[Node] | None = None
    """None after undo or loading, when only the objects know."""
    task: tasks.Task | None = None
    """What brings the objects up to date."""
    seen: object = None
    """What the last task started from."""
    is_editing: bool = False
    """The terrain is ahead of the .blend, as during a stroke."""
    problem: str = ""
    activated: int = 0
    """Highest for the terrain that was active last."""
    notes: dict[str, Any] = field(default_factory=dict)
    """Small caches of the preview."""


_sessions: dict[int, Session] = {}
_activations = count(1)


def session_of(obj: Any) -> Session:
    return _sessions.get(obj.session_uid) or _sessions.setdefault(obj.session_uid, Session())


def is_terrain(obj: Any) -> bool:
    return bool(obj and obj.type == "EMPTY" and obj.quadterra.kind)


def terrains(scene: Any) -> list[Any]:
    return [obj for obj in scene.objects if is_terrain(obj)]


def is_local(obj: Any) -> bool:
    """A library override counts as editable, but cannot keep a terrain's changes."""
    return obj.is_editable and not obj.override_library


def active(context: Any) -> Any:
    """The active object if it is a terrain or its tile, else the terrain that last was."""
    obj, scene = context.view_layer.objects.active, context.scene
    last = scene.objects.get(scene.quadterra.active)
    found = next(filter(is_terrain, (obj, obj and obj.parent, last)), None)
    # The last one may have been renamed.
    return found or max(terrains(scene), key=lambda obj: session_of(obj).activated, default=None)


def activate(scene: Any, obj: Any) -> None:
    """Operators go on using this terrain while an object of another kind is active."""
    if is_terrain(obj):
        session_of(obj).activated = next(_activations)
        if scene.quadterra.active != obj.name:
            scene.quadterra.active = obj.name


def terrain_of(obj: Any) -> Terrain:
    """Change it only within `editing`."""
    session, state = session_of(obj), obj.quadterra
    if not state.header:
        raise QuadTerraError(f"{obj.name} only shows an export", advice="import its source")
    if not session.terrain or session.revision != state.revision:
        session.terrain, session.revision = storage.load(obj), state.revision
    return session.terrain


def rules_of(obj: Any) -> list[Rule]:
    return HeightTerrain.check_kind(terrain_of(obj)).rules


@contextmanager
def editing(obj: Any) -> Iterator[Terrain]:
    """The terrain, to be stored when all changes to it have been made, or else left as it was."""
    session, terrain = session_of(obj), terrain_of(obj)
    before, session.is_editing = terrain.copy(), True
    try:
        yield terrain
        storage.save(obj, terrain)
        session.revision = obj.quadterra.revision
    except BaseException:
        session.terrain = before
        raise
    finally:
        session.is_editing, session.seen = False, None


def pack_terrain(obj: Any, *more_layers: TerrainLayer) -> Steps[PackedTerrain]:
    terrain = terrain_of(obj).copy()
    terrain.layers += more_layers
    terrain.name = obj.name
    return pack(terrain, tasks.scratch("regions"))


def chooser_of(obj: Any) -> Chooser | None:
    session, state = session_of(obj), obj.quadterra
    if session.built != state.built:
        if state.kind == PREVIEW:
            session.chooser = Chooser(read_export(path_of(state.directory))[0])
        else:
            tiles = state.tiles and from_index(state.tiles, tasks.tile_cache())
            session.chooser = Chooser(_with_moved_files(tiles, state.building)) if tiles else None
        session.built = state.built
    return session.chooser


def _with_moved_files(tiles: TileSet, building: Any) -> TileSet:
    """A build names its images in full, and they may have moved with the .blend since."""
    moved = {}
    for name, path in vars(tiles.settings).items():
        if isinstance(path, Path):
            now = Path(os.path.normpath(bpy.path.abspath(getattr(building, name))))
            moved[name] = now if now.is_absolute() and now.name == path.name else path
    return replace(tiles, settings=replace(tiles.settings, **moved))


def tiles_of(obj: Any) -> TileSet | None:
    """Of the last build. Their meshes may be missing from the cache."""
    chooser = chooser_of(obj)
    return chooser.tiles if chooser else None


def settings_of(obj: Any, **changes: Any) -> BuildSettings:
    """For the next build. A scheduler counts only for the call that names it."""
    kept = given(BuildSettings, obj.quadterra.building)
    return BuildSettings.among(kept | {"scheduler": None} | changes)


def is_stale(obj: Any) -> bool:
    """Was the terrain edited after its tiles were built?"""
    state = obj.quadterra
    return bool(state.tiles) and state.built_from != state.content


def build(
    packed: PackedTerrain,
    settings: BuildSettings,
    run: tasks.Run,
    kept: Mapping[str, Any] | None = None,
) -> Steps[str]:
    return run(work.build, packed, settings, tasks.tile_cache(), kept)


def trim_scratch() -> None:
    """Delete what the .blend has no use for, unless another task is halfway and may have."""
    if any(getgeneratorstate(task.steps) == GEN_SUSPENDED for task in tasks.Task.running):
        return
    sets = (session.chooser.tiles for session in _sessions.values() if session.chooser)
    tasks.tile_cache().trim({key for tiles in sets for key in tiles.store_keys})
    objects: Any = filter(is_terrain, bpy.data.objects)
    regions = {link.name for obj in objects for link in obj.quadterra.regions}
    for file in tasks.scratch("regions").iterdir():
        if file.name not in regions:
            with suppress(OSError):
                file.unlink()


def rebuild(
    obj: Any, settings: BuildSettings, run: tasks.Run, kept: Mapping[str, Any] | None = None
) -> Steps[None]:
    """The result is dropped if the terrain was edited meanwhile. `kept` is as in `build_steps`."""
    content = obj.quadterra.content
    trim_scratch()
    built = yield from build((yield from pack_terrain(obj)), settings, run, kept)
    if obj.quadterra.content == content and not session_of(obj).is_editing:
        accept(obj, built)


def accept(obj: Any, index: str) -> None:
    state = obj.quadterra
    state.tiles, state.built, state.built_from = index, digest(index), state.content


def forget_scene() -> None:
    """After undo or loading: the objects are no longer as they were left."""
    living = {obj.session_uid for obj in bpy.data.objects}
    for uid, session in list(_sessions.items()):
        session.shown = session.seen = session.task = None
        session.notes.clear()
        if uid not in living:
            del _sessions[uid]


def is_any_shown() -> bool:
    return any(session.shown for session in _sessions.values())


def forget_all() -> None:
    _sessions.clear()
