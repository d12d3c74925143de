"""Reading voxel files, against nbtlib's bare parse, and matching large palettes."""

import gzip
import io
import tempfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nbtlib
import numpy as np
from measuring import DATA, best_time, table
from quadterra.core import Material, Palette, build, load
from quadterra.core.sources.voxels.minecraft.folders import region_files

VOXELS = DATA / "voxels"


def bare_parse(path: Path) -> None:
    data = path.read_bytes()
    for sector in (np.frombuffer(data, ">u4", 1024) >> 8).tolist():
        if start := sector * 4096:
            end = start + 4 + int.from_bytes(data[start : start + 4], "big")
            nbtlib.File.parse(io.BytesIO(zlib.decompress(data[start + 5 : end])))


def regions() -> Iterator[tuple[object, ...]]:
    for folder in sorted(VOXELS.glob("mc_*")):
        (path,) = region_files(folder)
        bare, _ = best_time(lambda path=path: bare_parse(path))
        ours, _ = best_time(lambda path=path: load(path))
        whole, _ = best_time(lambda path=path: build(load(path)), repeats=1)
        yield folder.name, bare, ours / bare, "under 3", whole / bare, "under 10"


def large_files() -> Iterator[tuple[str, bytes]]:
    """Hills of stone, dirt and grass: 16.8 million cells, or the game's largest structure."""
    up, south, east = np.ogrid[:64, :512, :512]
    tops = np.rint(32 + 12 * np.sin(east / 23) + 9 * np.cos(south / 17))
    cells = np.select([up > tops, up == tops, up > tops - 4], [0, 2, 3], 1).astype(np.int8)
    names = "air", "stone", "grass_block", "dirt"  # As they were numbered.
    palette = nbtlib.parse_nbt(str([{"Name": f"minecraft:{name}"} for name in names]))

    def packed(text: str, **tags: object) -> bytes:
        nbtlib.File({**nbtlib.parse_nbt(text), **tags}).write(stream := io.BytesIO())
        return gzip.compress(stream.getvalue(), 1)

    blocks, data = nbtlib.ByteArray(cells.ravel()), nbtlib.ByteArray(0 * cells.ravel())
    yield (
        "a.schematic",
        packed("{Width: 512s, Height: 64s, Length: 512s}", Blocks=blocks, Data=data),
    )

    quarters = cells.reshape(-1, 4).view(np.uint8) << np.arange(0, 8, 2, dtype=np.uint8)
    part = nbtlib.parse_nbt("{Position: {x: 0, y: 0, z: 0}, Size: {x: 512, y: 64, z: 512}}")
    part["BlockStates"] = nbtlib.LongArray(quarters.sum(axis=1, dtype=np.uint8).view("<i8"))
    part["BlockStatePalette"] = palette
    yield "a.litematic", packed("{MinecraftDataVersion: 3700}", Regions=nbtlib.Compound(a=part))

    listed = [
        nbtlib.Compound(pos=nbtlib.List[nbtlib.Int]([x, y, z]), state=nbtlib.Int(cells[y, z, x]))
        for y, z, x in np.ndindex(48, 48, 48)
    ]
    yield "a.nbt", packed("{size: [48, 48, 48]}", palette=palette, blocks=nbtlib.List(listed))

    entries, body = np.zeros((64, 32), ">u4"), b""
    for z, x in np.ndindex(32, 32):
        level = nbtlib.parse_nbt(
            f"{{xPos: {x}, zPos: {z}, Sections: {[{'Y': y} for y in range(4)]}}}"
        )
        column = cells[:, 16 * z : 16 * z + 16, 16 * x : 16 * x + 16].reshape(4, -1)
        for section, numbers in zip(level["Sections"], column, strict=True):
            section.update(Blocks=nbtlib.ByteArray(numbers), Data=nbtlib.ByteArray(data[:2048]))
        record = b"\2" + zlib.compress(gzip.decompress(packed("{}", Level=level)))
        entries[z, x] = 2 + len(body) // 4096 << 8 | 1
        body += (len(record).to_bytes(4, "big") + record).ljust(4096, b"\0")
    yield "r.0.0.mca", entries.tobytes() + body


def other_formats() -> Iterator[tuple[object, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, data in large_files():
            (path := Path(folder, name)).write_bytes(data)
            parse = bare_parse if path.suffix == ".mca" else nbtlib.load
            bare, _ = best_time(partial(parse, path), repeats=1)
            ours, terrain = best_time(partial(load, path), repeats=1)
            label = "A region of 1.12" if path.suffix == ".mca" else path.suffix
            yield label, terrain.facts()["voxels"], bare, ours


def palettes() -> Iterator[tuple[object, ...]]:
    random = np.random.default_rng(0)

    def palette(size: int) -> Palette:
        return Palette(map(Material, random.random((size, 3)).tolist()))

    colors = random.integers(0, 256, (1_000_000, 3), np.uint8)
    full, one, other = palette(65_535), palette(32_000), palette(32_000)
    for name, job in {
        "A million colours onto 65,535 materials": lambda: full.nearest(colors),
        "Merging two palettes of 32,000": lambda: one.copy().merge(other),
        "The same at similarity 0.995": lambda: one.copy().merge(other, 0.995),
    }.items():
        yield name, best_time(job, repeats=1)[0], "seconds, not minutes"


if __name__ == "__main__":
    table(["Region", "nbtlib (s)", "Reading (×)", "Target", "To tiles (×)", "Target"], regions())
    table(["Format", "Voxels", "nbtlib (s)", "Reading (s)"], other_formats())
    table(["Palette", "Time (s)", "Target"], palettes())
