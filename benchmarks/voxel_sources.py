"""Reading voxel files, against nbtlib's bare parse, and matching large palettes."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import nbtlib
import numpy as np
from measuring import DATA, best_time, table
from quadterra.core import Material, Palette, build, load
from quadterra.core.sources.voxels.minecraft.regions import region_files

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
    table(["Palette", "Time (s)", "Target"], palettes())
