"""What users paint on our meshes, carried over when the geometry is replaced."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from . import arrays, undoing

STEPS = 1020
"""Of weights. Blender takes one weight in a call, so equal ones go together."""

Wanted = list[tuple[str, str, str]]
"""Attributes by name, type and domain."""


def is_painted(obj: Any) -> bool:
    return bool(obj.vertex_groups or obj.data.color_attributes)


@contextmanager
def keeping_paint(obj: Any, *, from_above: bool) -> Iterator[None]:
    """Vertex groups and colours stay where they were. `from_above` disregards heights."""
    if not is_painted(obj):
        yield
        return
    locks = {group.name: group.lock_weight for group in obj.vertex_groups}
    before, active = obj.data.copy(), max(obj.vertex_groups.active_index, 0)
    try:
        yield
        wanted = [(name, "FLOAT", "POINT") for name in locks]
        wanted += [(old.name, "FLOAT_COLOR", old.domain) for old in before.color_attributes]
        found = _sampled(before, obj.data, wanted, from_above)
        for name, is_locked in locks.items():
            group = obj.vertex_groups.get(name) or obj.vertex_groups.new(name=name)
            _set_weights(group, found[name])
            group.lock_weight = is_locked
        obj.vertex_groups.active_index = active
        for old in before.color_attributes:
            arrays.set_attribute(obj.data, old.name, old.domain, found[old.name], old.data_type)
    finally:
        undoing.note_change()
        bpy.data.meshes.remove(before)


def _set_weights(group: Any, weights: np.ndarray) -> None:
    steps = np.rint(weights.ravel() * STEPS).astype(np.int16)
    order = np.argsort(steps, kind="stable")
    used, starts = np.unique(steps[order], return_index=True)
    for step, vertices in zip(used.tolist(), np.split(order, starts)[1:], strict=True):
        if step:
            group.add(vertices.tolist(), step / STEPS, "REPLACE")


def _sampled(source: Any, target: Any, wanted: Wanted, from_above: bool) -> dict[str, np.ndarray]:
    """Only Geometry Nodes read weights in bulk. They run in a scene of their own."""
    scene: Any = bpy.data.scenes.new("Paint")
    giver: Any = bpy.data.objects.new("Paint", source)
    taker: Any = bpy.data.objects.new("Paint", target)
    tree = _sampling_nodes(giver, wanted, (1, 1, not from_above))
    try:
        taker.modifiers.new("Paint", "NODES").node_group = tree
        scene.collection.objects.link(taker)
        scene.view_layers[0].update()
        mesh = taker.evaluated_get(scene.view_layers[0].depsgraph).data
        return {
            name: arrays.attribute_of(mesh, f"{n} sampled") for n, (name, *_) in enumerate(wanted)
        }
    finally:
        bpy.data.batch_remove([scene, taker, tree, giver])


def _sampling_nodes(giver: Any, wanted: Wanted, scale: tuple[float, float, float]) -> Any:
    tree: Any = bpy.data.node_groups.new("Paint", "GeometryNodeTree")
    for way in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=way, socket_type="NodeSocketGeometry")

    def node(kind: str, inputs: dict[str | int, Any], **settings: str) -> Any:
        made = tree.nodes.new(kind)
        for name, value in settings.items():
            setattr(made, name, value)
        for name, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                tree.links.new(value, made.inputs[name])
            else:
                made.inputs[name].default_value = value
        return made.outputs

    old = node("GeometryNodeObjectInfo", {0: giver})["Geometry"]
    old = node("GeometryNodeTransform", {0: old, "Scale": scale})[0]
    area = node("GeometryNodeInputMeshFaceArea", {})[0]
    is_skirt = node("ShaderNodeMath", {0: area, 1: 1e-12}, operation="LESS_THAN")[0]
    old = node("GeometryNodeDeleteGeometry", {0: old, 1: is_skirt}, domain="FACE")[0]
    place = node("GeometryNodeInputPosition", {})[0]
    place = node("ShaderNodeVectorMath", {0: place, 1: scale}, operation="MULTIPLY")[0]
    new = node("NodeGroupInput", {})[0]
    for number, (name, kind, domain) in enumerate(wanted):
        value = node("GeometryNodeInputNamedAttribute", {"Name": name}, data_type=kind)[0]
        sampling = {0: old, "Value": value, "Sample Position": place}
        value = node("GeometryNodeSampleNearestSurface", sampling, data_type=kind)[0]
        storing = {0: new, "Name": f"{number} sampled", "Value": value}
        new = node("GeometryNodeStoreNamedAttribute", storing, data_type=kind, domain=domain)[0]
    node("NodeGroupOutput", {0: new})
    return tree
