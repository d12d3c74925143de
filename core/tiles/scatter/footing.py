"""Finding the point of a mesh under each of many places."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...tree.scanlines import expand
from ..content import Meshed

_MAX_COLUMNS = 30_000
"""Of the grid, whose columns and rows are int16."""


class Footing(NamedTuple):
    """The triangles of some tiles, of which those that face up can be stood on."""

    flat: np.ndarray
    """(2, n) int32: the column and row of each vertex, also where the mesh is bent."""
    positions: np.ndarray
    """(3, n)"""
    triangles: np.ndarray
    """(3, m)"""

    @classmethod
    def of(cls, tiles: Sequence[Meshed], cell_size: tuple[float, float]) -> "Footing":
        meshes = [tile.mesh for tile in tiles]
        positions = np.concatenate([mesh.positions for mesh in meshes]).T
        if places := [tile.places for tile in tiles if tile.places is not None]:
            flat = np.concatenate(places, axis=1)
        else:
            flat = (positions[:2] / np.array(cell_size)[:, None]).round().astype(np.int32)
        triangles = np.empty((3, sum(len(mesh.surface) for mesh in meshes)), np.intp)
        face = vertex = 0
        for mesh in meshes:
            np.add(mesh.surface.T, vertex, out=triangles[:, face : face + len(mesh.surface)])
            face, vertex = face + len(mesh.surface), vertex + len(mesh.positions)
        return cls(flat, positions, triangles)

    def under(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which of (2, n) places are on it, and (3, k) their highest points and those faces."""
        point, face = self._near(places)
        vertices = self.triangles.take(face, axis=1)
        dx, dy = (self.flat[n].take(vertices) - places[n].take(point) for n in (0, 1))
        # An edge gives its two triangles opposite numbers exactly, so no point slips through.
        a, b, c = (dx[n - 2] * dy[n - 1] - dy[n - 2] * dx[n - 1] for n in range(3))
        hit = np.flatnonzero((a >= 0) & (b >= 0) & (c >= 0) & ((area := a + b + c) > 0))
        point, vertices, area = point.take(hit), vertices.take(hit, axis=1), area.take(hit)
        first, second, third = self.corners(vertices)
        b, c = ((weight.take(hit) / area).astype(np.float32) for weight in (b, c))
        feet = first + (b * (second - first) + c * (third - first))
        best, rivals = np.full(places.shape[1], -1, np.int64), np.arange(len(point), dtype=np.int64)
        while len(rivals):
            best[owners := point.take(rivals)] = rivals
            rivals = rivals[feet[2].take(rivals) > feet[2].take(best.take(owners))]
        best = best.take(found := np.flatnonzero(best >= 0))
        return found, feet.take(best, axis=1), vertices.take(best, axis=1)

    def corners(self, vertices: np.ndarray) -> np.ndarray:
        """(3, 3, k) by corner and axis, for (3, k) vertices."""
        return np.ascontiguousarray(self.positions.T.take(vertices, axis=0).swapaxes(1, 2))

    def _near(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a place and a triangle, among which are all that meet.

        The places are sorted into a grid, of which a triangle takes a run of cells in each row.
        """
        cells = np.floor(places).astype(np.int64)
        low = cells.min(axis=1)[:, None]
        cells -= low
        width, length = (cells.max(axis=1) + 1).tolist()
        crowding = width * length / (places.shape[1] + self.triangles.shape[1])
        shift = max(round(math.log(crowding, 4)), (max(width, length) // _MAX_COLUMNS).bit_length())
        columns, rows = (width - 1 >> shift) + 1, (length - 1 >> shift) + 1
        # A first row and column of nothing make the sums below start at 0.
        cell = ((cells[1] >> shift) + 1) * (columns + 1) + (cells[0] >> shift) + 1
        starts = np.bincount(cell, minlength=(rows + 1) * (columns + 1))
        starts = np.cumsum(starts, dtype=np.int32)
        sums = np.cumsum(starts.reshape(rows + 1, -1), axis=0, dtype=np.int32).ravel()

        local = self.flat - low.astype(np.int32)
        for values, count in zip(local, (columns, rows), strict=True):
            values.clip(0, count << shift, out=values)
        west, south, east, north = _boxes(local, shift, self.triangles)
        below, above = south * (columns + 1), north * (columns + 1)
        inside = sums.take(above + east) - sums.take(above + west)
        face = np.flatnonzero(inside != sums.take(below + east) - sums.take(below + west))

        west, south, east, north = (ends.take(face) for ends in (west, south, east, north))
        run, row = expand(north - south)
        # The box of a long triangle holds far more than it does.
        long = np.flatnonzero(((north - south > 8) & (east - west > 8)).take(run))
        face, west, east, row = (
            face.take(run),
            west.take(run),
            east.take(run),
            row + south.take(run),
        )
        if len(long):
            x, y = (
                self.flat.take(self.triangles[:, face[long]], axis=1) - low[..., None]
            ) / 2**shift
            least, most = _crossing(x, y, row[long])
            west[long], east[long] = least.clip(0, columns), (most + 1).clip(0, columns)
        first, end = (starts.take((row + 1) * (columns + 1) + n) for n in (west, east))
        run, place = expand(np.maximum(end - first, 0))
        return np.argsort(cell).take(first.take(run) + place), face.take(run)


def _boxes(vertices: np.ndarray, shift: int, triangles: np.ndarray) -> list[np.ndarray]:
    """Each triangle's cells, as a `Rect`. Its four ends are one int64, and are found at once."""
    ends = np.empty((vertices.shape[1], 4), np.int16)
    for column, values in enumerate([*(vertices >> shift), *(-vertices >> shift)]):
        ends[:, column] = values
    a, b, c = ends.view(np.int64).take(triangles).view(np.int16)
    west, south, east, north = np.minimum(np.minimum(a, b, out=a), c, out=a).reshape(-1, 4).T
    return [
        west.astype(np.intp),
        south.astype(np.intp),
        -east.astype(np.intp),
        -north.astype(np.intp),
    ]


def _crossing(x: np.ndarray, y: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far west and east (3, n) triangles reach between `row` and the next."""
    run, rise = np.roll(x, 1, axis=0) - x, np.roll(y, 1, axis=0) - y
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.array([(line - y) / rise for line in (row - 0.01, row + 1.01)])
    meets = (shares.max(axis=0) >= 0) & (shares.min(axis=0) <= 1)
    ends = x + run * shares.clip(0, 1)
    west = np.where(meets, ends.min(axis=0), np.inf).min(axis=0)
    return west, np.where(meets, ends.max(axis=0), -np.inf).max(axis=0)
