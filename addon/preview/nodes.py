"""Shader node trees, written as arithmetic."""

from dataclasses import dataclass
from typing import Any

import bpy

_SOCKETS = {float: "NodeSocketFloat", tuple: "NodeSocketVector"}
_SCALAR_RESULTS = ("DOT_PRODUCT",)


@dataclass(frozen=True)
class Wire:
    """An output socket. A sum or a product is a vector if either side is."""

    graph: "Graph"
    socket: Any

    def __add__(self, other: "Operand") -> "Wire":
        return self.graph.math("ADD", self, other)

    def __sub__(self, other: "Operand") -> "Wire":
        return self.graph.math("SUBTRACT", self, other)

    def __mul__(self, other: "Operand") -> "Wire":
        return self.graph.math("MULTIPLY", self, other)

    def __truediv__(self, other: "Operand") -> "Wire":
        return self.graph.math("DIVIDE", self, other)

    def clamped(self) -> "Wire":
        """A number that was just computed, held from 0 to 1."""
        self.socket.node.use_clamp = True
        return self

    def split(self) -> list["Wire"]:
        return self.graph.node("SeparateXYZ", self)


Operand = Wire | float | tuple[float, ...]


class Graph:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    @classmethod
    def group(cls, name: str, **inputs: type) -> tuple["Graph", list[Wire]]:
        """A new node group and its inputs, each a `float` or a `tuple` of three."""
        graph = cls(bpy.data.node_groups.new(name, "ShaderNodeTree"))  # pyright: ignore
        for label, kind in inputs.items():
            graph.tree.interface.new_socket(label.title(), socket_type=_SOCKETS[kind])
        return graph, graph.wired("NodeGroupInput", (), {})[: len(inputs)]

    def returning(self, **outputs: Wire) -> Any:
        """Finish a group."""
        for label, wire in outputs.items():
            kind = _SOCKETS[tuple if _is_vector(wire) else float]
            self.tree.interface.new_socket(label.title(), in_out="OUTPUT", socket_type=kind)
        self.wired("NodeGroupOutput", tuple(outputs.values()), {})
        return self.tree

    def node(self, kind: str, *inputs: Operand | None, **settings: Any) -> list[Wire]:
        """The outputs of a new node. None leaves an input as it is."""
        return self.wired(f"ShaderNode{kind}", inputs, settings)

    def call(self, group: Any, *inputs: Operand | None, **settings: Any) -> list[Wire]:
        return self.node("Group", *inputs, node_tree=group, **settings)

    def math(self, operation: str, *operands: Operand) -> Wire:
        kind = "VectorMath" if any(map(_is_vector, operands)) else "Math"
        return self.node(kind, *operands, operation=operation)[operation in _SCALAR_RESULTS]

    def vector(self, x: Operand, y: Operand, z: Operand = 0.0) -> Wire:
        return self.node("CombineXYZ", x, y, z)[0]

    def mix(self, start: Wire, end: Operand, share: Wire) -> Wire:
        return self.math("MULTIPLY_ADD", self.math("SUBTRACT", end, start), share, start)

    def feed(self, socket: Any, value: Operand) -> None:
        if isinstance(value, Wire):
            self.tree.links.new(value.socket, socket)
        elif socket.type == "VECTOR" and not isinstance(value, tuple):
            socket.default_value = value, value, value
        else:
            socket.default_value = value

    def wired(self, kind: str, inputs: tuple[Operand | None, ...], settings: dict) -> list[Wire]:
        node = self.tree.nodes.new(kind)
        column, row = divmod(len(self.tree.nodes), 4)
        node.location = 300 * column, -330 * row
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip(list(node.inputs), inputs, strict=False):
            if value is not None:
                self.feed(socket, value)
        return [Wire(self, socket) for socket in node.outputs]


def _is_vector(operand: Operand) -> bool:
    return operand.socket.type != "VALUE" if isinstance(operand, Wire) else type(operand) is tuple
