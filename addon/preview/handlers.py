"""The timer and the handlers that keep every terrain's preview true."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...core.support.steps import Steps
from ..data import sessions, storage, undoing
from ..jobs import tasks
from . import following, instancing, objects, rendering, updating, views
from .objects import TileObjects

IDLE_SECONDS = 0.05
BUSY_SECONDS = 0.01

_scene: dict[str, Any] = {"terrains": None}
"""The names of the scene's terrains; None when they have to be looked for."""


def tick() -> float:
    if rendering.serve():
        return BUSY_SECONDS
    scene: Any = bpy.context.scene
    if is_changed := _scene["terrains"] is None:
        objects.drop_orphans()
        storage.settle_newcomers()
        _scene["terrains"] = [
            obj.name for obj in sessions.terrains(scene) if sessions.is_local(obj)
        ]
    terrains = list(filter(sessions.is_terrain, map(scene.objects.get, _scene["terrains"])))
    if not tasks.modal_task():
        following.catch_up(scene)
    for obj in [] if tasks.modal_task() else terrains:
        _watch(obj, is_changed)
    if terrains and (name := sessions.active(bpy.context).name) != scene.quadterra.active:
        scene.quadterra.active = name
    for task in [task for task in tasks.Task.running if not task.is_modal]:
        task.advance_in_timer()
        (views.show_progress if task.is_running else views.redraw)()
    return BUSY_SECONDS if tasks.Task.running else IDLE_SECONDS


def _watch(obj: Any, is_scene_changed: bool) -> None:
    session = sessions.session_of(obj)
    if session.notes.pop("unfinished", False):  # An overlay cannot ask for this while it draws.
        views.redraw()
    if session.is_editing or (session.task and session.task.is_running):
        return
    if following.is_restless(obj):
        return
    state = obj.quadterra
    if is_scene_changed and session.shown is not None and not session.problem:
        # The user may have moved, revealed or deleted tiles.
        tile_objects = TileObjects(obj)
        tile_objects.return_transform()
        is_same = tile_objects.visible(bpy.context.view_layer) == session.shown
        session.seen = session.seen if is_same else None
    # A failure is shown, and tried again only after a change.
    values = state.preview.values_now(), state.ground.values_now()
    situation: Any = state.content, state.built, obj.name, values
    with suppress(*tasks.FAILURES):
        if not session.problem and sessions.tiles_of(obj):
            situation += (_sight(obj),)
    if situation != session.seen:
        session.seen = situation
        session.task = tasks.Task(_update(obj, situation[:4]))


def _sight(obj: Any) -> object:
    """What changes when other tiles have to be shown."""
    tiles, preview = sessions.tiles_of(obj), obj.quadterra.preview
    hidden = obj.hide_get(), obj.hide_viewport, obj.hide_render, bpy.context.view_layer
    if preview.freeze or not tiles:
        return hidden
    view, notes = updating.followed_view(obj), sessions.session_of(obj).notes
    hidden += (instancing.sight(obj, tiles, view),)
    if preview.mode == "DEPTH":
        return hidden
    place = view and (view.matrix.tobytes(), view.projection.tobytes(), view.height)
    place = place, obj.matrix_world.copy(), obj.quadterra.built, preview.values_now()
    if notes.get("place") != place:
        choice = updating.choose(obj, tiles)
        notes["place"], notes["choice"] = place, [[tile.key for tile in part] for part in choice]
    return hidden, notes["choice"]


def _update(obj: Any, situation: object) -> Steps[None]:
    session = sessions.session_of(obj)
    try:
        yield from updating.update(obj, tasks.elsewhere)
        session.problem = ""
    except tasks.FAILURES as error:
        session.problem, session.seen = tasks.message(error), situation
    except ReferenceError:  # The user deleted something meanwhile.
        session.seen = None


@persistent
def _on_change(scene: Any, depsgraph: Any) -> None:
    if any(map(depsgraph.id_type_updated, ("OBJECT", "COLLECTION", "SCENE"))):
        _scene["terrains"] = None
    for update in depsgraph.updates if depsgraph.id_type_updated("OBJECT") else ():
        if update.is_updated_transform or update.is_updated_geometry:
            following.note(update.id.original)
    if any(map(depsgraph.id_type_updated, ("COLLECTION", "MATERIAL"))):
        for update in depsgraph.updates:
            if isinstance(update.id, bpy.types.Collection | bpy.types.Material):
                following.note(update.id.original)


@persistent
def _before_swap(*_: object) -> None:
    """Undo and loading replace the data that running tasks hold."""
    tasks.cancel_all()


@persistent
def _after_swap(*_: object) -> None:
    _scene["terrains"] = None
    sessions.forget_scene()
    # An undo step may have been made before a layer had caught up.
    for obj in filter(sessions.is_terrain, bpy.data.objects):
        following.note(obj)


@persistent
def _before_save(*_: object) -> None:
    objects.drop_orphans()
    storage.prepare_to_save()


_HANDLERS = [
    *rendering.HANDLERS,
    *undoing.HANDLERS,
    ("depsgraph_update_post", _on_change),
    ("save_pre", _before_save),
    *((f"{event}_pre", _before_swap) for event in ("undo", "redo", "load")),
    *((f"{event}_post", _after_swap) for event in ("undo", "redo", "load")),
]


def register() -> None:
    _scene["terrains"] = None
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).append(handler)
    if not bpy.app.background:
        bpy.app.timers.register(tick, first_interval=IDLE_SECONDS, persistent=True)


def unregister() -> None:
    for event, handler in _HANDLERS:
        getattr(bpy.app.handlers, event).remove(handler)
    if bpy.app.timers.is_registered(tick):
        bpy.app.timers.unregister(tick)
