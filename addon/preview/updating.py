"""Bringing a terrain's objects up to date: rebuilding, choosing, loading and unloading tiles."""

from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

import bpy
import numpy as np

from ...core.support.steps import Progress, Steps
from ...core.tiles.tileset import Tile, TileSet
from ...core.tiles.viewing import View, tiles_for_view
from ...core.tree import Node
from ..data import sessions, textures
from ..jobs import tasks
from . import ground_object, instancing, shading, views
from .meshes import Filler, is_stand_in
from .objects import TileObjects

RESIDENT_TRIANGLES = 2_500_000
RESIDENT_TILES = 1500
"""By default, a larger tile set has objects only for the tiles that are chosen."""


def update(obj: Any, run: tasks.Run) -> Steps[None]:
    """What is shown changes in one step, when all that replaces it is there."""
    textures.take_chosen(obj)
    stand_ins = _stand_ins(obj) if sessions.is_stale(obj) and run is not tasks.here else None
    with closing(build_if_stale(obj, run)) as building:
        for progress in building:
            if stand_ins:
                _follow_around(obj, stand_ins)
            yield progress
    tiles, session = sessions.tiles_of(obj), sessions.session_of(obj)
    if not tiles or sessions.is_stale(obj):
        return
    view_layer, objects = bpy.context.view_layer, TileObjects(obj)
    objects.return_transform()
    chosen, wanted = choose(obj, tiles)
    shown = set() if obj.hide_get() or obj.hide_viewport else {tile.key for tile in wanted}
    yield from load(obj, objects, wanted, run)
    objects.show(shown, view_layer)
    session.shown = shown
    views.redraw()
    eye = instancing.seen_from(tiles, obj.matrix_world, followed_view(obj))
    keys = [tile.key for tile in chosen] if shown else []
    yield from instancing.show(obj, keys, eye, run, instancing.VIEWPORT_INSTANCES)
    yield from ground_object.refresh(obj, run)
    if is_resident(obj, tiles):
        kept = tiles.tiles.keys()
        yield from load(obj, objects, list(tiles), run)
        objects.show(shown, view_layer)
    else:
        filler, kept = Filler(obj, tiles), _with_parents(chosen, tiles)
        kept = {k for k in kept if filler.holds(objects.by_key.get(k), tiles.tiles[k])}
    # For a Blender without the add-on. With it, each frame chooses its own.
    finest = tiles.leaves() if is_resident(obj, tiles) else chosen
    objects.render(set() if obj.hide_render else {tile.key for tile in finest})
    yield from objects.keep_only(kept)
    objects.drop_depths_from(tiles.depth_count)
    yield from shading.dropping_unused()


def interrupt(obj: Any) -> None:
    """Stop what is being done to a terrain's objects, to start again from how things then are."""
    session = sessions.session_of(obj)
    if session.task:
        session.task.cancel()
    session.task = session.seen = None


def build_if_stale(obj: Any, run: tasks.Run) -> Steps[None]:
    tiles = sessions.tiles_of(obj)
    if tiles and sessions.is_stale(obj):
        yield from sessions.rebuild(obj, tiles.settings, run, tiles.automatic)


def load(obj: Any, objects: TileObjects, wanted: Collection[Tile], run: tasks.Run) -> Steps[None]:
    """Give these tiles objects that hold them."""
    tiles = sessions.tiles_of(obj)
    assert tiles
    filler = Filler(obj, tiles)
    filler.paint_palette()
    missing = [tile for tile in wanted if not filler.holds(objects.by_key.get(tile.key), tile)]
    if not all(map(filler.can_fill, missing)):
        yield from sessions.rebuild(obj, tiles.settings, run, tiles.automatic)
        # Another version of QuadTerra may have built the tiles that the file knows.
        missing = [tile for tile in missing if filler.can_fill(tile)]
    view_layer = bpy.context.view_layer
    shown = objects.visible(view_layer)
    for done, tile in enumerate(missing):
        filler.fill(objects.ensure(tile.key, tiles.depth(tile)), tile)
        if run is not tasks.here:  # The window draws between steps, and a new object is visible.
            objects.show(shown, view_layer)
        yield Progress("Loading tiles", done, len(missing))


