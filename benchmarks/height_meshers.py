"""Triangles, true error and wall time of QuadTerra's height meshers and of their peers.

Every mesh is measured at every sample. meshoptimizer and Blender's Decimate modifier cannot be
given a vertical error, so they are given the compact mesh's number of triangles, and the full
grid to start from. `--quick` leaves out those two and the large rasters.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
import pydelatin
import pymartini
from measuring import DATA, best_time, heights, table
from quadterra import core
from quadterra.core.meshing.heights.deviation import triangle_errors

PLOT = Path(__file__).resolve().parents[1] / "docs" / "images" / "triangles-error.png"
SMALL, LARGE = 1025, 4097


class Ground(NamedTuple):
    name: str
    read: Callable[[int], np.ndarray]
    cell_size: float
    fine: float
    coarse: float


class Result(NamedTuple):
    triangles: int
    error: float
    seconds: float


def game_terrain(size: int) -> np.ndarray:
    codes = np.fromfile(DATA / "heightmaps" / "Heights.raw", "<u2").reshape(1024, 1024)
    return np.pad(codes * np.float32(2000 / 65535), (0, size - 1024), mode="reflect")


def london(size: int) -> np.ndarray:
    """The image is normalised; its Terrarium twin says over how many metres."""
    with warnings.catch_warnings(action="ignore"):
        facts = core.load(
            DATA / "heightmaps" / "london_terrarium.png", encoding="terrarium"
        ).facts()
        return heights("london_16bit.png", size) * np.float32((facts["max"] - facts["min"]) / 65535)


GROUNDS = [
    Ground("Mountains", lambda size: heights("mackay.tif", size), 30, 3, 20),
    Ground("Hills", lambda size: heights("N00E010.hgt", size), 90, 5, 25),
    Ground("London", london, 3, 0.25, 2),
    Ground("Game", game_terrain, 10, 1, 10),
]


def measured(
    samples: np.ndarray, points: np.ndarray, triangles: np.ndarray, seconds: float
) -> Result:
    """`points` are (n, 3): column, row of `samples` and metres. Either winding will do."""
    x, y, z = points.T
    on_grid = not (points[:, :2] % 1).any()
    error = 0.0
    for batch in np.array_split(triangles, len(triangles) // 500_000 + 1):
        corners = batch.T
        (ux, vx), (uy, vy) = (v[corners[1:]] - v[corners[0]] for v in (x, y))
        corners = np.where(ux * vy > uy * vx, corners, corners[::-1])
        judge = triangle_errors if on_grid else plain_errors
        error = max(error, float(judge(samples, x[corners], y[corners], z[corners]).max()))
    return Result(len(triangles), error, seconds)


def plain_errors(samples: np.ndarray, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The errors of the samples under (3, m) corners, found by trying each triangle's whole box.

    It is slow, takes corners that lie between samples, and shares nothing with the meshers.
    """
    x, y, z = (np.asarray(v, np.float64) for v in (x, y, z))
    west, south = (np.ceil(v.min(axis=0)).clip(0).astype(int) for v in (x, y))
    width, height = (
        (np.floor(v.max(axis=0)).clip(0, len(samples) - 1).astype(int) + 1 - low).clip(0)
        for v, low in ((x, west), (y, south))
    )
    counts = width * height
    owner = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(np.arange(len(owner)) - (counts.cumsum() - counts)[owner], width[owner])
    row, column = row + south[owner], column + west[owner]
    dx, dy = x[:, owner] - column, y[:, owner] - row
    shares = dx[[1, 2, 0]] * dy[[2, 0, 1]] - dy[[1, 2, 0]] * dx[[2, 0, 1]]
    inside = (shares >= 0).all(axis=0) & shares.any(axis=0)
    shares = shares[:, inside]
    surface = (shares * z[:, owner[inside]]).sum(axis=0) / shares.sum(axis=0)
    return abs(surface - samples[row[inside], column[inside]])


def repeats(samples: np.ndarray) -> int:
    return 3 if len(samples) == SMALL else 1


def quadterra(samples: np.ndarray, error: float, quality: str) -> Result:
    seconds, mesh = best_time(lambda: core.mesh_heights(samples, error, quality), repeats(samples))
    result = measured(samples[::-1], mesh.positions, mesh.triangles, seconds)
    if len(samples) == SMALL and quality == "compact":
        plain = plain_errors(samples[::-1], *mesh.positions[mesh.triangles].T).max()
        assert abs(plain - result.error) < 1e-5 * error, "the two rasterisers disagree"
    return result


def delatin(samples: np.ndarray, error: float) -> Result:
    def mesh() -> tuple[np.ndarray, np.ndarray]:
        tin = pydelatin.Delatin(samples, max_error=error)
        return tin.vertices, tin.triangles

    seconds, (points, triangles) = best_time(mesh, repeats(samples))
    return measured(samples[::-1], points, triangles, seconds)


def martini(samples: np.ndarray, error: float, grid: pymartini.Martini) -> Result:
    seconds, (places, triangles) = best_time(
        lambda: grid.create_tile(samples).get_mesh(error), repeats(samples)
    )
    x, y = places.reshape(-1, 2).T
    points = np.column_stack([x, y, samples[y, x]])
    return measured(samples, points, triangles.reshape(-1, 3), seconds)


def full_grid(samples: np.ndarray, cell_size: float) -> tuple[np.ndarray, np.ndarray]:
    size = len(samples)
    y, x = np.mgrid[:size, :size] * cell_size
    south_west = np.arange(size * size).reshape(size, size)[:-1, :-1].reshape(-1, 1)
    triangles = south_west + np.array([0, 1, size + 1, 0, size + 1, size])
    return np.dstack([x, y, samples]).reshape(-1, 3).astype(np.float32), triangles.reshape(-1, 3)


