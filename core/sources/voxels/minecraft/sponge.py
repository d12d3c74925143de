"""Sponge schematics (.schem), versions 1 to 3."""

import math
from typing import Any

import numpy as np

from ....materials.blocks import is_tinted
from ....support.errors import QuadTerraError
from ..binary import damaged
from .block_palette import state_name

MAX_BIOMES = 1024

_BATCH = 1 << 20


def decode(
    root: Any, shape: tuple[int, ...]
) -> tuple[list[str], np.ndarray, tuple[list[str], np.ndarray] | None]:
    """Names and indices [up, south, east] into them, of the blocks and then of the biomes."""
    # Some programs leave the version out. The tags tell as much.
    if (version := int(root.get("Version", 1))) not in (1, 2, 3):
        raise QuadTerraError(f"The schematic's version is {version}", "1, 2 or 3")
    if "Blocks" in root:
        states, cells = _decode(root["Blocks"]["Palette"], root["Blocks"]["Data"], shape)
    else:
        states, cells = _decode(root["Palette"], root["BlockData"], shape)
    names = list(map(state_name, states))
    return names, cells, _biomes(root, shape) if any(map(is_tinted, names)) else None


def _biomes(root: Any, shape: tuple[int, ...]) -> tuple[list[str], np.ndarray] | None:
    if "Biomes" in root:
        names, places = _decode(root["Biomes"]["Palette"], root["Biomes"]["Data"], shape)
    elif "BiomeData" in root:
        names, places = _decode(root["BiomePalette"], root["BiomeData"], shape[1:])
    else:
        return None
    if not 0 < len(names) <= MAX_BIOMES:
        raise QuadTerraError(f"The schematic has {len(names):,} biomes", f"1 to {MAX_BIOMES:,}")
    return names, np.broadcast_to(places, shape)


def _decode(palette: Any, tag: Any, shape: tuple[int, ...]) -> tuple[list[str], np.ndarray]:
    """A palette's names, and uint16 indices into them from a byte array of varints."""
    if len(palette) > 0xFFFF:
        raise QuadTerraError(f"The schematic has {len(palette):,} block states", "at most 65,535")
    # Numbers need not be consecutive, and three bytes hold 21 bits. The last entry is for strays.
    numbers = np.array([int(number) for number in palette.values()], np.intp)
    if ((numbers < 0) | (numbers >= 1 << 21)).any():
        raise damaged("a number in the palette is out of range")
    order = np.full(numbers.max(initial=0) + 2, 0xFFFF, np.uint16)
    order[numbers] = np.arange(len(numbers), dtype=np.uint16)

    data = np.asarray(tag).view(np.int8)
    count = np.count_nonzero(data >= 0)
    if count != math.prod(shape) or (data[-1:] < 0).any():
        raise damaged(f"it holds {count:,} cells where its size gives {math.prod(shape):,}")
    cells, done = np.empty(count, np.uint16), 0
    while len(data):
        values, size = _varints(data[:_BATCH])
        cells[done : done + len(values)] = order.take(values, mode="clip")
        data, done = data[size:], done + len(values)
    if cells.max(initial=0) == 0xFFFF:
        raise damaged("a cell's number is not in the palette")
    return list(map(str, palette)), cells.reshape(shape)


def _varints(data: np.ndarray) -> tuple[np.ndarray, int]:
    """The whole numbers in some int8, and how many bytes they take. The last byte is highest."""
    if data.min() >= 0:
        return data, len(data)
    ends = np.flatnonzero(data >= 0)
    sizes = np.diff(ends, prepend=-1)
    if not len(ends) or sizes.max() > 3:
        raise damaged("a cell's number is too long")
    values = data[ends].astype(np.int32)
    for back in 1, 2:
        longer = np.flatnonzero(sizes > back)
        values[longer] = values[longer] << 7 | data[ends[longer] - back] & 127
    return values, int(ends[-1]) + 1
