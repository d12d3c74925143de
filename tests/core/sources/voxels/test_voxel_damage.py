"""Files that are cut short, corrupt or past the limits give our own error, soon.

For a longer search: python tests/core/sources/voxels/test_voxel_damage.py SECONDS [SEED]
"""

import gzip
import io
import itertools
import random
import struct
import sys
import tempfile
import time
import warnings
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers.capped import capped
from helpers.voxel_samples import (
    RED_RAMP,
    chunk,
    game_chunk,
    group,
    ints,
    litematic,
    lz4_blocks,
    mcedit,
    model,
    numbered_chunk,
    pairs,
    qubicle,
    region,
    saved,
    schematic,
    shape,
    structure,
    transform,
    vox,
)
from quadterra.core.sources import load
from quadterra.core.sources.palettes import load_palette
from quadterra.core.support.errors import QuadTerraError

DOT = model((1, 1, 1), [(0, 0, 0, 1)])


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def in_region(tags):
    return region({(0, 0): tags})


def samples():
    """{name: (bytes, what makes a file of them)}. Packed data is also damaged before packing."""
    cells = np.random.default_rng(0).integers(0, 3, (3, 4, 5))
    colors = [((1, -2, 3), np.array([(0, 0, 0, 0), (1, 2, 3, 255), (9, 9, 9, 255)], "u1")[cells])]
    names = ["minecraft:air", "minecraft:water", "minecraft:stone"]
    sections = {0: (names, np.resize(cells, (16, 16, 16))), 1: (names[1:2], np.zeros(4096, int))}
    biomes = ["minecraft:swamp", "minecraft:ocean"], np.arange(64) % 2
    new = game_chunk(0, 0, sections, biomes=biomes)
    old = game_chunk(0, 0, sections, 1976, biomes=np.arange(256) % 9)
    numbers = dict(zip(names, (0, 1, 200), strict=True))
    tints = cells[0] % 2, {"swamp": 0, "ocean": 1}
    v2, v3 = (schematic(n, np.array([0, 1, 200])[cells], numbers, tints) for n in (2, 3))
    part = (1, 2, 3), (-5, 3, 4), names, cells
    scene = vox(
        model((2, 3, 4), [(0, 0, 0, 1), (1, 2, 3, 2)]),
        DOT,
        transform(0, 1),
        group(1, 2, 4),
        transform(2, 3, {"r": 17, "t": "1 -2 3", "f": 0}, {"t": "5 5 5", "f": 9}, loop=1),
        shape(3, (0, 0), (1, 4)),
        transform(4, 3, hidden=0),
        chunk(b"LAYR", ints(0), pairs(name="a"), ints(-1)),
        chunk(b"MATL", ints(1), pairs(type="_blend", trans=0.5, emit=1, flux=2, rough=0.1)),
        chunk(b"MATT", struct.pack("<iifif", 2, 1, 0.5, 2, 0.125)),
    )
    files = {
        "scene.vox": scene,
        "colors.vox": vox(DOT, RED_RAMP, chunk(b"IMAP", bytes(range(256)))),
        "plain.qb": qubicle(colors * 2),
        "coded.qb": qubicle(colors * 2, coded=1),
        "a.grd": struct.pack(">3I", 5, 4, 3) + cells.astype(">u2").tobytes(),
        "a.npy": npy(cells.astype("u1")),
        "a.pal": struct.pack(">H8f", 2, 1, 0, 0, 1, 0, 0.5, 0, 1),
        "a.gpl": b"GIMP Palette\nName: a\n#\n1 2 3 one\n200 100 0\n",
        "packed.schem": v3,
        "r.0.0.mca": in_region(new),
        "lz4.mca": region({(0, 0): new}, 4, lz4_blocks),
    }
    return {name: (data, bytes) for name, data in files.items()} | {
        "v2.schem": (gzip.decompress(v2), gzip.compress),
        "v3.schem": (gzip.decompress(v3), gzip.compress),
        "a.schematic": (gzip.decompress(mcedit(cells * 150, cells)), gzip.compress),
        "a.nbt": (gzip.decompress(structure(names, cells[:2, :2])), gzip.compress),
        "a.litematic": (gzip.decompress(litematic(part, part)), gzip.compress),
        "numbered.mca": (numbered_chunk(0, 0, {0: (sections[0][1],) * 2}), in_region),
        "new.mca": (new, in_region),
        "old.mca": (old, in_region),
    }


