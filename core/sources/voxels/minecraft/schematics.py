"""Minecraft builds in one NBT file: Sponge, MCEdit, Litematica and the game's own structures.

The content tells them apart, whatever the suffix. Each lies with its lower south-west corner at
the origin.
"""

import gzip
import math
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ....settings import ReadSettings
from ....support.errors import QuadTerraError
from ..binary import damaged
from ..model import Model, VoxelBatch, check_grid, check_points, from_y_up, grid_voxels
from ..unread import refusal
from . import legacy, nbt, sponge
from .block_palette import BlockPalette, block_name
from .chunks import numbered_biomes

MAX_BYTES = 512 << 20
MAX_FIELDS = 8_000_000
MAX_STATES = 0xFFFF

_BEDROCK_START = b"\n\0\0\3\x0e\0format_version"


def read(path: Path, settings: ReadSettings) -> Model:
    with path.open("rb") as file:
        start = file.read(len(_BEDROCK_START))
    if start == _BEDROCK_START:
        raise refusal(".mcstructure")
    blocks = BlockPalette()
    with nbt.checked():
        with path.open("rb") if start[:1] == b"\n" else gzip.open(path) as stream:
            root = nbt.parse(stream, MAX_BYTES, MAX_FIELDS)
        root = root.get("Schematic", root)
        if "Regions" in root:
            voxels = _litematic(root, blocks)
        elif "blocks" in root:
            voxels = [_structure(root, blocks)]
        elif isinstance(root.get("Blocks"), np.ndarray):
            voxels = _colored(blocks, *_mcedit(root))
        elif "Blocks" in root or "BlockData" in root:
            voxels = _colored(blocks, *sponge.decode(root, _shape(root)))
        else:
            raise QuadTerraError("This NBT file holds no blocks", "a schematic or a structure")
    return Model(blocks.palette, voxels, blocks.notices())


def _shape(root: Any) -> tuple[int, int, int]:
    """Up, south and east. The sizes are unsigned, which NBT cannot say."""
    east, up, south = (int(root[side]) & 0xFFFF for side in ("Width", "Height", "Length"))
    check_grid(east, up, south)
    return up, south, east


def _colored(
    blocks: BlockPalette,
    names: list[str],
    cells: np.ndarray,
    biomes: tuple[list[str], np.ndarray] | None = None,
) -> np.ndarray:
    """Materials [z, y, x], written over indices [up, south, east] into the names."""
    biome_names, places = biomes or (["plains"], np.zeros(len(cells), np.intp))
    table = blocks.table(names, biome_names)
    for layer, biome in zip(cells, places, strict=True):
        layer[:] = table[biome, layer]
    return from_y_up(cells)


def _mcedit(root: Any) -> tuple[list[str], np.ndarray, tuple[list[str], np.ndarray] | None]:
    shape, codes = _shape(root), legacy.unsigned(root["Blocks"]) << 4
    if not len(codes) == len(root["Data"]) == math.prod(shape):
        raise damaged(f"it holds {len(codes):,} cells where its size gives {math.prod(shape):,}")
    codes |= legacy.unsigned(root["Data"]) & 15
    if "AddBlocks" in root:  # The numbers of mods, past 255, in WorldEdit's order.
        high = legacy.nibbles(root["AddBlocks"])[: len(codes)]
        codes[: len(high)] |= high << 12
    biomes = None
    if len(root.get("Biomes", ())) == shape[1] * shape[2] > 0:
        names, places = numbered_biomes(np.asarray(root["Biomes"]).reshape(shape[1:]))
        biomes = names, np.broadcast_to(places, shape)
    return *legacy.numbered_blocks(codes.reshape(shape)), biomes


def _structure(root: Any, blocks: BlockPalette) -> VoxelBatch:
    size = [int(side) for side in root["size"]]
    check_grid(*size)
    # A shipwreck has a palette for each kind of wood.
    entries = root["palette"] if "palette" in root else root["palettes"][0]
    names = _names(entries, int(root.get("DataVersion", legacy.NAMED_VERSION)))
    rows = [(*nbt.get(block, "pos"), nbt.get(block, "state")) for block in root["blocks"]]
    rows = np.array(rows, np.int64).reshape(len(rows), 4)
    if ((rows < 0) | (rows >= [*size, len(names)])).any():
        raise damaged("a block lies outside the structure, or is not in its palette")
    materials = blocks.table(names, ["plains"])[0, rows[:, 3]]
    east, up, south, _ = rows[materials > 0].T
    return VoxelBatch(east, size[2] - 1 - south, up, materials[materials > 0])


def _litematic(root: Any, blocks: BlockPalette) -> np.ndarray | chain[VoxelBatch]:
    regions = list(root["Regions"].values())
    corners = [
        [int(r[tag][axis]) for tag in ("Position", "Size") for axis in "xyz"] for r in regions
    ]
    positions, sizes = np.array(corners, np.int64).reshape(-1, 2, 3).swapaxes(0, 1)
    # A size is negative where the position is the region's last block, not its first.
    lows, sizes = positions + np.minimum(sizes + 1, 0), abs(sizes)
    for size in sizes.tolist():
        check_grid(*size)
    if len(regions) > 1:
        check_points(sum(map(math.prod, sizes.tolist())))
    version = int(root.get("MinecraftDataVersion", 0))
    grids = []
    for region, (east, up, south) in zip(regions, sizes.tolist(), strict=True):
        names = _names(region["BlockStatePalette"], version)
        cells = _bit_fields(region["BlockStates"], len(names), up * south * east)
        grids.append(_colored(blocks, names, cells.reshape(up, south, east)))
    if len(grids) <= 1:
        return grids[0] if grids else chain()
    origins = np.c_[lows[:, 0], -(lows + sizes)[:, 2], lows[:, 1]]
    return chain.from_iterable(map(grid_voxels, grids, (origins - origins.min(axis=0)).tolist()))


def _names(entries: Any, version: int) -> list[str]:
    if len(entries) > MAX_STATES:
        raise QuadTerraError(f"It has {len(entries):,} block states", f"at most {MAX_STATES:,}")
    if version >= legacy.NAMED_VERSION:
        return list(map(block_name, entries))
    return [legacy.renamed(str(entry["Name"]), entry.get("Properties", {})) for entry in entries]


def _bit_fields(longs: Any, choices: int, count: int) -> np.ndarray:
    """uint16 indices into a palette, packed without gaps from the longs' low bits up."""
    bits, words = max((choices - 1).bit_length(), 2), np.asarray(longs)
    if words.shape != (due := max(-(-count * bits // 64), len(words) == 1),):
        raise damaged(f"a region has {words.size:,} longs where its size needs {due:,}")
    data = words.astype("<i8", casting="equiv").tobytes() + bytes(32)
    # Eight indices fill whole bytes, so each eighth one lies at the same stride and shift.
    indices = np.empty((-(-count // 8), 8), np.uint16)
    for place in range(8):
        byte, shift = divmod(place * bits, 8)
        windows = np.ndarray(len(indices), "<u4", data, byte, (bits,))
        indices[:, place] = windows >> shift & (1 << bits) - 1
    indices = indices.ravel()[:count]
    if indices.max(initial=0) >= choices:
        raise damaged("a block is not in its region's palette")
    return indices
