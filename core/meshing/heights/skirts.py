"""Skirts: upright strips under a tile's sides that hide the gaps to tiles of other levels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..mesh import Mesh
from .borders import EAST, NORTH, SOUTH, WEST
from .patch import GridMesh

MAX_LEAN = 0.5
"""How far a skirt may reach out for each metre down, so that it stays under steep ground."""
SIDES = {SOUTH: (0, -1), NORTH: (0, 1), WEST: (-1, 0), EAST: (1, 0)}
"""The way to the neighbour across each side. Opposite sides differ in their lowest bit."""


class Rim(NamedTuple):
    """Where a mesh meets one side of its tile."""

    edges: np.ndarray
    """(k, 2) vertices"""
    ends: np.ndarray
    """(k, 2, 3): their positions."""
    up: np.ndarray
    """(k, 2, 3): the way up at each."""
    step: float = 0.0
    """Of the lattice on which the positions lie, if they do."""


def snapped(positions: np.ndarray, step: float) -> np.ndarray:
    """To the nearest multiples of a power of two. 0 leaves them as they are."""
    return np.rint(positions / step) * step + 0 if step else positions


def rim_edges(grid: GridMesh, size: int, east: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The edges on the sides of tiles of `size` cells: their triangles, (k, 2) vertices and sides.

    Each is directed as in its triangle. The column `east` counts as a side too.
    """
    on_column = (grid.columns % size == 0) | (grid.columns == east)
    marks = (grid.rows % size == 0) + np.uint8(2) * on_column
    corners = marks.take(grid.triangles)
    triangle, corner = np.nonzero(corners & np.roll(corners, -1, axis=1))
    edges = grid.triangles[triangle[:, None], (corner[:, None] + (0, 1)) % 3]
    (x0, x1), (y0, y1) = grid.columns.take(edges.T), grid.rows.take(edges.T)
    eastwards, northwards = (y0 == y1) & (y0 % size == 0), (x0 == x1) & on_column.take(edges[:, 0])
    sides = np.where(eastwards, np.where(x1 > x0, SOUTH, NORTH), np.where(y1 > y0, EAST, WEST))
    on_side = eastwards | northwards
    return triangle[on_side], edges[on_side], sides[on_side]


def profile(places: np.ndarray, z: np.ndarray) -> np.ndarray:
    """(2, n) place along a side and height, in order, from the (k, 2) ends of its edges.

    A NaN height stands in each gap that a hole leaves.
    """
    order = np.argsort(places, axis=1) + 2 * np.arange(len(places), dtype=np.intp)[:, None]
    starts, ends = order[np.argsort(places.take(order[:, 0]))].T
    points = np.full((2, len(places), 3), np.nan, np.float64)
    for row, values in zip(points, (places, z), strict=True):
        row[:, 0], row[:, 1] = values.take(starts), values.take(ends)
    points[0, :, 2] = points[0, :, 1] + 0.5
    kept = np.ones((len(places), 3), bool)
    kept[:-1, 1:] = (points[0, :-1, 1] < points[0, 1:, 0])[:, None]
    return points[:, kept]


def overhangs(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """The most by which each of two profiles rises above the other."""
    if not (one.size and other.size):
        return 0.0, 0.0
    # Beside the vertices, because profiles that only touch in a point leave no gap.
    places = np.add.outer(np.append(one[0], other[0]), (-1e-4, 1e-4)).ravel()
    above = np.subtract(*(np.interp(places, at, z, np.nan, np.nan) for at, z in (one, other)))
    return float(np.fmax.reduce(above, initial=0)), -float(np.fmin.reduce(above, initial=0))


def hems(
    sides: Sequence[Rim], depths: Sequence[float], leans: Sequence[float] = ()
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each side with a skirt: its (k, 2) edges, and their (k, 2, 3) ends once lowered."""
    lowered = []
    for side, depth in enumerate(depths):
        edges, ends, up, step = sides[side]
        if depth and len(edges):
            if leans:
                out = np.cross(ends[:, 1:] - ends[:, :1], up)
                length = np.linalg.norm(out, axis=2, keepdims=True)
                ends = ends + np.float32(leans[side]) * out / (length + (length == 0))
            lowered.append((edges, snapped(ends - np.float32(depth) * up, step)))
    return lowered


def with_skirts(mesh: Mesh, lowered: list[tuple[np.ndarray, np.ndarray]]) -> Mesh:
    """Hang skirts that face outwards. Their new vertices copy all but the position from above."""
    if not lowered:
        return mesh
    copied, positions, triangles = [], [mesh.positions], [mesh.triangles]
    for edges, ends in lowered:
        vertices, first, below = np.unique(edges, return_index=True, return_inverse=True)
        below = below.reshape(-1, 2).astype(np.int32) + np.int32(sum(map(len, positions)))
        triangles.append(np.hstack([edges, below])[:, [0, 2, 3, 0, 3, 1]].reshape(-1, 3))
        positions.append(ends.reshape(-1, 3)[first])
        copied.append(vertices)
    above = np.concatenate(copied)
    return replace(
        mesh,
        positions=np.concatenate(positions),
        triangles=np.concatenate(triangles),
        skirt_count=sum(map(len, triangles[1:])),
        **{
            name: np.concatenate([values, values[above]])
            for name in ("normals", "vertex_materials", "uvs", "tangents")
            if (values := getattr(mesh, name)) is not None
        },
    )
