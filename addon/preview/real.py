"""Tiles as ordinary objects, which the preview leaves alone."""

from typing import Any

import bpy

from ...core.support.steps import Progress, Steps
from ..jobs import tasks
from . import shading, updating
from .meshes import SHAPE, SKIN
from .objects import DEPTH, TileObjects, label
from .water import with_water


def make_real(obj: Any, depth: int | None, run: tasks.Run) -> Steps[Any]:
    """A collection with one depth, or else with the preview's choice."""
    yield from updating.build_if_stale(obj, run)
    objects = TileObjects(obj)
    chosen = yield from updating.load_choice(
        obj,
        objects,
        lambda tiles: updating.choose(obj, tiles)[0] if depth is None else tiles.at_depth(depth),
        run,
    )
    collection: Any = bpy.data.collections.new(f"{obj.name} Real")
    copies: dict[Any, Any] = {}
    try:
        for done, tile in enumerate(chosen):
            shown = with_water(objects.by_key[tile.key])[: 1 + len(tile.part_keys)]
            for own, ending in zip(shown, ("", " Water"), strict=False):
                mesh = own.data.copy()
                for mark in SHAPE, SKIN:
                    mesh.pop(mark, None)
                for slot, material in enumerate(mesh.materials):
                    mesh.materials[slot] = shading.detached(material, copies)
                real = bpy.data.objects.new(
                    f"{obj.name} Real {label(tile.key, shown[0][DEPTH])}{ending}", mesh
                )
                real.matrix_world, real.visible_shadow = obj.matrix_world, own.visible_shadow
                collection.objects.link(real)
            yield Progress("Copying tiles", done, len(chosen))
    except GeneratorExit:
        made = [block for real in collection.objects for block in (real, real.data)]
        bpy.data.batch_remove([collection, *made, *copies.values()])
        raise
    scene: Any = bpy.context.scene
    scene.collection.children.link(collection)
    return collection
