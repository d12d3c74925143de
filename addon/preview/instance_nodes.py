"""The Geometry Nodes that put a model on each point of an object."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...core.layers import SceneModel
from ...core.terrain.stack.patches import token, token_checksum
from ...core.tiles.runner import digest
from ..data import undoing
from ..data.models import Member, object_from
from .nodes import Graph, Wire

MATRIX = "matrix"
_SHOWS, _COPY = "quadterra_shows", "quadterra_copy"
_MODIFIER = "Scatter"


def attach(holder: Any, model: Mapping[str, Any] | None, members: list[Member] | None) -> None:
    """The user's own objects if they are there, else the layer's copy, else a plain cone."""
    if members:
        shows = digest([(m.obj.name_full, m.matrix) for m in members])
    else:
        shows = token_checksum(token(_flat(model)))
    modifier = holder.modifiers.get(_MODIFIER) or holder.modifiers.new(_MODIFIER, "NODES")
    if (old := modifier.node_group) and old.get(_SHOWS) == shows and _is_whole(old):
        return
    undoing.note_change()
    if model and not members:
        members = [Member(object_from(SceneModel.from_data(model)), np.eye(4))]
        members[0].obj[_COPY] = True
    modifier.node_group = _tree(members or [])
    modifier.node_group[_SHOWS] = shows
    drop_unused()


def drop_unused() -> None:
    trees = [tree for tree in bpy.data.node_groups if _SHOWS in tree and not tree.users]
    bpy.data.batch_remove(trees)
    copies: list[Any] = [obj for obj in bpy.data.objects if _COPY in obj and not obj.users]
    meshes = [obj.data for obj in copies if obj.data.users == 1]
    materials = [m for mesh in meshes for m in mesh.materials if m and m.users == 1]
    nodes = (node for m in materials for node in m.node_tree.nodes if node.type == "TEX_IMAGE")
    images = [node.image for node in nodes if node.image and node.image.users == 1]
    bpy.data.batch_remove([*copies, *meshes, *materials, *images])


def _flat(data: Any) -> Any:
    """In tuples, as `token` takes them."""
    if isinstance(data, Mapping):
        return tuple((name, _flat(value)) for name, value in data.items())
    return tuple(map(_flat, data)) if isinstance(data, tuple) else data


def _is_whole(tree: Any) -> bool:
    return all(node.inputs[0].default_value for node in tree.nodes if node.type == "OBJECT_INFO")


def _tree(members: list[Member]) -> Any:
    tree: Any = bpy.data.node_groups.new(".QuadTerra Scatter", "GeometryNodeTree")  # pyright: ignore
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    graph = Graph(tree)

    def node(kind: str, settings: dict[str, Any] | None = None, **inputs: Any) -> list[Wire]:
        outputs = graph.wired(f"GeometryNode{kind}", (), settings or {})
        for name, value in inputs.items():
            graph.feed(outputs[0].socket.node.inputs[name], value)
        return outputs

    whole = node("JoinGeometry")[0]
    shapes = [] if members else node("MeshCone", Vertices=5)[:1]
    for obj, matrix in members:
        outputs = node("ObjectInfo", Object=obj)
        shape = next(wire for wire in outputs if wire.socket.type == "GEOMETRY")
        placed = node("GeometryToInstance", Geometry=shape)[0]
        columns = graph.wired("FunctionNodeCombineMatrix", tuple(matrix.T.ravel().tolist()), {})
        shapes += node("SetInstanceTransform", Instances=placed, Transform=columns[0])
    for shape in shapes:
        graph.feed(whole.socket.node.inputs[0], shape)
    points = graph.wired("NodeGroupInput", (), {})[0]
    instances = node("InstanceOnPoints", Points=points, Instance=whole)[0]
    matrices = node("InputNamedAttribute", {"data_type": "FLOAT4X4"}, Name=MATRIX)[0]
    placed = node("SetInstanceTransform", Instances=instances, Transform=matrices)[0]
    graph.wired("NodeGroupOutput", (placed,), {})
    return tree
