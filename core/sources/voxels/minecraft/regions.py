"""The chunks of a Minecraft region file (.mca or .mcr).

The block at X, Y, Z is our cell (X, -1 - Z, Y), so a region file is exactly one of our regions.
"""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....settings import ReadSettings
from ....support.errors import QuadTerraError
from ....terrain.fidelity import Fidelity
from ....terrain.voxels.terrain import Chunk
from ....tree import Rect
from ..binary import Cursor, DamageError, damaged
from ..model import from_y_up
from . import nbt
from .block_palette import BlockPalette
from .chunks import ChunkTags
from .folders import named_region

MAX_CHUNK_BYTES = 32 << 20
MAX_CHUNK_FIELDS = 2_000_000
CHUNKS = 1024

_SECTOR = 4096
_GZIP, _ZLIB, _PLAIN, _LZ4, _EXTERNAL = 1, 2, 3, 4, 128
_LZ4_STORED, _LZ4_PACKED, _LZ4_SEED = 1, 2, 0x9747B28C
_WORLD_EDGE = 1 << 26
_MAX_SECTORS = 1 << 19
"""Twice what the largest chunks can fill. A table that points past it is wrong."""


def is_wanted(path: Path, settings: ReadSettings) -> bool:
    """False if the file's name shows that it lies outside the crop."""
    region = named_region(path)
    return not region or not _square(*region, 512).overlap(_crop(settings)).is_empty


def read_chunks(
    path: Path, settings: ReadSettings, palette: BlockPalette, broken: list[str]
) -> Iterator[tuple[int, Chunk]]:
    """The chunks within the crop, each with its place in the file's table.

    One that is empty or damaged is left out, and described in `broken`.
    """
    if not (file_size := path.stat().st_size):
        return  # The game leaves empty files where it only looked.
    crop, region = _crop(settings), named_region(path)
    low, high = sorted(settings.crop_height or (-_WORLD_EDGE, _WORLD_EDGE))
    with path.open("rb") as file:
        table = Cursor(file.read(2 * _SECTOR))
        entries = table.array(">u4", 2 * CHUNKS)[:CHUNKS]
        for slot in np.flatnonzero(entries).tolist():
            row, column = divmod(slot, 32)
            x, z = (region[0] * 32 + column, region[1] * 32 + row) if region else (column, row)
            if region and _square(x, z, 16).overlap(crop).is_empty:
                continue
            sector, sectors = divmod(int(entries[slot]), 256)
            if not (sectors and 2 <= sector < _MAX_SECTORS):
                broken.append(f"chunk {x}, {z} (the table gives it no place)")
                continue
            file.seek(sector * _SECTOR)
            record = file.read(sectors * _SECTOR)
            # Only the padding of the last chunk may be missing.
            if len(record) < min(sectors * _SECTOR, 4 + int.from_bytes(record[:4], "big")):
                raise damaged(f"cut short: chunk {x}, {z} lies past its {file_size:,} bytes")
            try:
                with nbt.checked():
                    stream = _unpacked(Cursor(record), path.with_name(f"c.{x}.{z}.mcc"))
                    chunk = ChunkTags(nbt.parse(stream, MAX_CHUNK_BYTES, MAX_CHUNK_FIELDS))
                    if (chunk.x % 32, chunk.z % 32) != (column, row):
                        raise damaged(f"chunk {chunk.x}, {chunk.z} lies in its place")
                    # As in the game, the name of a file says where it lies.
                    square = _square(x, z, 16) if region else _square(chunk.x, chunk.z, 16)
                    if (kept := square.overlap(crop)).is_empty:
                        continue
                    cells, bottom = chunk.cells(palette, low, high + 1)
                    fidelity = chunk.fidelity
            except DamageError as error:
                broken.append(f"chunk {x}, {z} ({error.cause})")
                continue
            except QuadTerraError as error:
                found = f"chunk {x}, {z}: {error.found}"
                raise QuadTerraError(found, error.expected, error.advice) from None
            if len(cells) or fidelity > Fidelity.BIOME_ONLY:
                cells = from_y_up(cells[:, *kept.within(square)])
                yield slot, (cells, (kept.x0, -kept.y1, bottom), fidelity)


def _square(x: int, z: int, side: int) -> Rect:
    return Rect(x * side, z * side, (x + 1) * side, (z + 1) * side)


def _crop(settings: ReadSettings) -> Rect:
    """In X and Z. As in the game's commands, any two opposite corners, both included."""
    corners = np.floor(settings.crop or (-np.inf, -np.inf, np.inf, np.inf)).reshape(2, 2)
    corners = corners.clip(-_WORLD_EDGE << 8, _WORLD_EDGE << 8).astype(np.int64)
    return Rect(*corners.min(axis=0).tolist(), *(corners.max(axis=0) + 1).tolist())


def _unpacked(record: Cursor, external: Path) -> io.BufferedIOBase:
    size, method = record.unpack(">IB")
    if size <= 1 and not method & _EXTERNAL:
        raise damaged("it is empty")
    data = record.take(size - 1)
    if method & _EXTERNAL:
        if not external.is_file():
            raise damaged(f"its file {external.name} is missing")
        with external.open("rb") as large:
            data, method = large.read(MAX_CHUNK_BYTES), method - _EXTERNAL
    if method == _ZLIB:
        inflater = zlib.decompressobj()
        data = inflater.decompress(data, MAX_CHUNK_BYTES)
        if len(data) == MAX_CHUNK_BYTES:
            raise _too_much()
        if not inflater.eof:
            raise damaged("its data is cut short")
    elif method == _GZIP:
        return gzip.GzipFile(fileobj=io.BytesIO(data))
    elif method == _LZ4:
        data = _from_lz4(Cursor(data))
    elif method != _PLAIN:
        raise damaged(f"{method} is no known compression")
    return io.BytesIO(data)


def _from_lz4(stream: Cursor) -> bytearray:
    """The blocks of lz4-java's LZ4BlockOutputStream, up to the empty one that ends them."""
    import lz4.block
    import xxhash

    data = bytearray()
    while True:
        magic, token, packed, size, checksum = stream.unpack("<8sB3I")
        if magic != b"LZ4Block" or token >> 4 not in (_LZ4_STORED, _LZ4_PACKED):
            raise damaged("a block of LZ4 has a wrong header")
        if not size:
            return data
        if len(data) + size >= MAX_CHUNK_BYTES:
            raise _too_much()
        block = stream.take(packed)
        if token >> 4 == _LZ4_PACKED:
            try:
                block = lz4.block.decompress(block, size)
            except lz4.block.LZ4BlockError:
                raise damaged("a block of LZ4 cannot be unpacked") from None
        # The stream keeps only 28 bits of the hash.
        if (len(block), xxhash.xxh32_intdigest(block, _LZ4_SEED) & 0xFFFFFFF) != (size, checksum):
            raise damaged("a block of LZ4 fails its checksum")
        data += block


def _too_much() -> QuadTerraError:
    return QuadTerraError("It unpacks to too much", f"under {MAX_CHUNK_BYTES >> 20} MB")
