"""Each writer against the draft build of the same tiles."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from measuring import DATA, best_time, heights, table
from quadterra import core

TARGETS = {"3dtiles": 1, "glb": 1, "godot": 1, "fbx": 1, "quadlod": 2, "x3d": 2}
"""The most time for each, in draft builds."""


def terrains() -> Iterator[tuple[str, Any, int]]:
    """Each with how often to repeat a measurement."""
    for size, repeats in (513, 3), (4097, 1):
        yield f"Heights {size}²", core.from_heights(heights("big_butte.tif", size), 30), repeats
    yield "Voxels, a model", core.load(DATA / "voxels" / "scene_house6.vox"), 3
    yield "Voxels, a Minecraft region", core.load(DATA / "voxels" / "mc_1.19.4"), 3


def written(tiles: core.TileSet, **settings: Any) -> int:
    with TemporaryDirectory() as folder:
        return core.export(tiles, folder, **settings)["bytes"]


def main() -> None:
    times = []
    for name, terrain, repeats in terrains():
        build, tiles = best_time(partial(core.build, terrain, quality="draft", workers=1), repeats)
        for format, target in TARGETS.items():
            seconds, size = best_time(partial(written, tiles, format=format), repeats)
            times.append((name, len(tiles), format, size / 1e6, seconds, seconds / build, target))
    table(["Terrain", "Tiles", "Format", "MB", "Seconds", "Draft builds", "Target"], times)


if __name__ == "__main__":
    main()
