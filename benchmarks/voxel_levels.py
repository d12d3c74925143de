"""The levels of real voxel files at the default settings, and what unseen caves would cost."""

from collections.abc import Iterator
from unittest import mock

from measuring import DATA, best_time, table
from quadterra.core import TileSet, build, load
from quadterra.core.tiles.voxels.pyramid import Pyramid

NAMES = "mc_1.14.4", "mc_1.16", "mc_1.19.4", "mc_1.21.1", "scene_tentcity.vox", "study.vox"


def coarse_triangles(tiles: TileSet) -> int:
    return sum(tile.triangle_count for tile in tiles if tile.children)


def levels() -> Iterator[tuple[object, ...]]:
    for name in NAMES:
        terrain = load(DATA / "voxels" / name)
        seconds, tiles = best_time(lambda terrain=terrain: build(terrain, workers=1), repeats=1)
        with mock.patch.object(Pyramid, "find_caves", lambda *_: iter(())):
            with_caves = coarse_triangles(build(terrain, workers=1))
        size, heaviest = round(tiles.span[0]), max(tile.triangle_count for tile in tiles)
        counts = heaviest, tiles.root.triangle_count, coarse_triangles(tiles), with_caves
        yield name, size, len(tiles), *counts, seconds


if __name__ == "__main__":
    header = ["File", "Tile size", "Tiles", "Heaviest (< 65,000)", "Root (< 20,000)"]
    table([*header, "Coarse triangles", "With all caves", "Seconds"], levels())
