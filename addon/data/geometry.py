"""What the user's objects look like after modifiers and Geometry Nodes, as arrays."""

from collections import defaultdict
from typing import Any

import bpy
import numpy as np

from ...core.materials.colors import to_srgb
from ...core.materials.material import Material
from ...core.materials.palette import Palette
from ...core.sources.meshes.surfaces import Piece, Surface
from . import arrays

SHAPED = "MESH", "CURVE", "SURFACE", "META", "FONT"
PLAIN = Material((0.7, 0.7, 0.7, 1), "plain")


def surface_of(obj: Any, frame: Any = None) -> Surface:
    """With its instances. `frame` is a (4, 4) matrix from the world to the frame that is wanted."""
    indices, meshes, places = {}, {}, defaultdict(list)
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        shape: Any = instance.object
        owner: Any = instance.parent or shape
        # The surface of a curve or a text comes again as an instance of a mesh.
        if owner.original == obj and shape.type == "MESH":
            if (key := shape.data.as_pointer()) not in meshes:
                meshes[key] = _arrays(shape, indices)
            places[key].append(instance.matrix_world.copy())
    turn = np.eye(4) if frame is None else np.array(frame)
    pieces = [Piece._make((*meshes[key], turn @ np.array(places[key], float))) for key in meshes]
    return Surface(obj.name, pieces, Palette(indices))


def _arrays(shape: Any, indices: dict[Material, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """New materials are added to `indices`. Those of one colour but two names stay apart."""
    used = [slot.material for slot in shape.material_slots] or list(shape.data.materials) or [None]
    table = np.array([indices.setdefault(_material(m), len(indices) + 1) for m in used], np.uint16)
    materials = table.take(arrays.slots_of(shape.data), mode="clip")
    return arrays.positions_of(shape.data), arrays.triangles_of(shape.data), materials


def _material(material: Any) -> Material:
    if not material:
        return PLAIN
    nodes = material.node_tree.nodes if material.node_tree else ()
    inputs = (node.inputs["Base Color"] for node in nodes if node.type == "BSDF_PRINCIPLED")
    color = next((i.default_value for i in inputs if not i.is_linked), material.diffuse_color)
    return Material((*to_srgb(color[:3]).clip(0, 1).tolist(), 1), material.name)
