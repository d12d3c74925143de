"""The user's objects as models that core can keep and export, and such models as objects again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.layers.models import ModelPart, SceneModel
from ...core.support.matrices import moved
from ...core.tiles.runner import digest
from . import arrays
from .geometry import SHAPED
from .model_materials import COLORS, has_vertex_colors, look_of, material_from


class Member(NamedTuple):
    obj: Any
    matrix: np.ndarray
    """(4, 4) from its own frame to the model's."""


def family_of(root: Any) -> list[Member]:
    """An object and its descendants, around its origin, as they are turned and scaled."""
    # Blender does not keep the world matrix of a hidden object up to date.
    matrix = np.array((root.matrix_world if root.parent else root.matrix_basis).to_3x3().to_4x4())
    members = [Member(root, matrix)]
    for parent, matrix in members:
        for child in parent.children:
            local = np.array(child.matrix_parent_inverse @ child.matrix_basis)
            members.append(Member(child, matrix @ local))
    return [member for member in members if member.obj.type in SHAPED or _instanced(member.obj)]


def model_of(name: str, members: Iterable[Member]) -> SceneModel | None:
    """After modifiers, with one part for each material. None if there are no faces."""
    rows = defaultdict(list)
    for member in members:
        for by_material, matrix in _meshes(*member):
            for material, corners in by_material.items():
                rows[material].append(_placed(corners, matrix))
    parts = tuple(_part(np.concatenate(each), material) for material, each in rows.items())
    return SceneModel(name, parts) if parts else None


class ModelShelf:
    """One model for all the meshes that look alike."""

    def __init__(self) -> None:
        self.materials: set[Any] = set()
        self._by_mesh: dict[tuple[Any, ...], SceneModel | None] = {}
        self._by_look: dict[str, SceneModel] = {}

    def model_of(self, shape: Any) -> SceneModel | None:
        """Of an evaluated mesh object, without its instances."""
        key = shape.data.as_pointer(), *(slot.name for slot in shape.material_slots)
        if key not in self._by_mesh:
            found = _corners(shape, shape.data)
            parts = [_part(_placed(rows, np.eye(4)), material) for material, rows in found.items()]
            self._by_mesh[key] = (
                self.first_like(SceneModel(shape.name, tuple(parts))) if parts else None
            )
            self.materials |= found.keys()
        return self._by_mesh[key]

    def first_like(self, model: SceneModel) -> SceneModel:
        look = [
            (p.positions, p.triangles, p.normals, p.uvs, p.colors, p.material.name)
            for p in model.parts
        ]
        return self._by_look.setdefault(digest(look), model)


def object_from(model: SceneModel) -> Any:
    """It is in no scene."""
    parts, mesh = model.parts, bpy.data.meshes.new(model.name)
    starts = np.cumsum([0, *(len(part.positions) for part in parts)], dtype=np.int64)
    faces = np.concatenate([part.triangles + n for part, n in zip(parts, starts, strict=False)])

    def joined(name: str, width: int) -> np.ndarray:
        given = ((getattr(part, name), len(part.positions)) for part in parts)
        return np.concatenate([np.ones((n, width)) if v is None else v for v, n in given])

    uvs = (joined("uvs", 2) * (1, -1) + (0, 1)).take(faces.ravel(), axis=0)
    slots = np.arange(len(parts), dtype=np.int32).repeat([len(part.triangles) for part in parts])
    arrays.fill_mesh(
        mesh, joined("positions", 3), faces, joined("normals", 3), uvs=uvs, slots=slots
    )
    if any(part.colors is not None for part in parts):
        arrays.set_colors(mesh, COLORS, joined("colors", 4))
    for part in parts:
        mesh.materials.append(material_from(part.material, part.colors is not None))
    return bpy.data.objects.new(model.name, mesh)


def _instanced(obj: Any) -> Any:
    return obj.instance_collection if obj.instance_type == "COLLECTION" else None


def _meshes(obj: Any, matrix: np.ndarray) -> Iterator[tuple[dict[Any, np.ndarray], np.ndarray]]:
    """The corners of an object and of its instances, each with its matrix."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    shape = obj.evaluated_get(depsgraph)
    if collection := _instanced(obj):
        offset = np.eye(4)
        offset[:3, 3] = -collection.instance_offset
        for inner in collection.all_objects:
            if not inner.hide_render:
                world = inner.matrix_world if inner.parent else inner.matrix_basis
                yield from _meshes(inner, matrix @ offset @ np.array(world))
    if obj.type not in SHAPED:
        return
    if mesh := shape.to_mesh():
        yield _corners(shape, mesh), matrix
    shape.to_mesh_clear()
    if obj.type == "MESH" and any(m.type in ("NODES", "PARTICLE_SYSTEM") for m in obj.modifiers):
        back, known = matrix @ np.array(shape.matrix_world.inverted_safe()), {}
        for instance in depsgraph.object_instances:
            inner: Any = instance.object
            if instance.parent == shape and inner.type == "MESH":
                if (key := inner.data.as_pointer()) not in known:
                    known[key] = _corners(inner, inner.data)
                yield known[key], (back @ np.array(instance.matrix_world)).round(4)


def _corners(shape: Any, mesh: Any) -> dict[Any, np.ndarray]:
    """By material, (triangles, 3, 12) as `arrays.corners_of` gives them."""
    used = [slot.material for slot in shape.material_slots] or list(mesh.materials) or [None]
    corners, slots = arrays.corners_of(mesh), arrays.slots_of(mesh).clip(0, len(used) - 1)
    found = defaultdict(list)
    for slot in np.unique(slots).tolist():
        found[used[slot] and used[slot].original].append(corners[slots == slot])
    return {material: np.concatenate(each) for material, each in found.items()}


def _placed(corners: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    corners = corners[:, :: -1 if np.linalg.det(matrix) < 0 else 1].reshape(-1, 12).copy()
    corners[:, :3] = moved(corners[:, :3], matrix)
    normals = corners[:, 3:6] @ np.linalg.pinv(matrix[:3, :3])
    normals[~normals.any(axis=1), 2] = 1
    corners[:, 3:6] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return corners


def _part(corners: np.ndarray, material: Any) -> ModelPart:
    """Corners that are alike become one vertex."""
    look, has_colors = look_of(material), has_vertex_colors(material)
    corners[:, 6:8] = corners[:, 6:8] * (1, -1) + (0, 1) if look.images else 0
    corners[:, 8:] *= has_colors
    whole = (corners + np.float32(0)).view("V48")[:, 0]
    _, first, numbers = np.unique(whole, return_index=True, return_inverse=True)
    positions, normals, uvs, colors = map(
        np.ascontiguousarray, np.hsplit(corners[first], [3, 6, 8])
    )
    return ModelPart(
        positions,
        numbers.reshape(-1, 3),
        normals,
        look,
        uvs if look.images else None,
        colors if has_colors else None,
    )
