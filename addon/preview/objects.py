"""A terrain's tile objects: children of its object, in one collection for each depth."""

from collections.abc import Collection
from typing import Any

import bpy
from mathutils import Matrix

from ...core.support.steps import Progress, Steps, finish
from ...core.tree import Node
from ..data import painting, undoing
from . import instancing, shading
from .shading import OWNER
from .tints import depth_color
from .water import WATER_KEY, with_water

KEY = "quadterra_tile"
DEPTH = "quadterra_depth"


class TileObjects:
    """Holds Blender data, so it must not outlive an undo."""

    _made = 0
    """Counts new objects: a render may add some between the steps of other work."""

    def __init__(self, obj: Any) -> None:
        self.obj = obj
        self._look()

    def _look(self) -> None:
        self._made = TileObjects._made
        self._collections: dict[int, Any] = {
            c[DEPTH]: c for c in bpy.data.collections if c.get(OWNER) == self.obj
        }
        self.by_key: dict[Node, Any] = {
            Node(*tile[KEY]): tile
            for collection in self._collections.values()
            for tile in collection.objects
            if KEY in tile
        }

    def ensure(self, key: Node, depth: int) -> Any:
        """A tile's object, with a mesh that no other shares. A new one is empty."""
        undoing.note_change()
        if self._made != TileObjects._made:
            self._look()
        collection, tile = self._collection(depth), self.by_key.get(key)
        name = f"{self.obj.name} {label(key, depth)}"
        if not tile:
            self._made = TileObjects._made = self._made + 1
            self.by_key[key] = bpy.data.objects.new(name, bpy.data.meshes.new(name))
            tile = self.by_key[key]
            tile[KEY], tile.parent, tile.hide_select = list(key), self.obj, True
        elif tile.data.users > 1:
            tile.data = tile.data.copy()
        if tile.get(DEPTH) != depth:
            for own in with_water(tile):
                for old in own.users_collection:
                    old.objects.unlink(own)
                collection.objects.link(own)
            tile[DEPTH], tile.color = depth, (*depth_color(depth), 1)
        if tile.name != name:  # A build can move tiles to other depths.
            if (former := bpy.data.objects.get(name)) and KEY in former:
                former.name = f"{name} Old"
            for own, ending in zip(with_water(tile), ("", " Water"), strict=False):
                own.name = name + ending
        return tile

    def return_transform(self) -> None:
        """Object > Apply hands the terrain's transform to its tiles, and new ones would lack it."""
        tiles = self.by_key.values()
        first = next(iter(tiles), None)
        if not first or (applied := first.matrix_parent_inverse @ first.matrix_basis).is_identity:
            return
        if all(tile.matrix_basis == first.matrix_basis for tile in tiles):
            self.obj.matrix_world = self.obj.matrix_world @ applied
            for tile in tiles:
                tile.matrix_basis = tile.matrix_parent_inverse = Matrix()

    def visible(self, view_layer: Any) -> set[Node]:
        return {k for k, tile in self.by_key.items() if not tile.hide_get(view_layer=view_layer)}

    def show(self, keys: set[Node], view_layer: Any) -> None:
        """These and no others, in viewports."""
        for key, tile in self._with_water():
            if tile.hide_get(view_layer=view_layer) == (key in keys):
                try:
                    tile.hide_set(key not in keys, view_layer=view_layer)
                except RuntimeError:
                    continue  # Its collection is excluded from the view layer.
                # Reading brings the layer up to date. Without that, a frame change crashes 5.2.
                tile.hide_get(view_layer=view_layer)

    def render(self, keys: set[Node]) -> None:
        """These and no others, in renders."""
        for key, tile in self._with_water():
            if tile.hide_render == (key in keys):
                tile.hide_render = key not in keys

    def keep_only(self, keys: Collection[Node]) -> Steps[None]:
        """A tile that the user has added to stays, hidden, until it is shown again."""
        while unwanted := [
            k for k, t in self.by_key.items() if k not in keys and not is_adopted(t)
        ]:
            _remove([self.by_key.pop(key) for key in unwanted[: shading.REMOVED_AT_ONCE]], [])
            yield Progress("Tidying up", 0, len(unwanted))

    def drop_depths_from(self, depth: int) -> None:
        for deeper in [d for d, c in self._collections.items() if d >= depth and not c.objects]:
            bpy.data.collections.remove(self._collections.pop(deeper))

    def _with_water(self) -> list[tuple[Node, Any]]:
        return [(key, own) for key, tile in self.by_key.items() for own in with_water(tile)]

    def _collection(self, depth: int) -> Any:
        if depth not in self._collections:
            if depth > 0:
                self._collection(depth - 1)  # The Outliner lists them as they were made.
            collection: Any = bpy.data.collections.new(f"{self.obj.name} Depth {depth}")
            collection[OWNER], collection[DEPTH] = self.obj, depth
            self._collections[depth] = collection
        collection = self._collections[depth]
        if not collection.users:
            self.obj.users_collection[0].children.link(collection)
        return collection


def label(key: Node, depth: int) -> str:
    """Blender's collections count depths, where a key counts levels from the other end."""
    return f"{depth}_{key.x}_{key.y}"


def is_adopted(tile: Any) -> bool:
    """Has the user put something on it?"""
    return painting.is_painted(tile) or bool(tile.modifiers or tile.rigid_body)


def drop_orphans() -> None:
    """Remove the tiles of terrains that were deleted."""
    instancing.drop_orphans()
    owners = {c: c.get(OWNER) for c in bpy.data.collections if DEPTH in c and not c.library}
    deleted = {obj for obj in set(owners.values()) if not (obj and obj.users_collection)}
    if collections := [c for c, obj in owners.items() if obj in deleted]:
        tiles = [tile for c in collections for tile in c.objects if KEY in tile]
        # A collection that also holds something of the user's stays.
        for collection in collections:
            del collection[DEPTH]
            collection.pop(OWNER, None)
        empty = [
            c
            for c in collections
            if not c.children and all(KEY in o or WATER_KEY in o for o in c.objects)
        ]
        _remove(tiles, empty)
        finish(shading.dropping_unused())
        bpy.data.batch_remove([obj for obj in deleted if obj and not obj.users])


def _remove(tiles: list[Any], collections: list[Any]) -> None:
    if tiles or collections:
        undoing.note_change()
        tiles = [own for tile in tiles for own in with_water(tile)]
        meshes = [tile.data for tile in tiles if tile.data.users == 1]
        bpy.data.batch_remove([*tiles, *meshes, *collections])
