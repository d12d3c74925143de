"""Giving each rendered frame the tiles of its camera.

In the window, Blender calls the frame handlers on the render's own thread. A change to its data
from there corrupts memory, even with the interface locked. So that thread only waits, while the
window's timer does the work.
"""

import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...core.support.steps import Progress, Steps, finish
from ...core.tiles.tileset import Tile, TileSet
from ..data import sessions
from ..jobs import tasks
from . import following, ground_object, instancing, meshes, updating, views
from .objects import TileObjects, drop_orphans

PATIENCE_SECONDS = 20
"""A timer that is silent for so long has stopped: Blender is waiting for the render to end."""


@dataclass
class _Render:
    prepared: set[str] | None = None
    """The scenes that have their tiles for this frame. None between frames."""
    awaited: tasks.Task | None = None
    served_at: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)


_render = _Render()


def serve() -> bool:
    """For the timer. Is a render going on? Then the tiles are the render's alone."""
    with _render.lock:
        if task := _render.awaited:
            task.advance_in_timer()
            _render.served_at = time.monotonic()
    return bool(task) or bpy.app.is_job_running("RENDER")


def _await(steps: Steps[None]) -> None:
    with _render.lock:
        _render.awaited = task = tasks.Task(steps, is_modal=True)
        _render.served_at = time.monotonic()
    while _render.awaited:
        time.sleep(0.005)
        with _render.lock:
            if not task.is_running or time.monotonic() > _render.served_at + PATIENCE_SECONDS:
                task.cancel()
                _render.awaited = None


@persistent
def _on_frame(scene: Any, depsgraph: Any) -> None:
    if depsgraph.mode != "RENDER":
        for obj in _built(scene) if bpy.app.background else []:
            if obj.quadterra.preview.camera:
                finish(_noting_failure(obj, updating.update(obj, tasks.here)))
        return
    if _render.prepared is not None:
        # Motion blur asks again for each moment of the frame, and needs the same meshes in all.
        if scene.name_full in _render.prepared:
            return
        _render.prepared.add(scene.name_full)
    if threading.current_thread() is threading.main_thread():
        finish(_prepare_scene(scene, depsgraph, tasks.here))
    elif _built(scene) and not bpy.app.background:
        _await(_prepare_scene(scene, depsgraph, tasks.elsewhere))


def _built(scene: Any) -> list[Any]:
    return [
        obj for obj in sessions.terrains(scene) if sessions.is_local(obj) and obj.quadterra.built
    ]


def _prepare_scene(scene: Any, depsgraph: Any, run: tasks.Run) -> Steps[None]:
    following.catch_up(scene)
    for obj in _built(scene):
        with suppress(ReferenceError):  # The user deleted it meanwhile.
            yield from _noting_failure(obj, _prepare(obj, scene, depsgraph, run))


def _noting_failure(obj: Any, steps: Steps[None]) -> Steps[None]:
    try:
        yield from steps
    except tasks.FAILURES as error:
        sessions.session_of(obj).problem = tasks.message(error)
        print(f"{obj.name} keeps the tiles that it has: {tasks.message(error)}")


def _prepare(obj: Any, scene: Any, depsgraph: Any, run: tasks.Run) -> Steps[None]:
    """Tiles outside the frame are kept, for shadows."""
    updating.interrupt(obj)
    preview, objects, view_layer = obj.quadterra.preview, TileObjects(obj), depsgraph.view_layer
    shown = objects.visible(view_layer)

    def choice(tiles: TileSet) -> list[Tile]:
        if obj.hide_render:
            return []
        if preview.mode == "DEPTH" or not scene.camera:
            return tiles.at_depth(preview.depth)
        world = obj.evaluated_get(depsgraph).matrix_world
        view = views.of_camera(scene.camera, depsgraph)
        return updating.for_view(obj, world, view, preview.render_error)

    yield from updating.build_if_stale(obj, run)
    yield from ground_object.refresh(obj, run)
    chosen = {tile.key for tile in (yield from updating.load_choice(obj, objects, choice, run))}
    if tiles := sessions.tiles_of(obj):
        view = scene.camera and views.of_camera(scene.camera, depsgraph)
        eye = instancing.seen_from(tiles, obj.evaluated_get(depsgraph).matrix_world, view)
        yield from instancing.show(obj, chosen, eye, run, math.inf)
    objects.render(chosen)
    objects.show(shown, view_layer)
    if (tiles := sessions.tiles_of(obj)) and not updating.is_resident(obj, tiles):
        # An animation must not gather all the tiles that it passes.
        for key in objects.by_key.keys() - shown - chosen:
            meshes.empty(objects.by_key[key])


@persistent
def _begin_render(*_: object) -> None:
    """A script may have deleted a terrain since the timer last ran, if there is a timer."""

    def tidy() -> Steps[None]:
        drop_orphans()
        yield Progress("Tidying up", 1, 1)

    if threading.current_thread() is threading.main_thread():
        drop_orphans()
    elif not bpy.app.background:
        _await(tidy())


@persistent
def _begin_frame(*_: object) -> None:
    _render.prepared = set()


@persistent
def _end_frame(*_: object) -> None:
    _render.prepared = None


HANDLERS = [
    ("frame_change_post", _on_frame),
    ("render_init", _begin_render),
    ("render_pre", _begin_frame),
    *((event, _end_frame) for event in ("render_post", "render_cancel", "render_complete")),
]