SAMPLES = samples()
REGIONS = "r.0.0.mca", "lz4.mca"


def outcome(path, data):
    """All that the file gives, or None for our error."""
    saved(path, data)
    try:
        if path.suffix in (".pal", ".gpl"):
            return list(load_palette(path))
        terrain = load(path)
    except QuadTerraError:
        return None
    return terrain.bounds, terrain.material_counts().tolist(), list(terrain.palette)


def corrupted(data, dice):
    data, end = bytearray(data), len(data.rstrip(b"\0"))
    for _ in range(dice.choice([1, 1, 2, 5])):
        at, other = dice.randrange(end), dice.randrange(end)
        if end > 8192 and dice.random() < 0.9:  # A region's table is nearly all zeros.
            at = dice.choice([dice.randrange(4), *dice.choices(range(8192, end), k=5)])
        extreme = dice.choice([b"\xff" * 4, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4)])
        size, new = dice.choice(
            [
                (1, dice.randbytes(1)),
                (1, bytes([dice.randrange(13)])),
                (1, bytes([dice.choice(b"0189-e. ")])),
                (4, extreme),
                (8, data[other : other + 8]),
                (dice.randrange(3), dice.randbytes(dice.randrange(3))),
            ]
        )
        data[at : at + size] = new
    return bytes(data)


