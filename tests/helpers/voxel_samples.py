"""Small voxel files of every format, written from the specifications and not by QuadTerra."""

import gzip
import io
import itertools
import struct
import zlib

import lz4.block
import nbtlib
import numpy as np
import xxhash
from nbtlib import Byte, ByteArray, Compound, Int, IntArray, List, LongArray, Short, String


def voxels_of(terrain, value=lambda material: material):
    """{(x, y, z): value(material)}"""
    values = [None, *map(value, terrain.palette)]
    columns = (part.tolist() for part in terrain.points())
    return {(x, y, z): values[m] for x, y, z, m in zip(*columns, strict=True)}


def rgb(material):
    return tuple(round(255 * part) for part in material.color[:3])


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def chunk(kind, *parts):
    content = b"".join(parts)
    return kind + ints(len(content), 0) + content


def pairs(**values):
    texts = [str(text).encode() for key in values for text in (f"_{key}", values[key])]
    return ints(len(values)) + b"".join(ints(len(text)) + text for text in texts)


def vox(*chunks, version=200):
    body = b"".join(chunks)
    return b"VOX " + ints(version) + b"MAIN" + ints(0, len(body)) + body


def model(size, voxels):
    return chunk(b"SIZE", ints(*size)) + chunk(b"XYZI", ints(len(voxels)), *map(bytes, voxels))


def transform(node, child, *frames, layer=0, **about):
    keys = [pairs(**frame) for frame in frames or [{}]]
    return chunk(b"nTRN", ints(node), pairs(**about), ints(child, -1, layer, len(keys)), *keys)


def group(node, *children):
    return chunk(b"nGRP", ints(node), pairs(), ints(len(children), *children))


def shape(node, *models):
    """A model is its number, or (number, frame)."""
    keys = [ints(m[0]) + pairs(f=m[1]) if isinstance(m, tuple) else ints(m, 0) for m in models]
    return chunk(b"nSHP", ints(node), pairs(), ints(len(keys)), *keys)


RED_RAMP = chunk(b"RGBA", *(bytes([index % 256, 0, 0, 255]) for index in range(1, 257)))


def qubicle(matrices, blue_first=0, right_handed=0, coded=0, masks=0):
    """`matrices` holds (position, uint8 [z, y, x, 4] in the file's order of channels)."""
    data = ints(257, blue_first, right_handed, coded, masks, len(matrices))
    for position, cells in matrices:
        data += b"\x03abc" + ints(*cells.shape[2::-1], *position)
        for layer in cells:
            for color, run in itertools.groupby(map(bytes, layer.reshape(-1, 4))):
                count = len(list(run))
                is_run = coded and (count > 1 or color in (ints(2), ints(6)))
                data += ints(2, count) + color if is_run else color * count
            data += ints(6) if coded else b""
    return data


def nbt_bytes(tags):
    stream = io.BytesIO()
    nbtlib.File(tags).write(stream)
    return stream.getvalue()


def varints(numbers):
    data = bytearray()
    for number in np.ravel(numbers).tolist():
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return ByteArray(np.frombuffer(data, np.int8))


def schematic(version, cells, palette, biomes=None):
    """`cells` is [Y, Z, X], `palette` is {state: number}, and `biomes` is ([Z, X], palette)."""

    def numbered(names):
        return Compound({name: Int(number) for name, number in names.items()})

    tags = dict(zip(("Height", "Length", "Width"), map(Short, cells.shape), strict=True))
    tags["Version"] = Int(version)
    if version < 3:
        tags |= {"Palette": numbered(palette), "BlockData": varints(cells)}
        if biomes:
            tags |= {"BiomePalette": numbered(biomes[1]), "BiomeData": varints(biomes[0])}
        return gzip.compress(nbt_bytes(tags), mtime=0)
    tags["Blocks"] = Compound(Palette=numbered(palette), Data=varints(cells))
    if biomes:
        places = np.broadcast_to(biomes[0], cells.shape)
        tags["Biomes"] = Compound(Palette=numbered(biomes[1]), Data=varints(places))
    return gzip.compress(nbt_bytes({"Schematic": Compound(tags)}), mtime=0)


def longs(indices, bits, padded=True):
    indices = np.ravel(indices).tolist()
    step = 64 // bits if padded else 64
    data = b""
    for start in range(0, len(indices), step):
        number = sum(index << bits * n for n, index in enumerate(indices[start : start + step]))
        data += number.to_bytes(8 if padded else 8 * bits, "little")
    return LongArray(np.frombuffer(data, "<i8"))


