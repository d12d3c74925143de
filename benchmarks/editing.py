"""Brush dabs, large fills, and what a horizon adds to a build."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np
from measuring import best_time, heights, table
from quadterra import core
from quadterra.core import Circle, edits

BRUSHES = {
    "raise": lambda terrain, shape: edits.raise_ground(terrain, shape, 1, falloff=32),
    "smooth": lambda terrain, shape: edits.smooth(terrain, shape, falloff=32),
    "paint": lambda terrain, shape: edits.paint_material(terrain, shape, 1, falloff=8),
}


def peak_megabytes(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def dabs() -> Iterator[list[object]]:
    for size in 1025, 4097, 8193:
        terrain = core.from_heights(heights("denali.tif", size))
        for place, centre in ("inside a region", 750), ("where four regions meet", 512):
            row: list[object] = [f"{size}²", place]
            for brush in BRUSHES.values():
                times = []
                for step in range(-10, 11):
                    start = time.perf_counter()
                    brush(terrain, Circle(centre + step, centre - step, 32))
                    times.append(time.perf_counter() - start)
                row.append(1000 * median(times))
            yield [*row, "under 8"]


def fills() -> Iterator[list[object]]:
    circle = Circle(32768, 32768, 16000)
    turns = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    outline = 32768 + 16000 * np.column_stack([np.cos(turns), np.sin(turns)])
    points = np.random.default_rng(0).integers(0, 65536, (2, 100_000))
    for name, shape in {
        "circle of radius 16,000": circle,
        "polygon of 1,000 corners, as large": core.Polygon(outline),
        "path along that polygon, radius 20": core.Path(outline, 20),
        "100,000 scattered points": core.Points(*points),
    }.items():

        def fill(shape: core.tree.Shape = shape) -> None:
            core.QuadTree(level=16).fill(shape, 7)

        target = "under 1 s and 200 MB" if shape is circle else ""
        yield [f"tree of 65,536²: {name}", best_time(fill)[0], peak_megabytes(fill), target]

    def add() -> None:
        edits.add_ground(core.HeightTerrain(), circle, 5)

    yield ["height terrain: the same circle", best_time(add)[0], peak_megabytes(add), ""]


def horizons(quality: str) -> Iterator[list[object]]:
    site = heights("palouse_hires.tif", 2049)

    def build(has_horizon: bool) -> core.TileSet:
        terrain = core.from_heights(site)
        if has_horizon:
            core.extend_horizon(terrain, horizon=64_000)
        return core.build(terrain, quality=quality, workers=1)

    costs = []
    for has_horizon in False, True:
        seconds, tiles = best_time(lambda has_horizon=has_horizon: build(has_horizon), 1)
        memory = peak_megabytes(lambda has_horizon=has_horizon: build(has_horizon))
        costs.append([seconds, memory, sum(tile.triangle_count for tile in tiles), len(tiles)])
    names = "seconds", "peak MB", "triangles", "tiles"
    for name, alone, wide in zip(names, *costs, strict=True):
        yield [quality, name, alone, wide, wide / alone, "" if name == "tiles" else "at most 3"]


if __name__ == "__main__":
    table(["Map", "Dab of radius 32", *(f"{name}, ms" for name in BRUSHES), "Target"], dabs())
    table(["Fill", "Seconds", "Peak MB", "Target"], fills())
    header = ["Quality", "2 km site at 1 m", "Alone", "With a 64 km horizon", "Ratio", "Target"]
    table(header, (row for quality in ("compact", "draft") for row in horizons(quality)))
