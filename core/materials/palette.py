"""The materials of a terrain, after the palette of the Cubos engine."""

import heapq
import struct
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from . import matching
from .material import EMPTY, Material
from .textures import ReadImage, TextureImage, TextureSet

MAX_MATERIALS = 65_535


class Palette:
    """Index 0 is empty and materials count from 1. Length and iteration leave the empty one out."""

    def __init__(self, materials: Iterable[Material] = ()) -> None:
        given: Any = materials if isinstance(materials, Iterable) else [materials]
        self._materials: list[Material] = list(given)
        _check_size(len(self._materials))
        if not all(isinstance(material, Material) for material in self._materials):
            raise QuadTerraError("A palette was given other things", "a list of Material")
        self._index: _Index | None = None
        self._colors: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self._materials)

    def __iter__(self) -> Iterator[Material]:
        return iter(self._materials)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Palette) and self._materials == other._materials

    def __repr__(self) -> str:
        return f"<Palette of {len(self)} materials>"

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._materials,)

    def copy(self) -> Self:
        return type(self)(self._materials)

    @property
    def colors(self) -> np.ndarray:
        """(len + 1, 4) float32 sRGB and alpha by index. Read-only."""
        if self._colors is None:
            self._colors = np.array([EMPTY.color, *(m.color for m in self)], np.float32)
            self._colors.flags.writeable = False
        return self._colors

    @property
    def transparent(self) -> np.ndarray:
        """(len + 1,) bool by index."""
        alpha = self.colors[:, 3]
        return (alpha > 0) & (alpha < 1)

    @property
    def images(self) -> list[TextureImage]:
        return [image for m in self if m.textures for image in m.textures.images.values()]

    @checked
    def get(self, index: int) -> Material:
        """The empty material for 0 and past the end."""
        return self._materials[index - 1] if 0 < index <= len(self) else EMPTY

    @checked
    def set(self, index: int, material: Material) -> None:
        """Replace a material. Past the end, the palette grows by empty slots."""
        if not 0 < index <= MAX_MATERIALS:
            raise QuadTerraError(f"Material {index} cannot be set", f"1 to {MAX_MATERIALS:,}")
        self._materials += [EMPTY] * (index - len(self))
        self._materials[index - 1] = material
        self._index = self._colors = None

    @checked
    def push(self, material: Material) -> int:
        """Append without looking for a match. Returns the new size, which is its index."""
        _check_size(len(self) + 1)
        self._materials.append(material)
        self._colors = None
        if self._index:
            self._index.note(len(self), material)
        return len(self)

    @checked
    def find(self, material: Material) -> int:
        """The index of the most similar colour, the lowest on a tie. 0 only for the empty one."""
        return 0 if material.is_empty else int(self.nearest(material.color))

    @checked
    def add(self, material: Material, similarity: float = 1.0) -> int:
        """The index of a match at least that similar, else of the first empty slot, else a new one.

        A match has the same traits and shading, and is transparent only if the material is.
        """
        if not 0 <= similarity <= 1:
            raise QuadTerraError(f"The similarity is {similarity}", "0 to 1")
        if material.is_empty:
            return 0
        index = self._index = self._index or _Index(self)
        if match := index.match(material, similarity):
            return match
        if not index.empty_slots:
            return self.push(material)
        slot = heapq.heappop(index.empty_slots)
        self._materials[slot - 1] = material
        self._colors = None
        index.note(slot, material)
        return slot

    def merge(self, other: "Palette", similarity: float = 1.0) -> np.ndarray:
        """Add each of `other`'s materials, or none if they do not fit.

        Returns (len(other) + 1,) uint16: the new index for each of `other`'s.
        """
        merged = self.copy()
        table = np.array([0, *(merged.add(m, similarity) for m in Palette(other))], np.uint16)
        vars(self).update(vars(merged))
        return table

    def merge_similar(self, similarity: float) -> tuple[Self, np.ndarray]:
        """A palette in which similar materials are one, and the table from old indices to new."""
        merged = type(self)()
        return merged, merged.merge(self, similarity)

    @checked
    def nearest(self, colors: ArrayLike) -> np.ndarray:
        """`find` for (..., 3 or 4) sRGB colours, uint8 or 0 to 1. Returns (...) uint16, never 0."""
        colors = np.asarray(colors)
        if colors.dtype == np.uint8:
            colors = colors / np.float32(255)
        if colors.shape[-1:] not in ((3,), (4,)) or not ((colors >= 0) & (colors <= 1)).all():
            raise QuadTerraError("These are not colours", "3 or 4 channels, uint8 or 0 to 1")
        filled = np.flatnonzero(self.colors.any(axis=1))
        if not len(filled):
            raise QuadTerraError("The palette is empty", advice="add a material first")
        channels = colors.reshape(-1, colors.shape[-1]).T
        queries = np.full((4, channels.shape[1]), matching.SCALE, np.int32)
        queries[: len(channels)] = matching.fixed_point(channels)
        candidates = np.ascontiguousarray(matching.fixed_point(self.colors[filled]).T)
        found = filled[matching.nearest(candidates, queries)]
        return found.astype(np.uint16).reshape(colors.shape[:-1])

    def to_bytes(self) -> bytes:
        """A Cubos .pal file, which holds the colours alone."""
        return len(self).to_bytes(2, "big") + self.colors[1:].astype(">f4").tobytes()

    @classmethod
    @checked
    def from_bytes(cls, data: bytes | bytearray) -> Self:
        size = 2 + 16 * int.from_bytes(data[:2], "big")
        if len(data) != size:
            raise QuadTerraError(f"The palette holds {len(data):,} bytes", f"{size:,}")
        return cls(map(Material, struct.iter_unpack(">4f", data[2:])))

    def to_json(self) -> list[dict[str, Any]]:
        """Everything about each material, in plain lists and dicts. Images are only named."""
        return list(map(_to_json, self))

    @classmethod
    def from_json(cls, materials: list[dict[str, Any]], read: ReadImage | None = None) -> Self:
        """Without `read`, materials lose their images."""
        try:
            return cls(_from_json(read, **fields) for fields in materials)
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise QuadTerraError(f"The palette is damaged ({error})") from None


