"""Keeping layers in step with the objects that they follow, and showing their changes at once."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bpy
import numpy as np

from ...core.layers import TerrainLayer
from ...core.layers.managing import differences
from ...core.sources.meshes.stamping import footprint
from ...core.support.errors import QuadTerraError
from ...core.support.steps import finish
from ...core.terrain.base import Terrain
from ...core.tiles.runner import digest
from ..data import curves, geometry, scattering, sessions
from ..jobs import tasks
from . import views
from .stand_ins import StrokePreview

REST_SECONDS = 0.4
"""While changes come quicker than this, as in a drag, only stand-ins show them."""
STAND_IN_SAMPLES = 1 << 20
"""A change of more samples does not split coarse tiles down to the finest stand-ins."""
LIVE_PIXELS = 1024

_changed: set[int] = set()
"""The objects, collections and materials that may have changed since their layers last looked."""


def note(obj: Any) -> None:
    if obj:
        _changed.add(obj.session_uid)


def catch_up(scene: Any) -> None:
    """Bring each terrain's layers up to date with the objects that changed."""
    if not _changed:
        return
    changed = _changed.copy()
    _changed.clear()
    for obj in filter(sessions.is_local, sessions.terrains(scene)):
        session, placed = sessions.session_of(obj), obj.matrix_world.copy()
        is_moved = session.notes.get("placed") != placed
        items = [
            item
            for item in obj.quadterra.layers
            if (item.object or item.collection) and (is_moved or changed & _watched(obj, item))
        ]
        if session.is_editing:
            _changed.update(changed)
            continue
        session.notes["placed"] = placed
        with suppress(*tasks.FAILURES):  # The next build names the fault.
            _follow(obj, items)


def _watched(obj: Any, item: Any) -> set[int]:
    if sessions.terrain_of(obj).layers[item.position].follows == "model":
        return scattering.watched(item)
    return {item.object.session_uid}


def _follow(obj: Any, items: list[Any]) -> None:
    layers = sessions.terrain_of(obj).layers if items else []
    new = {item.position: followed(obj, item, layers[item.position]) for item in items}
    if any(layers[position] is not layer for position, layer in new.items()):
        with changing(obj) as terrain:
            terrain.layers[:] = [new.get(n, old) for n, old in enumerate(layers)]


def followed(obj: Any, item: Any, layer: TerrainLayer) -> TerrainLayer:
    """The layer as its object now has it. It keeps its copy of one that is deleted or emptied."""
    if layer.follows and (item.collection or (item.object and item.object.users_collection)):
        with suppress(QuadTerraError):
            changes = FOLLOWERS[layer.follows](obj, item, layer)
            return layer.replace(**changes) if changes else layer
    return layer


def frame_of(target: Any, obj: Any) -> np.ndarray:
    """From an object's frame to the terrain's. A duplicate shares the original's children."""
    if sessions.is_terrain(target.parent):
        return np.array(target.matrix_local, np.float64)
    return np.array(obj.matrix_world.inverted_safe(), np.float64) @ np.array(target.matrix_world)


def line_of(curve: Any, spline: int, obj: Any) -> np.ndarray:
    if curve.type != "CURVE" or spline not in curves.spline_numbers(curve):
        raise QuadTerraError(f"{curve.name} has no spline {spline}")
    error = max(sessions.terrain_of(obj).cell_size) / 16
    return curves.line_of(curve.data.splines[spline], frame_of(curve, obj), error)


def _from_curve(obj: Any, item: Any, layer: Any) -> dict[str, Any]:
    points = line_of(item.object, item.spline, obj)
    return {} if np.array_equal(points, layer.points) else {"points": points}


def _from_object(obj: Any, item: Any, layer: Any) -> dict[str, Any]:
    target = item.object
    if target.type == "EMPTY":
        matrix = frame_of(target, obj)
        x, y, z = matrix[:3, 3].tolist()
        size = np.linalg.norm(matrix[:3, :2], axis=0) * 2 * target.empty_display_size
        rotation = math.degrees(math.atan2(matrix[1, 0], matrix[0, 0]))
        placing = {"x": x, "y": y, "z": z, "size": tuple(size.tolist()), "rotation": rotation}
        return {name: value for name, value in placing.items() if getattr(layer, name) != value}
    corners, _ = geometry.surface_of(target, obj.matrix_world.inverted_safe()).triangles()
    if item.seen == (seen := digest(corners, layer.mode == "lower")):
        return {}
    placing = finish(footprint(sessions.terrain_of(obj), corners, layer.mode, LIVE_PIXELS))
    item.seen = seen
    return placing


def _from_point(obj: Any, item: Any, layer: Any) -> dict[str, Any]:
    place = zip(("x", "y", "level"), frame_of(item.object, obj)[:3, 3].tolist(), strict=True)
    return {name: value for name, value in place if getattr(layer, name) != value}


FOLLOWERS: dict[str, Callable[[Any, Any, Any], dict[str, Any]]] = {
    "curve": _from_curve,
    "object": _from_object,
    "point": _from_point,
    "model": scattering.changes,
}
"""By a kind's `follows`: from the terrain's object, the row and the layer, what has to change."""


@contextmanager
def changing(obj: Any) -> Iterator[Terrain]:
    """Like `sessions.editing`, and the tiles in view show the change before they are built."""
    before = sessions.terrain_of(obj).copy()
    preview = StrokePreview(obj) if obj.quadterra.tiles else None
    with sessions.editing(obj) as terrain:
        yield terrain
    if preview and (rects := differences(before, terrain)):
        samples = sum(math.prod(rect.shape) for rect in rects)
        preview.redraw(rects, max(math.ceil(math.log(samples / STAND_IN_SAMPLES, 4)), 0))
        sessions.session_of(obj).notes["rests at"] = time.monotonic() + REST_SECONDS
        if bpy.app.background:
            preview.finish()
    views.redraw()


def is_restless(obj: Any) -> bool:
    """Is it too soon after a change to build?"""
    notes = sessions.session_of(obj).notes
    if time.monotonic() < notes.get("rests at", 0):
        return True
    if notes.pop("rests at", None) and obj.quadterra.tiles:
        StrokePreview(obj).finish()
    return False
