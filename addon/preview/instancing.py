"""A terrain's scatters as true instances: an object of points for each model, filled for a view."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.support.steps import Progress, Steps
from ...core.tiles.choosing import FOCAL_PIXELS
from ...core.tiles.runner import digest
from ...core.tiles.scatter.batches import step_of
from ...core.tiles.scatter.thinning import InstanceGroup
from ...core.tiles.tileset import Tile, TileSet
from ...core.tiles.viewing import View, eye_of
from ...core.tree import Node
from ..data import arrays, scattering, sessions, undoing
from ..data.scattering import MARK
from ..jobs import tasks
from . import instance_nodes

VIEWPORT_INSTANCES = 100_000
"""Beyond so many, a viewport begins to thin them sooner than a render does."""
_CONTENT = "quadterra_points"

Groups = list[tuple[str, InstanceGroup]]


def show(
    obj: Any,
    keys: Collection[Node],
    eye: tuple[np.ndarray, float] | None,
    run: tasks.Run,
    most: float,
) -> Steps[None]:
    """The instances of these tiles. `eye` is as from `seen_from`; None leaves none out."""
    tiles = sessions.tiles_of(obj)
    if tiles and tiles.plantings and not all(key in tiles.store for key in _needed(tiles, keys)):
        yield from sessions.rebuild(obj, tiles.settings, run, tiles.automatic)
        tiles = sessions.tiles_of(obj)
    if not tiles or sessions.is_stale(obj):
        return
    roots = yield from _groups(
        obj, tiles, [tiles.tiles[k] for k in sorted(keys) if k in tiles.tiles]
    )
    if sessions.is_stale(obj):
        return
    by_name = defaultdict(list)
    for name, group in _chosen(roots, eye, most):
        by_name[name].append(group)
    holders = {child[MARK]: child for child in obj.children if MARK in child}
    kept = []
    for planting in tiles.plantings:
        item = obj.quadterra.layers[planting.layer]
        models = sessions.terrain_of(obj).layers[planting.layer].data["model"]
        families = scattering.families(item)
        for name, model in zip(planting.names, models or [None], strict=True):
            kept.append(holder := holders.get(name) or _new_holder(obj, name))
            instance_nodes.attach(holder, model, model and families.get(model["name"]))
            _fill(holder, by_name[name], obj.quadterra.built)
            if holder.hide_render != (is_hidden := obj.hide_render or not model):
                holder.hide_render = is_hidden
    _remove([child for child in obj.children if MARK in child and child not in kept])


def seen_from(tiles: TileSet, world: Any, view: View | None) -> tuple[np.ndarray, float] | None:
    """A point in the terrain's frame, and how many times as far as usual it sees all instances."""
    if not (view and tiles.plantings and (found := eye_of(view, np.array(world), tiles.root.box))):
        return None
    eye, focal = found
    return eye, focal / FOCAL_PIXELS if view.projection[3, 3] else max(focal / FOCAL_PIXELS, 1)


def sight(obj: Any, tiles: TileSet, view: View | None) -> object:
    """Changes when the view has moved enough to call for other instances, or a model has gone."""
    sources = [(bool(item.object), bool(item.collection)) for item in obj.quadterra.layers]
    if not (eye := seen_from(tiles, obj.matrix_world, view)):
        return sources
    step = min(planting.full_distance for planting in tiles.plantings) * eye[1] / 16
    return sources, (eye[0] // step).tolist(), round(4 * np.log2(eye[1]))


def drop_orphans() -> None:
    """Remove the instances of terrains that were deleted."""
    holders: list[Any] = [obj for obj in bpy.data.objects if MARK in obj and not obj.library]
    _remove(
        [h for h in holders if not (sessions.is_terrain(h.parent) and h.parent.users_collection)]
    )


def _needed(tiles: TileSet, keys: Collection[Node]) -> set[str]:
    places = {key for planting in tiles.plantings for key in planting.blocks.values()}
    return places | {tiles.tiles[key].mesh_key for key in keys if key in tiles.tiles}


def _groups(obj: Any, tiles: TileSet, chosen: list[Tile]) -> Steps[Groups]:
    """Those of a tile are kept from one view and one build to the next."""
    kept = sessions.session_of(obj).notes.setdefault("instance groups", {})
    used = []
    for done, tile in enumerate(chosen if tiles.plantings else ()):
        square = tiles.square(tile.key)
        made_of = [
            (p.names, p.pose, p.full_distance, step_of(tile, p), *p.keys_in(p.cells(square)))
            for p in tiles.plantings
        ]
        used.append(key := (tile.mesh_key, square, *made_of))
        if key not in kept:
            kept[key] = tiles.instance_groups(tile)
            yield Progress("Placing instances", done, len(chosen))
        kept[key] = kept.pop(key)
    for oldest in list(kept)[: max(len(kept) - 2 * len(used), 0)]:
        del kept[oldest]
    return [pair for key in used for pair in kept[key].items()]


def _chosen(roots: Groups, eye: tuple[np.ndarray, float] | None, most: float) -> Groups:
    viewpoint, reach = eye or (np.zeros(3), np.inf)
    shown = roots
    for share in 1, 0.7, 0.5, 0.35, 0.25:
        shown = [(n, g) for n, root in roots for g in root.shown_from(viewpoint, reach * share)]
        if sum(len(group.matrices) for _, group in shown) <= most:
            break
    return shown


def _new_holder(obj: Any, name: str) -> Any:
    undoing.note_change()
    label = f"{obj.name} {name}"
    holder: Any = bpy.data.objects.new(label, bpy.data.meshes.new(label))
    holder[MARK], holder.parent, holder.hide_select = name, obj, True
    obj.users_collection[0].objects.link(holder)
    return holder


def _fill(holder: Any, groups: list[InstanceGroup], build: str) -> None:
    if not (holder.matrix_parent_inverse @ holder.matrix_basis).is_identity:
        holder.matrix_basis = holder.matrix_parent_inverse = Matrix()  # After Object > Apply.
    content = digest(build, [(len(group.matrices), group.box) for group in groups])
    if holder.data.get(_CONTENT) != content:
        if holder.data.users > 1:
            undoing.note_change()
            holder.data = holder.data.copy()
        matrices = np.concatenate([np.zeros((0, 4, 4), np.float32), *(g.matrices for g in groups)])
        arrays.fill_points(holder.data, instance_nodes.MATRIX, matrices)
        holder.data[_CONTENT] = content


def _remove(holders: list[Any]) -> None:
    if holders:
        undoing.note_change()
        bpy.data.batch_remove([*holders, *(h.data for h in holders if h.data.users == 1)])
        instance_nodes.drop_unused()