def load_choice(
    obj: Any, objects: TileObjects, choice: Callable[[TileSet], list[Tile]], run: tasks.Run
) -> Steps[list[Tile]]:
    """Choose and load; and again, if loading had to build and got other tiles."""
    while True:
        tiles = sessions.tiles_of(obj)
        assert tiles
        chosen = choice(tiles)
        yield from load(obj, objects, chosen, run)
        if tiles is sessions.tiles_of(obj):
            return chosen


def choose(obj: Any, tiles: TileSet) -> tuple[list[Tile], list[Tile]]:
    """The tiles that cover the terrain once, and those of them that are in sight."""
    preview, view = obj.quadterra.preview, followed_view(obj)
    if preview.freeze:
        visible = sessions.session_of(obj).shown or TileObjects(obj).visible(bpy.context.view_layer)
        if frozen := [tiles.tiles[key] for key in visible if key in tiles.tiles]:
            return frozen, frozen
    if preview.mode == "DEPTH" or not view:
        unwatched = tiles.depth_count if is_resident(obj, tiles) else 0
        pinned = tiles.at_depth(preview.depth if preview.mode == "DEPTH" else unwatched)
        return pinned, pinned
    chosen = for_view(obj, obj.matrix_world, view, preview.screen_error)
    # A second viewport would show the gaps.
    if not preview.cull or (not preview.camera and len(views.viewports()) > 1):
        return chosen, chosen
    return chosen, for_view(obj, obj.matrix_world, view, preview.screen_error, cull=True)


def for_view(obj: Any, world: Any, view: View, error: float, *, cull: bool = False) -> list[Tile]:
    chooser, boxes = sessions.chooser_of(obj), obj.quadterra.preview.mode == "BOXES"
    assert chooser
    return tiles_for_view(chooser, np.array(world), view, error, boxes=boxes, cull=cull)


def followed_view(obj: Any) -> View | None:
    """The chosen camera's, or else the largest viewport's."""
    if camera := obj.quadterra.preview.camera:
        return views.of_camera(camera, bpy.context.evaluated_depsgraph_get())
    region = max(views.viewports(), key=lambda r: r.width * r.height, default=None)
    return region and views.of_region(region)


def is_resident(obj: Any, tiles: TileSet) -> bool:
    """Are all depths to be kept as objects?"""
    if (loading := obj.quadterra.preview.loading) != "AUTO":
        return loading == "ALL"
    return (
        obj.quadterra.kind != sessions.PREVIEW
        and len(tiles) <= RESIDENT_TILES
        and sum(tile.triangle_count for tile in tiles.tiles.values()) <= RESIDENT_TRIANGLES
    )


def _stand_ins(obj: Any) -> set[Node]:
    objects = TileObjects(obj)
    return {k for k in objects.visible(bpy.context.view_layer) if is_stand_in(objects.by_key[k])}


def _follow_around(obj: Any, stand_ins: set[Node]) -> None:
    """While an edit is built, its stand-ins stay and the old tiles switch around them."""
    tiles, session = sessions.tiles_of(obj), sessions.session_of(obj)
    if not tiles or obj.quadterra.preview.freeze or obj.hide_get():
        return
    levels = range(tiles.root.key.level + 1)
    above = {key.at_level(level) for key in stand_ins for level in levels[key.level + 1 :]}
    waiting, wanted = choose(obj, tiles)[1][:], []
    while waiting:
        tile = waiting.pop()
        if tile.key in above:
            waiting += tiles.children(tile)
        elif stand_ins.isdisjoint(map(tile.key.at_level, levels[tile.key.level :])):
            wanted.append(tile)
    if (shown := stand_ins | {tile.key for tile in wanted}) == session.shown:
        return
    objects, filler, view_layer = TileObjects(obj), Filler(obj, tiles), bpy.context.view_layer
    before = objects.visible(view_layer)
    missing = [
        t for t in wanted if t.key not in before and not filler.holds(objects.by_key.get(t.key), t)
    ]
    if not missing:
        session.shown = before = shown
    elif filler.can_fill(tile := missing[0]):
        filler.fill(objects.ensure(tile.key, tiles.depth(tile)), tile)
    objects.show(before, view_layer)


def _with_parents(chosen: list[Tile], tiles: TileSet) -> set[Node]:
    """What QuadLOD keeps loaded while it shows these."""
    keys: set[Node] = set()
    for tile in chosen:
        key = tile.key
        while key in tiles.tiles and key not in keys:
            keys.add(key)
            key = key.parent()
    return keys
