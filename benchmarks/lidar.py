"""Gridding lidar beside laspy's own reading, and reading the formats of GIS beside rasterio.

Give a number of millions of points to use in place of 8.
"""

import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import laspy
import numpy as np
import rasterio
import rasterio.shutil
from measuring import heights, table, write_geotiff
from quadterra.core.sources import load
from reading import PEAK, read_with_rasterio

POINTS_PER_SQUARE_METRE = 8
SIZE = 2049
FORMATS = {
    "ERDAS": ("img", "HFA", {}),
    "BIL": ("bil", "EHdr", {}),
    "netCDF": ("nc", "netCDF", {}),
    "netCDF-4, deflate": ("4.nc", "netCDF", {"format": "NC4", "compress": "deflate"}),
    "GeoPackage": ("gpkg", "GPKG", {}),
    "JPEG 2000": ("jp2", "JP2OpenJPEG", {"reversible": "yes", "quality": 100}),
    "Surfer": ("grd", "GSBG", {}),
    "ESRI text": ("asc", "AAIGrid", {}),
}


def cpu_time(function: Callable[[], object], repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def write_survey(path: Path, count: int, ground_share: float) -> Path:
    """Real ground under trees, in the order of a scanner's lines."""
    side, random = (count / POINTS_PER_SQUARE_METRE) ** 0.5, np.random.default_rng(0)
    land, header = heights("mackay.tif", int(side) + 2), laspy.LasHeader(point_format=6)
    header.scales, header.offsets = np.full(3, 0.01), np.zeros(3)
    with laspy.open(path, "w", header=header) as file:
        for numbers in np.array_split(np.arange(count), count // 1_000_000):
            along, x = np.divmod(numbers / POINTS_PER_SQUARE_METRE**0.5, side)
            y = along / POINTS_PER_SQUARE_METRE**0.5
            x, y = np.clip(np.array([x, y]) + random.normal(0, 0.1, (2, len(x))), 0, side)
            is_ground = random.random(len(x)) < ground_share
            points = laspy.ScaleAwarePointRecord.zeros(len(x), header=header)
            points.x, points.y, points.classification = x, y, np.where(is_ground, 2, 5)
            points.z = land[y.astype(int), x.astype(int)] / 5 + ~is_ground * random.random(len(x))
            file.write_points(points)
    return path


def read_with_laspy(path: Path) -> list[np.ndarray]:
    cloud = laspy.read(path)
    return [np.asarray(field) for field in (cloud.x, cloud.y, cloud.z, cloud.classification)]


def lidar(folder: Path, count: int) -> Iterator[list[object]]:
    for name, share in ("a.laz", 0.4), ("a.las", 0.4), ("a.las", 1):
        path = write_survey(folder / name, count, share)
        theirs = cpu_time(lambda path=path: read_with_laspy(path))
        ours = cpu_time(lambda path=path: load(path))
        yield [f"{path.suffix}, {share:.0%} ground", theirs, ours, ours / theirs, "at most 2"]
    path = folder / "a.xyz"
    np.savetxt(path, np.transpose(read_with_laspy(folder / "a.las")[:3])[: count // 8], "%.2f")
    theirs, ours = cpu_time(lambda: np.loadtxt(path)), cpu_time(lambda: load(path))
    yield [".xyz, an eighth of them, beside np.loadtxt", theirs, ours, ours / theirs, ""]


def memory(folder: Path, count: int) -> Iterator[list[object]]:
    for times in 1, 4:
        path = write_survey(folder / "a.las", times * count, 0.4)
        yield [
            times * count,
            int(subprocess.check_output([sys.executable, "-c", PEAK, path])) >> 10,
        ]


def rasters(folder: Path) -> Iterator[list[object]]:
    source = write_geotiff(folder / "land.tif", heights("mackay.tif", SIZE).astype(np.int16))
    paths = {name: folder / f"land.{suffix}" for name, (suffix, _, _) in FORMATS.items()}
    for name, (_, driver, options) in FORMATS.items():
        rasterio.shutil.copy(source, paths[name], driver, **options)
    paths["ESRI text, gzipped"] = packed = folder / "packed.asc.gz"
    packed.write_bytes(gzip.compress(paths["ESRI text"].read_bytes(), 1))
    for name, path in paths.items():
        for_gdal = f"/vsigzip/{path}" if path is packed else path
        theirs = cpu_time(lambda path=for_gdal: read_with_rasterio(path))
        ours = cpu_time(lambda path=path: load(path))
        yield [name, theirs, ours, ours / theirs]


if __name__ == "__main__":
    count = int(sys.argv[1] if sys.argv[1:] else 8) * 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        header = [f"{count:,} points", "laspy (CPU s)", "QuadTerra (CPU s)", "Ratio", "Target"]
        table(header, lidar(Path(scratch), count))
        if sys.platform == "linux":
            table(["Points", "Peak memory (MB)"], memory(Path(scratch), count))
        table(
            [f"{SIZE}²", "rasterio (CPU s)", "QuadTerra (CPU s)", "Ratio"], rasters(Path(scratch))
        )