class _Index:
    """What `add` searches, kept up to date so that adding many materials is quick."""

    def __init__(self, palette: Palette) -> None:
        self.empty_slots: list[int] = []
        self._exact: dict[Hashable, int] = {}
        self._finishes: dict[Hashable, int] = {}
        self._colors = np.zeros((4, MAX_MATERIALS + 1), np.int32)
        self._finish = np.zeros(MAX_MATERIALS + 1, np.int32)
        self._end = 1
        for slot, material in enumerate(palette, 1):
            self.note(slot, material)

    def note(self, slot: int, material: Material) -> None:
        if material.is_empty:
            heapq.heappush(self.empty_slots, slot)
            return
        color = self._colors[:, slot] = matching.fixed_point(material.color)
        finish = self._finishes.setdefault(material.finish, len(self._finishes) + 1)
        self._finish[slot] = finish
        self._exact.setdefault((finish, color.tobytes()), slot)
        self._end = max(self._end, slot + 1)

    def match(self, material: Material, similarity: float) -> int:
        """The most similar slot that is similar enough, or 0."""
        color, finish = matching.fixed_point(material.color), self._finishes.get(material.finish)
        exact = self._exact.get((finish, color.tobytes()), 0)
        if exact or similarity == 1 or not finish:
            return exact
        reach = round((1 - similarity) * 4 * matching.SCALE) + 2  # The channels' rounding.
        near = np.abs(self._colors[0, : self._end] - color[0]) <= reach
        slots = np.flatnonzero(near & (self._finish[: self._end] == finish))
        apart = matching.distances(self._colors.take(slots, axis=1), color)
        return int(slots[apart.argmin()]) if len(slots) and apart.min() <= reach else 0


def _to_json(material: Material) -> dict[str, Any]:
    fields = {**vars(material), "color": list(material.color), "traits": sorted(material.traits)}
    textures = fields.pop("textures")
    return fields | {"textures": textures.to_json()} if textures else fields


def _from_json(read: ReadImage | None, textures: Any = None, **fields: Any) -> Material:
    return Material(**fields, textures=textures and TextureSet.from_json(textures, read))


def _check_size(size: int) -> None:
    if size > MAX_MATERIALS:
        raise QuadTerraError(
            f"The palette would hold {size:,} materials",
            f"at most {MAX_MATERIALS:,}",
            "merge similar ones with a similarity below 1",
        )
