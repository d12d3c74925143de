"""The blocks, biomes and status of one Minecraft chunk of Java Edition."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ....materials.blocks import AIR, is_tinted
from ....terrain.fidelity import Fidelity
from ..binary import damaged
from . import legacy, nbt
from .block_palette import BlockPalette, block_name

_PADDED_VERSION = 2529  # From 20w17a, on the way to 1.16, no index spans two longs.

_STATUSES = {
    Fidelity.BIOME_ONLY: "empty structure_starts structure_references biomes",
    Fidelity.BIOME_ONLY_SIMULATE_HEIGHT: "noise",
    Fidelity.SURFACE: "surface carvers liquid_carvers base carved liquid_carved",
    Fidelity.FEATURES: "features initialize_light light spawn heightmaps"
    " decorated lighted mobs_spawned finalized",
    Fidelity.SERVER: "full fullchunk postprocessed",
}
_FIDELITIES = {name: fidelity for fidelity, names in _STATUSES.items() for name in names.split()}

# Before 1.18 biomes were numbered. Each is listed under a relative with the same tints.
_NUMBERED = {
    "ocean": (0, 24),
    "desert": (2, 17, 130),
    "mountains": (3, 20, 25, 34, 131, 162),
    "forest": (4, 18, 132),
    "taiga": (5, 19, 32, 33, 133, 160, 161),
    "swamp": (6, 134),
    "river": (7,),
    "nether": (8, 170, 171, 172, 173),
    "the_end": (9, 40, 41, 42, 43),
    "frozen_ocean": (10, 50),
    "frozen_river": (11,),
    "snowy_plains": (12, 13, 26, 140),
    "mushroom_fields": (14, 15),
    "jungle": (21, 22, 23, 149, 151, 168, 169),
    "birch_forest": (27, 28, 155, 156),
    "dark_forest": (29, 157),
    "snowy_taiga": (30, 31, 158),
    "savanna": (35, 36, 163, 164),
    "badlands": (37, 38, 39, 165, 166, 167),
    "warm_ocean": (44, 47),
    "lukewarm_ocean": (45, 48),
    "cold_ocean": (46, 49),
}
_BIOME_NAMES = {number: name for name, numbers in _NUMBERED.items() for number in numbers}


class ChunkTags:
    """Use it within `nbt.checked()`."""

    def __init__(self, root: Any) -> None:
        self._version = int(root.get("DataVersion", 0))
        self._tags = tags = root.get("Level", root)
        if "xPos" not in tags:
            raise damaged("it holds no blocks, which only the files of a region folder do")
        self.x, self.z = int(tags["xPos"]), int(tags["zPos"])

    @property
    def fidelity(self) -> Fidelity:
        # While an old chunk waits to be deepened, its status starts again and the true one is here.
        status = self._tags.get("below_zero_retrogen", {}).get("target_status")
        status = str(status or self._tags.get("Status", "full"))
        if not self._tags.get("TerrainPopulated", 1):  # Before 1.13: no trees or ores yet.
            return Fidelity.SURFACE
        return _FIDELITIES.get(status.rpartition(":")[2], Fidelity.SURFACE)

    def cells(self, palette: BlockPalette, low: int, high: int) -> tuple[np.ndarray, int]:
        """Materials [up, south, east] for low <= Y < high, and the Y of the first layer."""
        sections = {}
        for section, names, indices in self._sections(low, high):
            tinted = any(map(is_tinted, names))
            biomes, places = self._biomes(section) if tinted else ([""], None)
            table = palette.table(names, biomes)
            materials = table.take(indices) if len(biomes) == 1 else table[places, indices]
            sections[int(section["Y"]) * 16] = materials
        first = min(sections, default=0)
        cells = np.zeros((max(sections, default=-16) + 16 - first, 16, 16), np.uint16)
        for bottom, materials in sections.items():
            cells[bottom - first : bottom - first + 16] = materials
        return cells[max(low - first, 0) : max(high - first, 0)], max(first, low)

    def _sections(self, low: int, high: int) -> Iterator[tuple[Any, list[str], np.ndarray]]:
        """The tags, block names and indices into these of each section that is not all air."""
        if "Blocks" in self._tags:  # McRegion has one array [east, south, up].
            names, indices = _numbered(self._tags, (16, 16, -1))
            for y, part in enumerate(indices.transpose(2, 1, 0).reshape(-1, 16, 16, 16)):
                yield {"Y": y}, names, part
        for section in self._tags.get("sections", self._tags.get("Sections", ())):
            bottom = int(section["Y"]) * 16
            if abs(bottom) > 2048 + 16:
                raise damaged(f"a section lies at Y = {bottom}")
            if not low - 16 < bottom < high:
                continue
            if (states := nbt.get(section, "block_states")) is not None:
                entries, longs = states["palette"], nbt.get(states, "data")
            else:
                entries, longs = nbt.get(section, "Palette"), nbt.get(section, "BlockStates")
            if entries is not None:
                names = list(map(block_name, entries))
                if not AIR.issuperset(names):
                    is_padded = self._version >= _PADDED_VERSION
                    yield section, names, _unpack(longs, len(names), 16, 4, is_padded)
            elif "Data" in section:
                yield section, *_numbered(section, (16, 16, 16))

    def _biomes(self, section: Any) -> tuple[list[str], np.ndarray | None]:
        """Names, and indices into them that broadcast to the section."""
        if "biomes" in section:
            names = list(map(str, section["biomes"]["palette"]))
            return names, _spread(_unpack(section["biomes"].get("data"), len(names), 4, 1, True))
        numbers = np.asarray(self._tags.get("Biomes", ()))
        if len(numbers) == 256:
            numbers = numbers.reshape(1, 16, 16)
        elif len(numbers):
            layers = np.arange(4, dtype=np.int64) + 4 * int(section["Y"])
            numbers = numbers.reshape(-1, 4, 4).take(layers, axis=0, mode="clip")
        else:
            return ["plains"], None
        names, places = numbered_biomes(numbers)
        return names, places if len(places) == 1 else _spread(places)


def numbered_biomes(numbers: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Names, and indices into them. Before 1.13 the numbers were bytes, which NBT has signed."""
    found, places = np.unique(numbers.ravel(), return_inverse=True)
    names = [_BIOME_NAMES.get(number % 256, "plains") for number in found.tolist()]
    return names, places.reshape(numbers.shape)


