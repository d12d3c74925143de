"""Showing an edit at once, by redrawing the tiles in view that it touched."""

import time
from collections.abc import Sequence
from typing import Any

import bpy

from ...core.support.steps import finish
from ...core.tree import Node, Rect
from ..data import sessions
from ..jobs import tasks
from . import shading, updating, views
from .meshes import Filler, is_stand_in
from .objects import TileObjects
from .shading import ROLE

RECOLOR_SECONDS = 0.12


class StrokePreview:
    """For the length of one stroke."""

    def __init__(self, obj: Any) -> None:
        updating.interrupt(obj)
        tiles = sessions.tiles_of(obj)
        assert tiles
        self.obj, self.tiles, self.view_layer = obj, tiles, bpy.context.view_layer
        self.objects, self.filler = TileObjects(obj), Filler(obj, tiles)
        self.shown = self.objects.visible(self.view_layer)
        chosen = {tile.key: tile for tile in updating.choose(obj, tiles)[0]}
        if self.shown < chosen.keys() and not sessions.is_stale(obj):
            # Those outside the frustum too, for the view may turn.
            by_key = self.objects.by_key
            self._show({k for k, tile in chosen.items() if self.filler.holds(by_key.get(k), tile)})

    def redraw(self, edited: Sequence[Rect], level: int) -> None:
        """`level` is the coarsest whose samples are close enough to show the edit."""
        tiler, shown = self.filler.tiler, set(self.shown)

        def is_touched(key: Node) -> bool:
            square = tiler.grid.square(key).grown(2 << key.level)
            return not all(square.overlap(rect).is_empty for rect in edited)

        waiting = list(filter(is_touched, shown))
        if not tiler.has_coarse_stand_ins:
            level, top = 0, self.tiles.root.key.level
            near = {key for rect in edited for key in tiler.grid.keys(0, rect)}
            waiting += [k for k in near if all(k.at_level(n) not in shown for n in range(top + 1))]
        while waiting:
            key = waiting.pop()
            built = self.tiles.tiles.get(key)
            # A height tile with children is coarse because it is far, and so is the edit.
            if key.level <= level or (tiler.has_coarse_stand_ins and built and built.children):
                self.filler.fill_stand_in(self._object(key), key)
                shown.add(key)
                continue
            shown.discard(key)
            for child in key.children():
                tile = self.tiles.tiles.get(child)
                if not is_touched(child) and tile and self._is_loaded(child):
                    shown.add(child)
                elif tiler.grid.square(child).overlap(tiler.terrain.bounds).is_empty:
                    continue
                elif is_touched(child) or not tiler.has_coarse_stand_ins:
                    waiting.append(child)
                else:
                    self.filler.fill_stand_in(self._object(child), child)
                    shown.add(child)
        self._show(shown)

    def finish(self) -> None:
        """Keep the stand-ins' colours in the file."""
        for target in filter(is_stand_in, self.objects.by_key.values()):
            material = target.data.materials[0]
            for image in shading.images_of(material) if material and ROLE in material else ():
                if image.is_dirty:
                    image.pack()

    def _is_loaded(self, key: Node) -> bool:
        tile = self.tiles.tiles[key]
        if self.filler.holds(self.objects.by_key.get(key), tile):
            return True
        if self.filler.can_fill(tile):
            self.filler.fill(self._object(key), tile)
        return self.filler.can_fill(tile)

    def _object(self, key: Node) -> Any:
        return self.objects.ensure(key, self.tiles.root.key.level - key.level)

    def _show(self, keys: set[Node]) -> None:
        if keys != self.shown:
            self.objects.show(keys, self.view_layer)
            self.shown = sessions.session_of(self.obj).shown = keys


def show_palette(obj: Any) -> None:
    """Colours change without remeshing. The textures of other tiles follow with the next build."""
    if tiles := sessions.tiles_of(obj):
        filler, objects = Filler(obj, tiles), TileObjects(obj)
        filler.paint_palette()
        deadline = time.perf_counter() + RECOLOR_SECONDS
        for key in sorted(objects.visible(bpy.context.view_layer)):  # The finest are nearest.
            if bpy.app.background or time.perf_counter() < deadline:
                filler.recolor(objects.by_key[key], key)
        views.redraw()


def show_materials(obj: Any) -> None:
    """After an entry got or lost a Blender material."""
    updating.interrupt(obj)
    if bpy.app.background:
        finish(updating.update(obj, tasks.here))
