"""A tile's water as a pure function of arrays: a light sheet, and an image of its depth.

The sheet runs on under the banks, where its image is clear. So the shore is where the ground
rises through it, and a coarse tile that dips too low shows no water that is not there.
"""

import math
from typing import NamedTuple

import numpy as np

from ...meshing.heights.normals import unit
from ...meshing.heights.sheets import flat_squares, triangulated
from ...meshing.mesh import NO_MESH, Mesh
from ...meshing.parts import WATER
from ...terrain.storage.resampling import interpolated
from ...tree import Rect
from ..content import Part
from ..globe import Globe
from ..runner import Batch
from .shading import texture_of

SHADES = 48
"""Of depth. Few, so that the image packs well."""
SHORE_ALPHA, DEEP_ALPHA = 0.12, 0.98
SHALLOW_TINT = 0.16, 0.32, 0.18
"""What the shallowest water adds to the colour of the deep."""


class WaterFrame(NamedTuple):
    cell_size: tuple[float, float]
    cells: Rect
    globe: Globe | None
    has_images: bool


class WaterSamples(NamedTuple):
    """Arrays are [row, column], with row 0 to the south."""

    surface: np.ndarray
    """float32 metres, also under dry ground. NaN where a sheet would show that must not."""
    shades: np.ndarray
    """uint8: 0 where it is clear, and from 1 at the shore to `SHADES` in the deep."""
    owner: np.ndarray
    looks: np.ndarray
    """(owners, 4): sRGB and opacity."""
    needed: np.ndarray
    """For each cell, whether it has water."""
    columns: np.ndarray
    """int64, in cells of level 0."""
    rows: np.ndarray
    crossings: np.ndarray
    """(n, 3): column, row and height at level 0, where a river crosses the tile's border."""
    slack: float
    """The metres by which the sheet of a coarse tile may miss the surface."""

    def bent(self, frame: WaterFrame) -> np.ndarray:
        """The surface with the Earth's curve, as the ground is meshed."""
        (dx, dy), globe = frame.cell_size, frame.globe
        return self.surface + (globe.drop(self.columns * dx, self.rows * dy) if globe else 0)

    def indices(self, places: np.ndarray) -> list[np.ndarray]:
        return _among(places, self.columns, self.rows)


def water_tiles(frame: WaterFrame, *tiles: WaterSamples | None) -> Batch:
    """Its index has a row for each tile: the count of triangles, and the box's two corners."""
    parts = [_part(frame, samples) if samples else Part(WATER, NO_MESH) for samples in tiles]
    index = np.zeros((len(parts), 7))
    for row, part in zip(index, parts, strict=True):
        if len(points := part.mesh.positions):
            row[:] = len(part.mesh.triangles), *points.min(axis=0), *points.max(axis=0)
    return Batch(index, tuple(parts))


def shades_of(depth: np.ndarray) -> np.ndarray:
    """From depths as shares of the clarity."""
    return (1.5 - (SHADES - 1) * np.expm1(-3 * depth.clip(0))).astype(np.uint8)


