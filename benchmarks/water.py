"""What water adds to a build and to an edit, in CPU seconds, and what it weighs.

Raising the lake should cost about the same at every size.

python benchmarks/water.py [SIZE ...]
"""

import sys
import time
from collections import Counter

import numpy as np
from quadterra import core
from quadterra.core.layers import Lake, River, Stamp
from quadterra.core.terrain.base import Terrain
from quadterra.core.tiles.tileset import TileSet


def timed(terrain: Terrain, reuse: TileSet | None = None) -> tuple[TileSet, float]:
    start = time.process_time()
    tiles = core.build(terrain, workers=1, reuse=reuse)
    return tiles, time.process_time() - start


def measure(size: int) -> None:
    terrain = core.generate(size=size, cell_size=2)
    (sea,), middle = terrain.layers, size
    line = [
        (middle + along, middle - 200 + 30 * np.sin(along / 80), 0) for along in range(0, 600, 20)
    ]
    river = River(line, follow_ground=True, water=False)
    bowl = np.minimum(np.hypot(*np.mgrid[-1:1:33j, -1:1:33j]), 1) * 20
    floor = float(
        terrain.window(core.Rect(size // 2, size // 2, size // 2 + 1, size // 2 + 1))[0, 0]
    )
    terrain.layers[:] = Stamp(bowl, middle, middle, 200, z=floor, mode="replace"), river
    tiles, dry = timed(terrain)
    _, idle = timed(terrain, reuse=tiles)
    terrain.layers[1:] = river.replace(water=True), sea, Lake(middle, middle, floor + 10)
    tiles, wet = timed(terrain, reuse=tiles)
    terrain.layers[-1] = terrain.layers[-1].replace(level=floor + 12)
    tiles, lake = timed(terrain, reuse=tiles)
    triangles, images = Counter(), Counter()
    for part in (part for tile in tiles for part in tiles.content(tile).parts):
        triangles[part.name] += len(part.mesh.triangles)
        images[part.name] += sum(len(image.data) for image in part.images.values())
    print(
        f"{size}²: dry build {dry:.2f} s, rebuild without a change {idle:.2f} s,"
        f" adding all water {wet:.2f} s, raising the lake {lake:.2f} s;"
        f" {triangles['water'] / triangles['ground']:.1%} of the ground's triangles,"
        f" {images['water'] / images['ground']:.1%} of its images' bytes"
    )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (1025, 2049)):
        measure(size)
