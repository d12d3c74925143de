"""The objects that are parented to a terrain, as a layer for exports and saved worlds, and back."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.layers import Objects, SceneModel
from ...core.support.steps import Progress, Steps
from ..jobs.transfer import PackedTerrain
from . import creating, scattering, sessions, textures
from .geometry import SHAPED
from .model_materials import lost_of
from .models import Member, ModelShelf, model_of, object_from

MAX_REAL = 20_000
"""More objects than this stay a layer when a world is opened."""
_OURS = "quadterra_tile", "quadterra_water_key", scattering.MARK
_GROUND = "quadterra_ground"
_UNSEEN = "EMPTY", "ARMATURE", "LATTICE"
_NAMED = 3


def pack_with_objects(obj: Any) -> Steps[PackedTerrain]:
    yield Progress("Gathering objects", 0, 1)
    textures.take_chosen(obj)  # A file of version 1 may not have been shown yet.
    members, lost, materials = _members(obj), defaultdict(dict), set()
    placed = _placed(obj, members, materials, lost)
    for item in obj.quadterra.layers:
        for family in scattering.families(item).values() if _is_scatter(obj, item) else ():
            materials |= {slot.material for each in family for slot in each.obj.material_slots}
    for member in members:
        _note_kind(member, lost)
        if member.animation_data and member.animation_data.action:
            lost["Animation is left out, and these stand as in this frame"][member.name] = None
    for material in sorted(filter(None, materials), key=lambda material: material.name):
        if what := lost_of(material):
            lost[f"Exports cannot carry {what}, so these materials are simpler"][material.name] = (
                None
            )
    notices = [f"{what}: {_listed([*names])}" for what, names in lost.items()]
    more = [Objects(placed, notices)] if placed or notices else []
    return (yield from sessions.pack_terrain(obj, *more))


def make_real(obj: Any) -> None:
    """Turn the `Objects` layers of a world that was opened into children."""
    found = [layer for layer in sessions.terrain_of(obj).layers if isinstance(layer, Objects)]
    pairs = [pair for layer in found for pair in layer.pairs]
    if not found or sum(len(matrices) for _, matrices in pairs) > MAX_REAL:
        return
    for model, matrices in pairs:
        first = object_from(model)
        for number, matrix in enumerate(matrices.tolist()):
            child = bpy.data.objects.new(f"{model.name} {number}", first.data) if number else first
            child.parent, child.matrix_basis = obj, Matrix(matrix)
            obj.users_collection[0].objects.link(child)
    with sessions.editing(obj) as terrain:
        terrain.layers[:] = [layer for layer in terrain.layers if layer not in found]


def _is_scatter(obj: Any, item: Any) -> bool:
    return hasattr(sessions.terrain_of(obj).layers[item.position], "models")


def _members(obj: Any) -> list[Any]:
    """Not what only shapes a layer, is hidden from renders, or belongs to another terrain."""
    used = {item.object for item in obj.quadterra.layers}
    for item in (item for item in obj.quadterra.layers if _is_scatter(obj, item)):
        used |= {each.obj for family in scattering.families(item).values() for each in family}

    def owners(child: Any) -> Iterator[Any]:
        while (child := child.parent) != obj:
            yield child

    return [
        child
        for child in sorted(obj.children_recursive, key=lambda child: child.name_full)
        if not (child in used or child.hide_render or any(key in child for key in _OURS))
        if child.users_collection and not any(map(sessions.is_terrain, owners(child)))
    ]


def _placed(
    obj: Any, members: list[Any], materials: set[Any], lost: dict[str, dict[str, None]]
) -> list[tuple[SceneModel, np.ndarray]]:
    """Objects that look alike share a model. So do the instances that they make."""
    if not members:
        return []
    shelf, places, wanted, seen = ModelShelf(), defaultdict(list), set(members), set()
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        shape: Any = instance.object
        owner: Any = (instance.parent or shape).original
        if owner not in wanted:
            continue
        seen.add(owner)
        if instance.is_instance:
            _note_kind(shape.original, lost)
        if shape.type != "MESH" or shape.original.hide_render:
            continue  # The surface of a curve or a text comes again as an instance of a mesh.
        is_drawn = instance.is_instance or (instance.show_self and _GROUND not in owner.data)
        if is_drawn and (model := shelf.model_of(shape)):
            places[model].append(instance.matrix_world.copy())
    for member in (member for member in members if member not in seen):  # Hidden in the viewport.
        is_ground = member.type == "MESH" and _GROUND in member.data
        if not is_ground and (model := model_of(member.name, [Member(member, np.eye(4))])):
            places[shelf.first_like(model)].append(creating.world_matrix(member))
            materials |= {slot.material for slot in member.material_slots}
    materials |= shelf.materials
    back = np.linalg.pinv(creating.world_matrix(obj).astype(np.float64))
    return [(model, back @ np.array(each, np.float64)) for model, each in places.items()]


def _note_kind(member: Any, lost: dict[str, dict[str, None]]) -> None:
    if sessions.is_terrain(member):
        lost["Other terrains have exports of their own"][member.name] = None
    elif member.type not in (*SHAPED, *_UNSEEN):
        kind = member.type.lower().replace("_", " ")
        lost[f"Exports cannot carry {kind} objects"][member.name] = None


def _listed(names: list[str]) -> str:
    rest = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + f" and {rest:,} more" * (rest > 0)