def _part(frame: WaterFrame, samples: WaterSamples) -> Part:
    surface, columns, rows = samples.surface, samples.columns, samples.rows
    cell, globe = np.array(frame.cell_size), frame.globe
    tolerance = max(_tolerance(cell.max()), samples.slack)
    squares = flat_squares(samples.bent(frame), samples.needed, columns, rows, tolerance)
    extra = crossed = samples.crossings[:, :2].astype(np.int64)
    if globe:
        xs, ys = _knots(frame, columns, rows)
        extra = np.concatenate([extra, _on_border(xs, ys, columns, rows)])
    places, triangles = triangulated(squares, extra)

    x, y = samples.indices(places)
    z = interpolated(np.nan_to_num(surface).astype(np.float64), x, y)
    _, ours, theirs = np.intersect1d(places @ [1, 1j], crossed @ [1, 1j], return_indices=True)
    z[ours] = samples.crossings[theirs, 2]
    # Normals point up also on a river's gentle slope, so that neighbours share them.
    positions, up = np.c_[places * cell, z], np.tile([0.0, 0.0, 1.0], (len(z), 1))
    if globe:
        positions, up = _on_globe(frame, globe, _knots(frame, columns, rows), places, z)

    images, uvs = {}, None
    if frame.has_images:
        x0, y0, x1, y1 = int(x.min()), int(y.min()), math.ceil(x.max()) + 1, math.ceil(y.max()) + 1
        pixels = colors_by_shade(samples.looks)[
            samples.owner[y0:y1, x0:x1], samples.shades[y0:y1, x0:x1]
        ]
        images["color"] = texture_of(
            pixels if (pixels != pixels[0, 0]).any() else pixels[:1, :1], "png"
        )
        uvs = np.c_[(x - x0 + 0.5) / (x1 - x0), (y1 - y - 0.5) / (y1 - y0)].astype(np.float32)
    mesh = Mesh(positions.astype(np.float32), triangles, 0.0, up.astype(np.float32), uvs=uvs)
    return Part(WATER, mesh, images)


def _among(places: np.ndarray, *lines: np.ndarray) -> list[np.ndarray]:
    """The fractional indices of places (..., 2) among some columns and rows."""
    return [
        np.interp(places[..., n], at, np.arange(len(at), dtype=np.float64))
        for n, at in enumerate(lines)
    ]


def _tolerance(cell: float) -> float:
    return max(cell / 200, 0.01)


def colors_by_shade(looks: np.ndarray) -> np.ndarray:
    """uint8 RGBA by owner and shade."""
    deep = (np.arange(-1, SHADES, dtype=np.float64).clip(0) / (SHADES - 1))[:, None]
    colors = looks[:, None, :3] + (1 - deep**2) * SHALLOW_TINT
    alphas = looks[:, None, 3:] * (SHORE_ALPHA + (DEEP_ALPHA - SHORE_ALPHA) * deep)
    alphas[:, 0] = 0
    return (np.dstack([colors, alphas]).clip(0, 1) * 255).round().astype(np.uint8)


def _knots(frame: WaterFrame, columns: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """The columns and rows, around a tile, between which the globe's water is straight.

    They are the same at every level, so that tiles of any two meet.
    """
    assert frame.globe
    cell = max(frame.cell_size)
    chord = math.sqrt(4 * frame.globe.least_radius * _tolerance(cell))
    step = 1 << max(int(chord / cell), 1).bit_length() - 1
    knots = []
    for n, at in enumerate((columns, rows)):
        whole = np.arange(at[0] // step, -(-at[-1] // step) + 1, dtype=np.int64) * step
        knots.append(np.unique(whole.clip(frame.cells[n], frame.cells[n + 2])))
    return knots


def _on_border(xs: np.ndarray, ys: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    lines = np.meshgrid(xs, rows[[0, -1]]), np.meshgrid(columns[[0, -1]], ys)
    return np.concatenate([np.dstack(line).reshape(-1, 2) for line in lines])


def _on_globe(
    frame: WaterFrame, globe: Globe, knots: list[np.ndarray], places: np.ndarray, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and the way up, each (n, 3)."""
    xs, ys = (at * side for at, side in zip(knots, frame.cell_size, strict=True))
    x, y = _among(places, *knots)
    drop, level = globe.drop(xs, ys), np.zeros(len(z))
    positions, up = np.zeros((2, 3, len(z)))
    for column, across in (x // 1, 1 - x % 1), (np.ceil(x), x % 1):
        for row, along in (y // 1, 1 - y % 1), (np.ceil(y), y % 1):
            at = row.astype(np.int64), column.astype(np.int64)
            knot, _, _, upright = globe.place(xs, ys, at, drop[at] + z, (level, level))
            positions += knot * across * along
            up += upright * across * along
    return positions.T, unit(up).T