def meshopt(samples: np.ndarray, cell_size: float, count: int) -> Result:
    import meshoptimizer

    points, triangles = full_grid(samples, cell_size)
    indices = triangles.astype(np.uint32).ravel()
    kept = np.empty_like(indices)
    seconds, length = best_time(
        lambda: meshoptimizer.simplify(
            kept, indices, points, target_index_count=3 * count, target_error=1.0
        ),
        1,
    )
    return measured(
        samples, points / (cell_size, cell_size, 1), kept[:length].reshape(-1, 3), seconds
    )


def decimate(samples: np.ndarray, cell_size: float, count: int) -> Result:
    import bpy

    points, triangles = full_grid(samples, cell_size)
    bpy.ops.wm.read_factory_settings(use_empty=True)
    mesh = bpy.data.meshes.new("Grid")
    mesh.from_pydata(points, [], triangles)
    grid = bpy.data.objects.new("Grid", mesh)
    bpy.context.collection.objects.link(grid)
    bpy.context.view_layer.update()
    grid.modifiers.new("Decimate", "DECIMATE").ratio = count / len(triangles)
    start = time.perf_counter()
    mesh = grid.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    seconds = time.perf_counter() - start
    points = np.empty((len(mesh.vertices), 3), np.float32)
    triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
    mesh.vertices.foreach_get("co", points.ravel())
    mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
    return measured(samples, points / (cell_size, cell_size, 1), triangles, seconds)


def finest_tiles(samples: np.ndarray, error: float) -> int:
    tiles = core.build(core.from_heights(samples), max_error=error, textures=False)
    return sum(len(tiles.mesh(tile).surface) for tile in tiles.leaves())


def compare(
    ground: Ground, error: float, grid: pymartini.Martini, results: dict[str, Result], slow: bool
) -> Iterator[tuple]:
    """Rows for one case, which are also left in `results`."""
    samples = ground.read(grid.grid_size)
    meshers = {
        "QuadTerra compact": lambda: quadterra(samples, error, "compact"),
        "QuadTerra draft": lambda: quadterra(samples, error, "draft"),
        "pydelatin": lambda: delatin(samples, error),
        "pymartini": lambda: martini(samples, error, grid),
    }
    if slow:
        given = samples, ground.cell_size
        meshers["meshoptimizer"] = lambda: meshopt(*given, results["QuadTerra compact"].triangles)
        if error == ground.coarse:
            meshers["Decimate"] = lambda: decimate(*given, results["QuadTerra compact"].triangles)
    for name, mesher in meshers.items():
        results[name] = mesher()
        yield ground.name, f"{len(samples)}²", f"{error:g}", name, *results[name]


def targets(cases: dict[tuple[int, int, float], dict[str, Result]]) -> Iterator[tuple]:
    def judged(value: float, limit: float) -> str:
        return f"{value:.2f} ({'≤' if value <= limit else 'MISSES'} {limit:g})"

    shares = []
    for (number, size, error), results in cases.items():
        compact, draft, theirs, right_angled = list(results.values())[:4]
        shares.append(compact.triangles / theirs.triangles)
        ground = GROUNDS[number]
        tiled = finest_tiles(ground.read(size), error) if size == SMALL else 0
        yield (
            f"{ground.name}, {size}², {error:g} m",
            judged(max(compact.error, draft.error) / error, 1),
            judged(shares[-1], 1),
            judged(tiled / theirs.triangles, 0.85) if tiled else "",
            judged(compact.seconds / theirs.seconds, 1.5 if size == SMALL else 1),
            judged(draft.seconds / right_angled.seconds, 1 if size == SMALL else 0.5),
        )
    yield "Geometric mean", "", judged(geometric_mean(shares), 0.75), "", "", ""


def plot(cases: dict[tuple[int, int, float], dict[str, Result]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    for number, (ground, axes) in enumerate(zip(GROUNDS, figure.subplots(2, 2).flat, strict=True)):
        runs = [results for key, results in cases.items() if key[:2] == (number, SMALL)]
        for name, marker in zip(runs[-1], "os^vDX", strict=True):
            found = [results[name] for results in runs if name in results]
            axes.loglog(
                [r.error for r in found], [r.triangles for r in found], marker=marker, label=name
            )
        axes.set(title=f"{ground.name}, {SMALL}²", xlabel="True error (m)", ylabel="Triangles")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.grid(which="both", alpha=0.25)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    figure.savefig(PLOT, dpi=90)


def main() -> None:
    quick = "--quick" in sys.argv
    wanted = [(n, SMALL, error) for n, g in enumerate(GROUNDS) for error in (g.fine, g.coarse)]
    if not quick:
        wanted += [(0, LARGE, GROUNDS[0].coarse), (2, LARGE, GROUNDS[2].coarse)]
        wanted += [(3, LARGE, GROUNDS[3].fine)]
    cases: dict[tuple[int, int, float], dict[str, Result]] = {key: {} for key in wanted}
    grids = {size: pymartini.Martini(size) for size in {size for _, size, _ in wanted}}
    table(
        ["Terrain", "Samples", "Asked (m)", "Mesher", "Triangles", "True error (m)", "Time (s)"],
        (
            row
            for (n, size, error), results in cases.items()
            for row in compare(GROUNDS[n], error, grids[size], results, size == SMALL and not quick)
        ),
    )
    header = ["Case", "True error / asked", "Compact triangles / pydelatin's"]
    header += ["Finest tiles / pydelatin's", "Compact time / pydelatin's"]
    table([*header, "Draft time / pymartini's"], targets(cases))
    if not quick:
        plot(cases)


if __name__ == "__main__":
    main()
