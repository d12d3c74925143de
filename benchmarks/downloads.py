"""The bytes of 3D Tiles, plain and with --compress, over those of an earlier plain export."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import DATA, table
from quadterra import core

CASES = (
    # The source, the bytes that commit b0aeb67 exported, and the target.
    ("heightmaps/N48W125.hgt.zip", 17_191_083, 0.3),
    ("heightmaps/big_butte.tif", 3_087_081, 0.3),
    ("heightmaps/zSW3.asc", 753_447, 0.3),
    ("heightmaps/mackay.tif", 4_154_340, 0.3),
    ("heightmaps/london_16bit.png", 8_236_988, 0.3),
    ("voxels/mc_1.19.4", 30_303_429, 0.2),
)


def rows() -> Iterator[tuple]:
    for name, before, target in CASES:
        terrain = core.load(DATA / name)
        is_placed = terrain.georeference and terrain.georeference.is_on_globe
        tiles = core.build(terrain, workers=1, placement="globe" if is_placed else "local")
        with TemporaryDirectory() as folder:
            plain = core.export(tiles, Path(folder, "plain"))["bytes"]
            start = time.process_time()
            result = core.export(tiles, Path(folder, "small"), compress=True)
            seconds = time.process_time() - start
        small, count = result["bytes"], result["triangles"]
        ratios = plain / before, small / before
        yield Path(name).name, count, plain / count, small / count, *ratios, target, seconds


if __name__ == "__main__":
    headings = ["Source", "Triangles", "Plain, bytes each", "Compressed, bytes each"]
    table([*headings, "Plain, over before", "Compressed", "Target", "Seconds"], list(rows()))