# A text file that ends after a line looks whole.
@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"a.gpl"}))
def test_a_file_cut_short_is_refused(tmp_path, name):
    data, pack = SAMPLES[name]
    assert outcome(tmp_path / name, pack(data))
    end = len(data.rstrip(b"\0")) if name in REGIONS else len(data)  # Padding may go.
    for size in {*range(0, end, 1 + end // 250), end - 1}:
        assert outcome(tmp_path / name, pack(data[:size])) is None, size


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_a_corrupt_file_gives_no_other_error(tmp_path, name):
    (data, pack), dice = SAMPLES[name], random.Random(name)
    results = [outcome(tmp_path / name, pack(corrupted(data, dice))) for _ in range(40)]
    assert None in results
    if name in ("packed.schem", *REGIONS):  # These have checksums.
        whole = outcome(tmp_path / name, data)
        assert all(result in (None, whole) for result in results)


def bombs():
    """{file name: (bytes, words of the refusal)}"""

    def doubling(levels):
        return [group(n, n + 1, n + 1) for n in range(levels)] + [shape(levels, 0)]

    def coded(size, *words):
        return ints(257, 0, 0, 1, 0, 1) + b"\0" + ints(*size, 0, 0, 0, *words)

    def endless(start, filling=b"\0"):
        return gzip.compress(start) + gzip.compress(filling * (1 << 22)) * 1000

    cube = model((32, 32, 32), [(*cell, 1) for cell in np.ndindex(32, 32, 32)])
    far = [transform(n, 1, {"t": f"{512 * n} 0 0"}) for n in range(2, 2000)]
    chain = [transform(n, n + 1) for n in range(5000)]
    root, most = b"\n\0\0", b"\x7f\xff\xff\xff"
    stone = ["minecraft:stone"], np.zeros((1, 1, 1), int)
    return {
        "cycle.vox": (vox(DOT, transform(0, 1), group(1, 0)), "cycle"),
        "deep.vox": (vox(DOT, *chain, shape(5000, 0)), "nested too deeply"),
        "instances.vox": (vox(DOT, *doubling(60)), "too many instances"),
        "voxels.vox": (vox(cube, *doubling(14)), "536,870,912 voxels"),
        "scattered.vox": (vox(DOT, group(0, *range(2, 2000)), shape(1, 0), *far), "scattered"),
        "far.vox": (vox(DOT, transform(0, 1, {"t": "2000000000 0 0"}), shape(1, 0)), "cells out"),
        "size.vox": (vox(model((10**9,) * 3, [])), "256 a side"),
        "count.vox": (vox(chunk(b"SIZE", ints(1, 1, 1)), chunk(b"XYZI", ints(-1))), "cut short"),
        "grid.qb": (coded((60_000,) * 3), "60,000 × 60,000"),
        "run.qb": (coded((2, 2, 1), 2, -1, -1, 6), "do not add up"),
        "solid.qb": (coded((30_000, 30_000, 1), 2, 900_000_000, -1, 6), "900,000,000 voxels"),
        "matrices.qb": (ints(257, 0, 0, 0, 0, -1), "matrices"),
        "grid.grd": (most * 3, "a side"),
        "short.grd": (struct.pack(">3I", 1000, 1000, 1000), "12 bytes"),
        "grid.npy": (
            npy(np.ones((1, 1, 1))).replace(b"1, 1, 1), }     ", b"999,999,9999), }"),
            "npy",
        ),
        "grid.schem": (schematic(2, np.zeros((0, 30_000, 30_000)), {}), "no visible voxels"),
        "grid.litematic": (litematic(((0, 0, 0), (60_000,) * 3, *stone)), "60,000 × 60,000"),
        "short.litematic": (litematic(((0, 0, 0), (1000,) * 3, *stone)), "1 longs"),
        "many.litematic": (litematic(*[((0, 0, 0), (600,) * 3, *stone)] * 9), "at most 268"),
        "far.litematic": (litematic(*[((0, n << 30, 0), (1,) * 3, *stone) for n in (0, 1)]), "z ="),
        "list.nbt": (gzip.compress(root + b"\t\0\6blocks\n" + most), "too much"),
        "array.schematic": (endless(root + b"\7\0\6Blocks" + most), "too much"),
        "array.schem": (endless(root + b"\7\0\1a" + most), "too much"),
        "tail.schem": (endless(root), "more data follows"),
        "list.schem": (gzip.compress(root + b"\t\0\1a\1" + most), "too much"),
        "ends.schem": (gzip.compress(root + b"\t\0\1a\0" + most), "too much"),
        "deep.schem": (endless(root, b"\n\0\0"), "nested too deeply"),
        "zeros.mca": (region({(0, 0): bytes(1 << 26)}, pack=zlib.compress), "too much"),
        "lz4.mca": (region({(0, 0): bytes(1 << 26)}, 4, lz4_blocks), "too much"),
        "tags.mca": (in_region(root + b"\1\0\0\0" * (1 << 21)), "too much"),
    }


def test_what_is_past_the_limits_is_refused_under_caps_on_memory_and_time(tmp_path):
    cases = bombs()
    paths = [saved(tmp_path / name, data) for name, (data, _) in cases.items()]
    for (name, (_, words)), line in zip(cases.items(), capped(paths), strict=True):
        assert name in line and ascii(words)[1:-1] in line


def fuzz(seconds, seed=0):
    warnings.simplefilter("error")
    dice, counts, slowest = random.Random(seed), Counter(), 0
    folder = Path(tempfile.mkdtemp())
    print("A file that fails stays in", folder)
    for name, (data, pack) in itertools.cycle(SAMPLES.items()):
        if (start := time.process_time()) > seconds:
            break
        path = folder / name
        counts["read" if outcome(path, pack(corrupted(data, dice))) else "refused"] += 1
        slowest = max(slowest, time.process_time() - start)
        path.unlink()
    folder.rmdir()
    print(dict(counts), f"slowest: {slowest:.2f} s")


if __name__ == "__main__":
    fuzz(*map(int, sys.argv[1:]))