def _numbered(tags: Any, shape: tuple[int, ...]) -> tuple[list[str], np.ndarray]:
    codes = legacy.unsigned(tags["Blocks"]) << 4 | legacy.nibbles(tags["Data"])
    if "Add" in tags:
        codes |= legacy.nibbles(tags["Add"]) << 12
    return legacy.numbered_blocks(codes.reshape(shape))


def _spread(biomes: np.ndarray) -> np.ndarray:
    return biomes.repeat(4, axis=0).repeat(4, axis=1).repeat(4, axis=2)


def _unpack(longs: Any, choices: int, side: int, min_bits: int, padded: bool) -> np.ndarray:
    """A cube of indices into a palette, packed into longs from their low bits up."""
    shape, count = (side, side, side), side**3
    if not 0 < choices <= 2 * count:
        raise damaged(f"a section's palette has {choices:,} entries")
    if choices == 1:
        return np.zeros(shape, np.intp)
    bits = max((choices - 1).bit_length(), min_bits)
    size, first_bytes, shifts = _layout(count, bits, padded)
    words = np.asarray(longs).astype("<i8", casting="equiv")
    if words.shape != (size,):
        raise damaged(f"a section has {words.size} longs where its palette needs {size}")
    # Each index lies within the four bytes from its first one on.
    windows = np.ndarray(8 * size, "<i4", words.tobytes() + bytes(3), strides=(1,))
    indices = windows.take(first_bytes) >> shifts & (1 << bits) - 1
    if indices.max() >= choices:
        raise damaged("a block or biome is not in its section's palette")
    return indices.reshape(shape)


@cache
def _layout(count: int, bits: int, padded: bool) -> tuple[int, np.ndarray, np.ndarray]:
    """The number of longs, and the byte and bit at which each index starts."""
    word, place = np.divmod(np.arange(count, dtype=np.int64), 64 // bits)
    starts = 64 * word + bits * place if padded else bits * np.arange(count, dtype=np.int64)
    return int(starts[-1] + bits + 63) // 64, starts >> 3, (starts & 7).astype(np.int32)