def game_chunk(x, z, sections, version=3955, status="full", biomes=None):
    """`sections` is {Y: (names, [Y, Z, X])}; `biomes` is numbers, or (names, [4, 4, 4])."""
    modern, listed = version >= 2844, []
    for y, (names, cells) in sections.items():
        palette = List[Compound]([Compound(Name=String(name)) for name in names])
        states = longs(cells, max(4, (len(names) - 1).bit_length()), version >= 2529)
        section = Compound(Y=Byte(y))
        if modern:
            kinds, places = biomes or (["minecraft:plains"], None)
            section["block_states"] = Compound(palette=palette)
            section["biomes"] = Compound(palette=List[String](kinds))
            if len(names) > 1:
                section["block_states"]["data"] = states
            if len(kinds) > 1:
                section["biomes"]["data"] = longs(places, (len(kinds) - 1).bit_length())
        else:
            section.update(Palette=palette, BlockStates=states)
        listed.append(section)
    tags = Compound(xPos=Int(x), zPos=Int(z), Status=String(status))
    tags["sections" if modern else "Sections"] = List[Compound](listed)
    if not modern and biomes is not None:
        tags["Biomes"] = IntArray(np.ravel(biomes))
    return nbt_bytes({"DataVersion": Int(version), **(tags if modern else {"Level": tags})})


def nibble_bytes(numbers):
    numbers = np.ravel(numbers)
    return byte_array(numbers[::2] + 16 * numbers[1::2])


def byte_array(numbers):
    return ByteArray(np.ravel(numbers).astype(np.uint8).view(np.int8))


def numbered_chunk(x, z, sections, biome=1, populated=1):
    """As Minecraft 1.12 saves it. `sections` is {Y: (numbers, data)}, each [Y, Z, X]."""
    listed = [
        Compound(Y=Byte(y), Blocks=byte_array(numbers % 256), Data=nibble_bytes(data))
        for y, (numbers, data) in sections.items()
    ]
    for section, (numbers, _) in zip(listed, sections.values(), strict=True):
        if numbers.max() > 255:
            section["Add"] = nibble_bytes(numbers // 256)
    tags = Compound(xPos=Int(x), zPos=Int(z), Sections=List[Compound](listed))
    tags.update(TerrainPopulated=Byte(populated), Biomes=byte_array(np.full(256, biome)))
    return nbt_bytes({"DataVersion": Int(1343), "Level": tags})


def mcedit(numbers, data):
    """Both are [Y, Z, X]."""
    tags = dict(zip(("Height", "Length", "Width"), map(Short, numbers.shape), strict=True))
    tags |= {"Materials": String("Alpha"), "Blocks": byte_array(numbers % 256)}
    if numbers.max() > 255:
        tags["AddBlocks"] = nibble_bytes(np.append(numbers // 256, [0] * (numbers.size % 2)))
    return gzip.compress(nbt_bytes(tags | {"Data": byte_array(data)}), mtime=0)


def block_states(states):
    """A state is a name, or SNBT."""
    return List[Compound](
        [nbtlib.parse_nbt(s) if s[0] == "{" else Compound(Name=String(s)) for s in states]
    )


def structure(states, cells, version=3700):
    blocks = [
        Compound(pos=List[Int]([x, y, z]), state=Int(cells[y, z, x]))
        for y, z, x in np.ndindex(cells.shape)
    ]
    height, length, width = cells.shape
    tags = {"size": List[Int]([width, height, length]), "palette": block_states(states)}
    tags |= {"DataVersion": Int(version), "blocks": List[Compound](blocks)}
    return gzip.compress(nbt_bytes(tags), mtime=0)


def litematic(*regions, version=3700):
    """A region is (position, size, states, [Y, Z, X]); position and size are X, Y, Z."""

    def vector(numbers):
        return Compound(dict(zip("xyz", map(Int, numbers), strict=True)))

    listed = {}
    for position, size, states, cells in regions:
        bits = max(2, (len(states) - 1).bit_length())
        listed[f"part {len(listed)}"] = Compound(
            Position=vector(position),
            Size=vector(size),
            BlockStatePalette=block_states(states),
            BlockStates=LongArray(longs(cells, bits, padded=False)[: -(-cells.size * bits // 64)]),
        )
    tags = {"Version": Int(6), "MinecraftDataVersion": Int(version), "Regions": Compound(listed)}
    return gzip.compress(nbt_bytes(tags), mtime=0)


def region(chunks, method=2, pack=zlib.compress):
    """`chunks` is {(x, z): bytes of NBT}."""
    table, body = np.zeros(2048, ">u4"), b""
    for (x, z), tags in chunks.items():
        data = pack(tags)
        record = struct.pack(">IB", len(data) + 1, method) + data
        sectors = -(-len(record) // 4096)
        table[z % 32 * 32 + x % 32] = (2 + len(body) // 4096) << 8 | sectors
        body += record.ljust(sectors * 4096, b"\0")
    return table.tobytes() + body


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def lz4_blocks(data, size=1 << 16):
    """As lz4-java's LZ4BlockOutputStream writes them."""
    stream = b""
    for block in [*(data[at : at + size] for at in range(0, len(data), size)), b""]:
        packed = min(block, lz4.block.compress(block, store_size=False), key=len)
        checksum = xxhash.xxh32_intdigest(block, 0x9747B28C) % (1 << 28) if block else 0
        token = 0x16 if packed is block else 0x26
        stream += (
            b"LZ4Block" + struct.pack("<B3I", token, len(packed), len(block), checksum) + packed
        )
    return stream
