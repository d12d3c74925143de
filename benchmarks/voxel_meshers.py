"""Block meshers against the npm package `voxel`, and the costs of editing and tiling voxels.

QUADTERRA_JS names a folder in which `npm install voxel` was run.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import DATA, best_time, heights, table
from quadterra.core import Circle, VoxelTerrain, build, load, mesh_voxels, voxel_edits

GREEDY = """
const greedy = require("voxel/meshers/greedy").mesher;
const [path, ...dims] = process.argv.slice(1);
const cells = new Uint8Array(require("fs").readFileSync(path));
let best = Infinity, mesh;
for (let n = 0; n < 5; n++) {
  const start = performance.now();
  mesh = greedy(cells, dims.map(Number));
  best = Math.min(best, performance.now() - start);
}
console.log(JSON.stringify([best / 1000, 2 * mesh.faces.length]));
"""


def terrain_with_caves(size: int = 256, height: int = 128) -> np.ndarray:
    """Real hills of grass, dirt and stone, with winding tunnels; 8.4 million cells."""
    ground = heights("big_butte.tif", size)
    tops = np.rint(height * (0.4 + 0.55 * (ground - ground.min()) / np.ptp(ground)))
    z, y, x = np.ogrid[:height, :size, :size]
    cells = np.select([z >= tops, z >= tops - 1, z >= tops - 4], [0, 1, 2], 3).astype(np.uint8)
    random = np.random.default_rng(0)

    def waves() -> np.ndarray:
        draws = random.normal(0, 0.06, (6, 4))
        return sum(np.sin(a * x + b * y + c * z + 100 * d) for a, b, c, d in draws)

    cells[(abs(waves()) < 0.45) & (abs(waves()) < 0.45)] = 0
    return cells


def greedy(cells: np.ndarray) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        cells.tofile(path := Path(folder, "cells"))
        command = ["node", "-e", GREEDY, str(path), *map(str, cells.shape[::-1])]
        return json.loads(subprocess.check_output(command, cwd=os.environ["QUADTERRA_JS"]))


def meshers() -> None:
    cells = terrain_with_caves()
    their_time, their_count = greedy(cells)
    rows = [("npm voxel, greedy", their_time, their_count, 1.0, 1.0, "")]
    for quality, target in ("draft", "≥ 7 × as fast, ≤ 1.05 × the triangles"), ("compact", ""):
        seconds, mesh = best_time(lambda quality=quality: mesh_voxels(cells, quality), 7)
        count = len(mesh.triangles)
        rows.append((quality, seconds, count, their_time / seconds, count / their_count, target))
    table(["8.4M cells with caves", "s", "Triangles", "Speed", "Triangle ratio", "Target"], rows)


def tiles_and_edits() -> Iterator[tuple[object, ...]]:
    seconds, tiles = best_time(lambda: build(load(DATA / "voxels/scene_house6.vox")))
    yield "scene_house6.vox to one compact tile (s)", seconds, "under 0.55, with Blender's part"
    yield "Its triangles", tiles.root.triangle_count, "at most 12,582"

    region = load(DATA / "voxels/mc_1.19.4")
    dab = voxel_edits.Sphere(100, -100, 40, 32)
    seconds, _ = best_time(lambda: voxel_edits.remove(region.copy(), dab), 5)
    yield "A sphere of radius 32 out of a Minecraft region (ms)", 1000 * seconds, "under 50"
    disc = voxel_edits.Prism(Circle(0, 0, 16_000), 0, 100)
    seconds, _ = best_time(lambda: voxel_edits.insert(VoxelTerrain(), disc, 1), 1)
    yield "A disc of radius 16,000 (s)", seconds, ""


if __name__ == "__main__":
    meshers()
    table(["Job", "Measured", "Target"], tiles_and_edits())
