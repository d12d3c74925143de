"""Reading a heightmap into a terrain, beside rasterio's own read of the same file."""

import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from measuring import best_time, heights, table
from quadterra.core.sources import load, rasters

SIZE = 4097
LARGE = 16_385
FILES = {
    "GeoTIFF, float32, deflate": ("tif", "f4", {"compress": "deflate", "tiled": True}),
    "GeoTIFF, float32, LZW strips": ("tif", "f4", {"compress": "lzw"}),
    "GeoTIFF, int16, deflate": ("tif", "i2", {"compress": "deflate", "nodata": -32768}),
    "PNG, 16 bits": ("png", "u2", {}),
    "GeoTIFF, float32, uncompressed": ("tif", "f4", {}),
}
PEAK = """
import re, sys
from quadterra.core.sources import load
load(sys.argv[1]).facts()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def created(path: Path, size: int, dtype: str, **options: object) -> rasterio.io.DatasetWriter:
    place = {"crs": "EPSG:32632", "transform": rasterio.Affine(30, 0, 4e5, 0, -30, 5e6)}
    if path.suffix == ".tif":
        options |= place
    return rasterio.open(path, "w", None, size, size, 1, dtype=np.dtype(dtype), **options)


def read_with_rasterio(path: Path) -> np.ndarray:
    with rasterio.open(path) as file:
        return file.read(1)


def reading(folder: Path, land: np.ndarray) -> Iterator[list[object]]:
    for name, (suffix, dtype, options) in FILES.items():
        path = folder / f"land.{suffix}"
        with created(path, SIZE, dtype, **options) as file:
            file.write((land * (16 if suffix == "png" else 1)).astype(dtype), 1)
        theirs, _ = best_time(lambda path=path: read_with_rasterio(path))
        ours, _ = best_time(lambda path=path: load(path))
        yield [name, theirs, ours, ours / theirs, "at most 1.5"]


def others(folder: Path, land: np.ndarray) -> Iterator[list[object]]:
    holed = land[:2000, :3000].copy()
    holed[holed > np.median(holed)] = np.nan
    seconds, _ = best_time(lambda: rasters.from_heights(holed, nodata="fill"), 1)
    yield ["Fill 3000 × 2000, half of it void", f"{seconds:.2f} s", "seconds"]

    drape = rasters.Drape(folder / "land.png", load(folder / "land.tif"))
    places = np.linspace(1000, 1700, 512)
    seconds, _ = best_time(lambda: drape.window(places, places))
    yield ["Sample a draped image at 512²", f"{seconds * 1000:.1f} ms", ""]

    if sys.platform == "linux":
        with created(folder / "large.tif", LARGE, "f4") as file:
            wide = np.pad(land[:1024], [(0, 0), (0, LARGE - SIZE)], "reflect")
            for row in range(0, LARGE, len(wide)):
                strip = wide[: LARGE - row]
                file.write(strip, 1, window=((row, row + len(strip)), (0, LARGE)))
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, folder / "large.tif"]))
        yield [f"Peak memory of reading {LARGE:,}²", f"{peak >> 10} MB", "under 1,500 MB"]


if __name__ == "__main__":
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    with tempfile.TemporaryDirectory() as scratch:
        land = heights("mackay.tif", SIZE)
        header = [f"{SIZE}²", "rasterio (s)", "QuadTerra (s)", "Ratio", "Target"]
        table(header, reading(Path(scratch), land))
        table(["Job", "Measured", "Target"], others(Path(scratch), land))
