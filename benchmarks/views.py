"""Triangles drawn per view, and those of coarse tiles, against pydelatin at the same true error.

A view is of 1025² samples without textures, at 2 pixels of error on a screen 1080 high with 60°.
Nothing is culled and skirts count. The eye is over the middle and over another spot, from half the
height at which the finest error shows as 2 pixels to 32 times it. pydelatin meshes each square of
256 cells at the largest error that shows as 2 pixels from there, and never finer than the finest
tiles. `--plot` draws the manual's picture.

Targets: at most 1.25 per view (geometric mean), at most 1 for each terrain's coarse tiles, and
at least 1,500 triangles a tile. The buildings and trees are made up, on real ground.
"""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from measuring import heights, table
from pydelatin import Delatin
from quadterra import core
from quadterra.core.meshing.heights.deviation import triangle_errors
from quadterra.core.tiles.choosing import switch_distance

PLOT = Path(__file__).resolve().parents[1] / "docs" / "images" / "triangles-per-view.png"
SIZE, SQUARE, PIXELS = 1025, 256, 2
ALTITUDES = [0.5, 1, 2, 4, 8, 16, 32]
SPOTS = [(512, 512), (330, 610)]


def generated(preset: str) -> np.ndarray:
    terrain = core.generate(size=SIZE, cell_size=4, preset=preset)
    return terrain.window(terrain.bounds)


def town() -> np.ndarray:
    """A surface model at 1 m: real ground under made-up houses, towers and trees."""
    ground, rng = heights("palouse_hires.tif", SIZE) / 2, np.random.default_rng(0)
    top, (y, x) = ground.copy(), np.mgrid[-20:21, -20:21]
    for row, column in product(range(25, SIZE - 25, 36), repeat=2):
        turn, half = 0.5 * (row // 300 + column // 300), rng.uniform(6, 14, 2)
        u, v = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
        roof = ground[row, column] + rng.lognormal(2.3, 0.5) - abs(u) * rng.choice([0, 0.4])
        lot = top[row - 20 : row + 21, column - 20 : column + 21]
        np.maximum(lot, roof, out=lot, where=(abs(u) < half[0]) & (abs(v) < half[1]))
    for row, column in rng.integers(20, SIZE - 21, (2500, 2)):
        crown = 1 - (x * x + y * y) / rng.uniform(2, 6) ** 2
        leaves = rng.uniform(6, 18) * np.sqrt(abs(crown)) + rng.normal(0, 0.7, x.shape)
        lot = top[row - 20 : row + 21, column - 20 : column + 21]
        np.maximum(lot, ground[row, column] + leaves, out=lot, where=crown > 0)
    return top


GROUNDS: dict[str, tuple[Callable[[], np.ndarray], float]] = {
    "Mountains": (lambda: heights("mackay.tif", SIZE), 30),
    "Hills": (lambda: heights("N00E010.hgt", SIZE), 90),
    "Farmland": (lambda: heights("palouse_hires.tif", SIZE), 2),
    "Generated island": (lambda: generated("island"), 4),
    "Generated mountains": (lambda: generated("mountains"), 4),
    "Buildings and trees": (town, 1),
}


def delatin_triangles(samples: np.ndarray, error: float) -> int:
    return len(Delatin(np.ascontiguousarray(samples), max_error=error).triangles)


def per_view(tiles: core.TileSet, z: np.ndarray, cell: float) -> np.ndarray:
    """(altitudes, spots, 2): our triangles and pydelatin's. Row 0 of `z` is south."""

    def square(x: int, y: int) -> np.ndarray:
        return z[y : y + SQUARE + 1, x : x + SQUARE + 1]

    @cache
    def count(x: int, y: int, error: float) -> int:
        return delatin_triangles(square(x, y), error)

    def baseline(eye: np.ndarray) -> Iterator[int]:
        for x, y in product(range(0, SIZE - 1, SQUARE), repeat=2):
            low = x * cell, y * cell, square(x, y).min()
            high = (x + SQUARE) * cell, (y + SQUARE) * cell, square(x, y).max()
            error = np.linalg.norm(eye - eye.clip(low, high)) / switch_distance(1, PIXELS)
            yield count(x, y, max(float(error), tiles.max_error))

    chooser, counts = core.Chooser(tiles), []
    for altitude, (x, y) in product(ALTITUDES, SPOTS):
        above = altitude * switch_distance(tiles.max_error, PIXELS)
        eye = np.array([x * cell, y * cell, z[y, x] + above])
        drawn = sum(tile.triangle_count for tile in chooser.choose(eye, PIXELS))
        counts.append((drawn, sum(baseline(eye))))
    return np.reshape(counts, (len(ALTITUDES), len(SPOTS), 2))


def coarse_tiles(tiles: core.TileSet, z: np.ndarray, cell: float) -> tuple[float, float]:
    """Their triangles over pydelatin's at each one's true error; the most they overstate it."""
    ours, theirs, overstated = 0, 0, 1.0
    for tile in (tile for tile in tiles if tile.children):
        mesh = tiles.mesh(tile)
        x, y, top = mesh.positions[mesh.surface].T
        error = float(triangle_errors(z, (x / cell).round(), (y / cell).round(), top).max())
        west, south, east, north = (round(side / cell) for side in tiles.square(tile.key))
        ours += tile.triangle_count
        theirs += delatin_triangles(z[south : north + 1, west : east + 1], error)
        overstated = max(overstated, tile.error / error)
    return ours / theirs, overstated


def plot(views: dict[str, np.ndarray]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 5.6), layout="constrained")
    for axes, (name, counts) in zip(figure.subplots(2, 3).flat, views.items(), strict=False):
        for line, label in zip(counts.mean(axis=1).T, ("QuadTerra", "pydelatin"), strict=True):
            axes.loglog(ALTITUDES, line, "o-", label=label)
        axes.set_xticks(ALTITUDES, map(str, ALTITUDES))
        axes.set_title(name)
    figure.axes[0].legend()
    figure.supxlabel("Height of the eye, in heights at which the finest error shows as 2 pixels")
    figure.supylabel("Triangles drawn")
    figure.savefig(PLOT, dpi=90)


def main() -> None:
    views = {}

    def rows() -> Iterator[tuple]:
        for name, (read, cell) in GROUNDS.items():
            z = read()
            tiles = core.build(core.from_heights(z[::-1], cell), textures=False)
            views[name] = per_view(tiles, z, cell)
            ratio = geometric_mean((views[name][..., 0] / views[name][..., 1]).ravel())
            mean = sum(tile.triangle_count for tile in tiles) // len(tiles)
            facts = tiles.max_error, round(tiles.span[0] / cell), mean, tiles.root.triangle_count
            yield name, *facts, *coarse_tiles(tiles, z, cell), ratio

    header = ["1025²", "Finest error, m", "Tile size", "Triangles a tile (≥ 1,500)", "Root"]
    header += ["Coarse tiles / pydelatin (≤ 1)", "Stated / true error", "Per view / pydelatin"]
    table(header, rows())
    counts = np.concatenate(list(views.values())).reshape(-1, 2)
    mean = geometric_mean(counts[:, 0] / counts[:, 1])
    print(f"Per view, geometric mean: {mean:.2f} (target: at most 1.25; long-term 0.8)")
    if "--plot" in sys.argv:
        plot(views)


if __name__ == "__main__":
    main()
