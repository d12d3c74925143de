"""The scene graph of a .vox file at one frame: which models stand where."""

from collections.abc import Mapping
from typing import NamedTuple

from ...support.errors import QuadTerraError
from .binary import Cursor, damaged

MAX_DEPTH = 256
MAX_NODES = 500_000
"""Of the graph unfolded into a tree, where an instance is two nodes."""
MAX_SHIFT = 1 << 24

Attributes = dict[bytes, bytes]


class Transform(NamedTuple):
    """Output i is signs[i] * input[axes[i]] + shift[i]."""

    axes: tuple[int, ...] = (0, 1, 2)
    signs: tuple[int, ...] = (1, 1, 1)
    shift: tuple[int, ...] = (0, 0, 0)

    def after(self, inner: "Transform") -> "Transform":
        rows = [
            (inner.axes[axis], sign * inner.signs[axis], sign * inner.shift[axis] + shift)
            for axis, sign, shift in zip(*self, strict=True)
        ]
        return Transform(*zip(*rows, strict=True))


class Instance(NamedTuple):
    model: int
    transform: Transform


class _Node(NamedTuple):
    hidden: bool
    children: tuple[int, ...] = ()
    transform: Transform | None = None
    model: int | None = None


def attributes(chunk: Cursor) -> Attributes:
    def text() -> bytes:
        return bytes(chunk.take(chunk.count()))

    return {text(): text() for _ in range(chunk.count())}


class Scene:
    def __init__(self, chunks: Mapping[bytes, list[Cursor]], models: int, frame: int) -> None:
        self.last_frame = 0
        self._frame, self._models = frame, models
        layers = {chunk.count(): attributes(chunk) for chunk in chunks[b"LAYR"]}
        self._hidden_layers = {layer for layer, about in layers.items() if _is_hidden(about)}
        self._nodes: dict[int, _Node] = {}
        readers = {b"nTRN": self._transform, b"nGRP": self._group, b"nSHP": self._shape}
        for kind, read in readers.items():
            for chunk in chunks[kind]:
                number = chunk.count()
                if number in self._nodes:
                    raise damaged(f"two nodes have the number {number}")
                self._nodes[number] = read(chunk, attributes(chunk))
                chunk.finish()
        if not self._nodes:
            # Before there were scenes, the models of a file were the frames of an animation.
            self._nodes[0] = _Node(hidden=False, model=frame)
            self.last_frame = models - 1
        if frame > self.last_frame:
            raise QuadTerraError(f"There is no frame {frame}", f"0 to {self.last_frame}")

    def instances(self) -> list[Instance]:
        """Those that are visible, in the order in which they are drawn."""
        self._unfolded_size(0, [], {})
        instances = []
        pending = [(0, Transform())]
        while pending:
            number, transform = pending.pop()
            node = self._nodes[number]
            if node.hidden:
                continue
            if node.transform:
                transform = transform.after(node.transform)
                if max(map(abs, transform.shift)) > MAX_SHIFT:
                    raise QuadTerraError(
                        f"A model stands at {transform.shift}", f"at most {MAX_SHIFT:,} cells out"
                    )
            if node.model is not None:
                instances.append(Instance(node.model, transform))
            pending += [(child, transform) for child in reversed(node.children)]
        return instances

    def _unfolded_size(self, number: int, above: list[int], known: dict[int, int]) -> int:
        """Check the graph under a node, visiting each node once."""
        if number in known:
            return known[number]
        if number not in self._nodes:
            raise damaged(f"node {number} of the scene is missing")
        if number in above:
            raise damaged(f"a cycle: node {number} of the scene contains itself")
        if len(above) >= MAX_DEPTH:
            raise QuadTerraError("The scene is nested too deeply", f"at most {MAX_DEPTH} nodes")
        size = 1
        for child in self._nodes[number].children:
            size += self._unfolded_size(child, [*above, number], known)
            if size > MAX_NODES:
                raise QuadTerraError(
                    "The scene has too many instances", f"at most {MAX_NODES // 2:,}"
                )
        known[number] = size
        return size

    def _transform(self, chunk: Cursor, about: Attributes) -> _Node:
        child, _reserved, layer, count = chunk.unpack("<4I")
        keys = [attributes(chunk) for _ in range(count)]
        before, after, progress = self._keys_around(keys, about)
        start, end = (_numbers(keys[key], b"_t", (0, 0, 0)) for key in (before, after))
        shift = tuple(int(a + (b - a) * progress) for a, b in zip(start, end, strict=True))
        (bits,) = _numbers(keys[before], b"_r", (4,))
        axes = bits & 3, bits >> 2 & 3, 3 - (bits & 3) - (bits >> 2 & 3)
        if sorted(axes) != [0, 1, 2]:
            raise damaged(f"{bits} is no rotation")
        signs = tuple(-1 if bits >> bit & 1 else 1 for bit in (4, 5, 6))
        hidden = _is_hidden(about) or layer in self._hidden_layers
        return _Node(hidden, (child,), Transform(axes, signs, shift))

    def _group(self, chunk: Cursor, about: Attributes) -> _Node:
        return _Node(_is_hidden(about), tuple(chunk.array("<u4", chunk.count()).tolist()))

    def _shape(self, chunk: Cursor, about: Attributes) -> _Node:
        keys = [(chunk.count(), attributes(chunk)) for _ in range(chunk.count())]
        model = keys[self._keys_around([key for _, key in keys], about)[0]][0]
        if model >= self._models:
            raise damaged(f"model {model} is missing")
        return _Node(_is_hidden(about), model=model)

    def _keys_around(self, keys: list[Attributes], about: Attributes) -> tuple[int, int, float]:
        """Which keyframes lie before and after the chosen frame, and how far it is between them."""
        times = sorted((_numbers(key, b"_f", (0,))[0], n) for n, key in enumerate(keys))
        if not times:
            raise damaged("a node has no frames")
        first, last, frame = times[0][0], times[-1][0], self._frame
        self.last_frame = max(self.last_frame, last)
        if about.get(b"_loop") == b"1":
            frame = first + (frame - first) % (last - first + 1)
        start, before = max((time for time in times if time[0] <= frame), default=times[0])
        end, after = min((time for time in times if time[0] > frame), default=times[-1])
        return before, after, (frame - start) / (end - start) if end > start else 0


def _is_hidden(about: Attributes) -> bool:
    return about.get(b"_hidden") == b"1"


def _numbers(about: Attributes, key: bytes, default: tuple[int, ...]) -> tuple[int, ...]:
    try:
        numbers = tuple(map(int, about[key].split())) if key in about else default
    except ValueError:
        numbers = ()
    if len(numbers) != len(default) or max(map(abs, numbers)) >= 1 << 31:
        raise damaged(f"{key.decode()} is {about[key][:40]!r}")
    return numbers
