"""The blocks, biomes and status of one Minecraft chunk, from Java Edition 1.13 on."""

from functools import cache
from typing import Any

import numpy as np

from ....materials.blocks import AIR, is_tinted
from ....support.errors import QuadTerraError
from ....terrain.fidelity import Fidelity
from ..binary import damaged
from .block_palette import BlockPalette

_FIRST_VERSION = 1451  # 17w47a, on the way to 1.13, gave blocks their names.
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

_get: Any = dict.get  # nbtlib's own takes paths too, and ten times as long.


class Chunk:
    """Use it within `nbt.checked()`."""

    def __init__(self, root: Any) -> None:
        self._version = int(root.get("DataVersion", 0))
        self._tags = tags = root.get("Level", root)
        if "Level" in root and self._version < _FIRST_VERSION:
            raise QuadTerraError(
                "It was saved before Minecraft 1.13",
                advice="convert the world with Edit > Optimize World in a newer version",
            )
        if "xPos" not in tags:
            raise QuadTerraError("It holds no blocks", "a file from the world's region folder")
        self.x, self.z = int(tags["xPos"]), int(tags["zPos"])

    @property
    def fidelity(self) -> Fidelity:
        # While an old chunk waits to be deepened, its status starts again and the true one is here.
        status = self._tags.get("below_zero_retrogen", {}).get("target_status")
        status = str(status or self._tags.get("Status", "full"))
        return _FIDELITIES.get(status.rpartition(":")[2], Fidelity.SURFACE)

    def cells(self, palette: BlockPalette, low: int, high: int) -> tuple[np.ndarray, int]:
        """Materials [up, south, east] for low <= Y < high, and the Y of the first layer."""
        sections = {}
        for section in self._tags.get("sections", self._tags.get("Sections", ())):
            bottom = int(section["Y"]) * 16
            if abs(bottom) > 2048 + 16:
                raise damaged(f"a section lies at Y = {bottom}")
            states = _get(section, "block_states")
            if states is not None:
                entries, longs = states["palette"], _get(states, "data")
            else:
                entries, longs = _get(section, "Palette"), _get(section, "BlockStates")
            if entries is not None and low - 16 < bottom < high:
                names = list(map(_block_name, entries))
                if not AIR.issuperset(names):
                    sections[bottom] = self._section(section, names, longs, palette)
        first = min(sections, default=0)
        cells = np.zeros((max(sections, default=-16) + 16 - first, 16, 16), np.uint16)
        for bottom, materials in sections.items():
            cells[bottom - first : bottom - first + 16] = materials
        return cells[max(low - first, 0) : max(high - first, 0)], max(first, low)

    def _section(
        self, section: Any, names: list[str], longs: Any, palette: BlockPalette
    ) -> np.ndarray:
        blocks = _unpack(longs, len(names), 16, 4, self._version >= _PADDED_VERSION)
        biomes, places = self._biomes(section) if any(map(is_tinted, names)) else ([""], None)
        table = palette.table(names, biomes)
        return table.take(blocks) if len(biomes) == 1 else table[places, blocks]

    def _biomes(self, section: Any) -> tuple[list[str], np.ndarray | None]:
        """Names, and indices into them that broadcast to the section."""
        if "biomes" in section:
            names = list(map(str, section["biomes"]["palette"]))
            return names, _spread(_unpack(section["biomes"].get("data"), len(names), 4, 1, True))
        numbers = np.asarray(self._tags.get("Biomes", ()))
        if len(numbers) == 256:
            numbers = numbers.reshape(1, 16, 16)
        elif len(numbers):
            layers = np.arange(4) + 4 * int(section["Y"])
            numbers = numbers.reshape(-1, 4, 4).take(layers, axis=0, mode="clip")
        else:
            return ["plains"], None
        found, places = np.unique(numbers.ravel(), return_inverse=True)
        places = places.reshape(numbers.shape)
        names = [_BIOME_NAMES.get(number, "plains") for number in found.tolist()]
        return names, places if len(places) == 1 else _spread(places)


def _block_name(entry: Any) -> str:
    """From 26.3 on an entry is a name, has it under "id", or under "" in a list of both kinds."""
    if isinstance(entry, str):
        return str(entry)
    return str(_get(entry, "Name") or entry.get("id") or entry[""])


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
    word, place = np.divmod(np.arange(count), 64 // bits)
    starts = 64 * word + bits * place if padded else bits * np.arange(count)
    return int(starts[-1] + bits + 63) // 64, starts >> 3, (starts & 7).astype(np.int32)
