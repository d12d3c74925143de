"""What the user's objects look like after modifiers and Geometry Nodes, as arrays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..core.errors import QuadTerraError
from ..core.materials.colors import to_srgb
from ..core.materials.material import Material
from ..core.materials.palette import Palette
from . import arrays

SHAPED = "MESH", "CURVE", "SURFACE", "META", "FONT"
PLAIN = Material((0.7, 0.7, 0.7, 1), "plain")


class Surface(NamedTuple):
    corners: np.ndarray
    """(n, 3, 3) float64"""
    materials: np.ndarray
    """(n,) indices into the palette."""
    palette: Palette


def surface_of(obj: Any, frame: Any = None) -> Surface:
    """With its instances. `frame` is a (4, 4) matrix from the world to the frame that is wanted."""
    corners, materials, palette = [], [], Palette()
    for mesh, matrix in _meshes(obj, frame):
        triangles = arrays.triangles_of(mesh)
        # A mirrored instance is not inside out.
        triangles = triangles[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
        corners.append(_moved(arrays.positions_of(mesh), matrix)[triangles])
        table = np.array([palette.add(_material(m)) for m in list(mesh.materials) or [None]])
        materials.append(table.take(arrays.slots_of(mesh), mode="clip"))
    if not sum(map(len, corners)):
        raise QuadTerraError(f"{obj.name} has no faces")
    surface = Surface(np.concatenate(corners), np.concatenate(materials), palette)
    if not np.isfinite(surface.corners).all():
        raise QuadTerraError(f"{obj.name} has vertices at no finite place")
    return surface


def lines_of(curve: Any, frame: Any) -> list[np.ndarray]:
    """(n, 3) points along each spline of a curve object, whatever its bevel."""
    bare = bpy.data.objects.new(curve.name, data := curve.data.copy())
    try:
        data.bevel_mode, data.bevel_depth, data.extrude, data.dimensions = "ROUND", 0, 0, "3D"
        mesh = bare.to_mesh()
        points, edges = arrays.positions_of(mesh), arrays.edges_of(mesh)
    finally:
        bpy.data.batch_remove([bare, data])
    if not len(edges):
        raise QuadTerraError(f"{curve.name} has no spline of two points or more")
    points = _moved(points, np.array(frame) @ np.array(curve.matrix_world))
    splines = np.split(edges, np.flatnonzero(edges[1:, 0] != edges[:-1, 1]) + 1)
    return [points[np.append(spline[:, 0], spline[-1, 1])] for spline in splines]


def _meshes(obj: Any, frame: Any) -> Iterator[tuple[Any, np.ndarray]]:
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        owner: Any = instance.parent if instance.is_instance else instance.object
        shape: Any = instance.object
        # The surface of a curve or a text comes again as an instance of a mesh.
        if owner.original == obj and shape.type == "MESH":
            matrix = np.array(instance.matrix_world)
            yield shape.data, matrix if frame is None else np.array(frame) @ matrix


def _moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (points[:, None, :] * matrix[:3, :3]).sum(axis=2) + matrix[:3, 3]


def _material(material: Any) -> Material:
    if not material:
        return PLAIN
    nodes = material.node_tree.nodes if material.node_tree else ()
    inputs = (node.inputs["Base Color"] for node in nodes if node.type == "BSDF_PRINCIPLED")
    color = next((i.default_value for i in inputs if not i.is_linked), material.diffuse_color)
    return Material((*to_srgb(color[:3]).clip(0, 1).tolist(), 1), material.name)
