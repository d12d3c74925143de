"""A binary glTF file: its JSON, and the one buffer that accessors and images point into."""

import json
import struct
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...support.folders import Content

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4"}
INDICES = "indices"
_VERTEX_TARGET, _INDEX_TARGET = 34962, 34963
MAX_BYTES = (1 << 32) - (1 << 28)
"""A file's length has 32 bits, and its JSON needs room too."""


class GlbContainer:
    """The methods that add something return its index."""

    def __init__(self) -> None:
        self.document: dict[str, Any] = {
            "asset": {"version": "2.0", "generator": "QuadTerra"},
            "scene": 0,
            "scenes": [{}],
        }
        self.length = 0
        """The bytes of the arrays and images so far."""
        self._linked: list[dict[str, Any]] = []
        self._chunks: list[bytes | memoryview] = []

    def content(self) -> Content:
        own = {"byteLength": self.length}
        buffers = {"buffers": [own, *self._linked]} if self.length else {}
        text = json.dumps(self.document | buffers, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        body = [struct.pack("<I4s", len(text), b"JSON"), text]
        if self.length:
            body += [struct.pack("<I4s", self.length, b"BIN"), *self._chunks]
        return [struct.pack("<4sII", b"glTF", 2, 12 + sum(map(len, body))), *body]

    def accessor(self, name: str, values: np.ndarray) -> int:
        """For the (n, width) values of an attribute, or for `INDICES`."""
        rows, layout = values, {"target": target_of(name)}
        if name != INDICES and values[0].nbytes % 4:
            rows = np.zeros((len(values), 4), values.dtype)
            rows[:, :3], layout["byteStride"] = values, rows.strides[0]
        view = self.view(np.ascontiguousarray(rows).data.cast("B"), **layout)
        return self.append("accessors", {"bufferView": view} | described(name, values))

    def view(self, data: bytes | memoryview, **extra: int) -> int:
        view = {"buffer": 0, "byteOffset": self.embed(data), "byteLength": len(data), **extra}
        return self.append("bufferViews", view)

    def embed(self, data: bytes | memoryview) -> int:
        """Returns where in the file's own buffer it begins."""
        start = self.length
        self._chunks += [data, bytes(-len(data) % 4)]
        self.length += len(data) + len(self._chunks[-1])
        if self.length > MAX_BYTES:
            raise QuadTerraError(
                "These tiles fill more than the 4 GB of a .glb", advice="choose a coarser depth"
            )
        return start

    def link(self, address: str, length: int) -> int:
        """A buffer in another file."""
        if not self.length:  # The first has to be the file's own.
            self.embed(bytes(4))
        self._linked.append({"uri": address, "byteLength": length})
        return len(self._linked)

    def add_node(self, node: dict[str, Any]) -> None:
        self.document["scenes"][0].setdefault("nodes", []).append(self.append("nodes", node))

    def append(self, table: str, entry: Any) -> int:
        self.document.setdefault(table, []).append(entry)
        return len(self.document[table]) - 1

    def shared(self, table: str, entry: Any) -> int:
        entries = self.document.get(table, [])
        return entries.index(entry) if entry in entries else self.append(table, entry)

    def require(self, extension: str) -> None:
        for table in "extensionsUsed", "extensionsRequired":
            self.shared(table, extension)


def described(name: str, values: np.ndarray) -> dict[str, Any]:
    """An accessor without its data. Integers are fractions, except in positions and indices."""
    accessor = {
        "componentType": COMPONENTS[values.dtype.str[1:]],
        "count": len(values),
        "type": TYPES[values.shape[1]],
    }
    if name == "POSITION":
        axes = np.ascontiguousarray(values.T)
        accessor |= {"min": axes.min(axis=1).tolist(), "max": axes.max(axis=1).tolist()}
    elif name != INDICES and values.dtype.kind != "f":
        accessor["normalized"] = True
    return accessor


def target_of(name: str) -> int:
    return _INDEX_TARGET if name == INDICES else _VERTEX_TARGET


def indices_of(triangles: np.ndarray, vertex_count: int) -> np.ndarray:
    # The largest index of a type restarts a strip.
    return triangles.astype("<u2" if vertex_count < 65536 else "<u4").reshape(-1, 1)


def fractions(values: np.ndarray, dtype: str) -> np.ndarray:
    """Values from -1 or 0 to 1, as the integers of a normalized accessor."""
    return np.rint(values * np.iinfo(dtype).max).astype(dtype)
