"""What the benchmarks share: real terrain, a stopwatch and a table."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import rasterio

T = TypeVar("T")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def heights(name: str, size: int) -> np.ndarray:
    """(size, size) float32: a real raster's first band, cropped or mirrored. Voids are levelled."""
    with rasterio.open(DATA / "heightmaps" / name) as file:
        band = file.read(1, masked=True).astype(np.float32)[:size, :size]
    padding = [(0, size - length) for length in band.shape]
    return np.pad(band.filled(band.mean()), padding, mode="reflect")


def write_geotiff(path: Path, samples: np.ndarray, cell_size: float = 30) -> Path:
    """A tiled, uncompressed GeoTIFF in UTM zone 32."""
    rows, columns = samples.shape
    transform = rasterio.Affine(cell_size, 0, 400_000, 0, -cell_size, 5_000_000)
    profile = {"crs": "EPSG:32632", "transform": transform, "dtype": samples.dtype, "tiled": True}
    with rasterio.open(path, "w", "GTiff", columns, rows, 1, **profile) as file:
        file.write(samples, 1)
    return path


def best_time(function: Callable[[], T], repeats: int = 3) -> tuple[float, T]:
    """The least wall time of some calls, in seconds, and the last result."""
    times = []
    while True:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
        if len(times) >= repeats:
            return min(times), result


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(_cell, row)) + " |", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)
