"""The materials for the Minecraft blocks that a reader meets."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....materials import biomes, blocks
from ....materials.material import Material
from ....materials.palette import Palette
from . import nbt

_LISTED = 100
_DEEP_SNOW = re.compile(r"(minecraft:)?snow\[layers=[5-8]\]")


def block_name(entry: Any) -> str:
    """From 26.3 on an entry is a name, has it under "id", or under "" in a list of both kinds."""
    if isinstance(entry, str):
        return str(entry)
    name = str(nbt.get(entry, "Name") or entry.get("id") or entry[""])
    if name == "minecraft:snow":
        properties = entry.get("Properties") or entry.get("properties") or {}
        return state_name(f"{name}[layers={properties.get('layers')!s}]")
    return name


def state_name(state: str) -> str:
    """Of a text such as "minecraft:snow[layers=2]". Snow over half a block deep is a block."""
    return "minecraft:snow_block" if _DEEP_SNOW.fullmatch(state) else state.partition("[")[0]


class BlockPalette:
    """One material per block name and tint, even if two look alike, unless asked to merge."""

    def __init__(self, similarity: float = 1.0) -> None:
        self.palette, self._similarity = Palette(), similarity
        self._by_block: dict[tuple[str, str], int] = {}
        self._by_material: dict[Material, int] = {}
        self._unknown: set[str] = set()

    def table(self, names: Sequence[str], biome_names: Sequence[str]) -> np.ndarray:
        """uint16 [biome, block]: the material of each block in each biome."""
        unlike = {biomes.biome(biome): biome for biome in biome_names}
        rows = {
            tints: np.array([self._index(name, biome) for name in names], np.uint16)
            for tints, biome in unlike.items()
        }
        return np.array([rows[biomes.biome(biome)] for biome in biome_names])

    def merge(self, other: "BlockPalette") -> np.ndarray:
        """Take in what another reader met. Returns the index here for each of its own."""
        self._unknown |= other._unknown
        return np.array([0, *map(self._add, other.palette)], np.uint16)

    def notices(self) -> list[str]:
        if not self._unknown:
            return []
        names = sorted(self._unknown)
        more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
        return [f"Guessed the colours of unknown blocks: {', '.join(names[:_LISTED])}{more}"]

    def _index(self, name: str, biome: str) -> int:
        key = name, biome if blocks.is_tinted(name) else ""
        if key not in self._by_block:
            block = name if ":" in name else f"minecraft:{name}"
            self._by_block[key] = self._add(blocks.block_material(block, biome))
            if not blocks.is_known(block):
                self._unknown.add(block if block.isprintable() else ascii(block))
        return self._by_block[key]

    def _add(self, material: Material) -> int:
        if material not in self._by_material:
            if self._similarity < 1 or material.is_empty:
                self._by_material[material] = self.palette.add(material, self._similarity)
            else:
                self._by_material[material] = self.palette.push(material)
        return self._by_material[material]
