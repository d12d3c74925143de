"""The draft height mesher: a restricted quadtree of right triangles under a true error bound.

`survey` finds the vertices that a patch needs, and `triangulate` joins them. Between the two,
neighbours add each other's border vertices (`borders`); the bound holds whatever is added.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .deviation import triangle_errors
from .patch import GridMesh, Patch
from .rtin import Diamonds, inherit_centres, inherit_sides, spacings

MAX_SIZE = 16384
BATCH = 1 << 15
"""About this many triangles are in hand at a time, so that they stay in the cache."""


class _Leaves(NamedTuple):
    """Unsplit triangles, as (3, m) flat indices with the right angle last."""

    corners: np.ndarray
    large: int
    """How many, at the start, are more than half a cell."""


def survey(patch: Patch, size: int) -> np.ndarray:
    """(size + 1, size + 1) bool, [row, column]: the vertices that keep a patch in tolerance.

    `size` is a power of two. The patch starts at the square's south-west corner, has at least
    2 × 2 samples, and may stop short of the square's east and north edges.
    """
    step = patch.tile_size or size
    found = _needed(Diamonds(patch, step), step)
    needed = np.pad(found, [(0, size + 1 - length) for length in found.shape])
    needed[::step, ::step] = True
    return needed


def triangulate(patch: Patch, needed: np.ndarray) -> GridMesh:
    """The smallest mesh that has the `needed` vertices: those of `survey`, and any others."""
    size, needed = len(needed) - 1, with_ancestors(needed)
    return _assemble(patch, needed, _leaves(needed, size))


def with_ancestors(needed: np.ndarray) -> np.ndarray:
    """A copy of a square of vertices, with those that they need to be joined without cracks."""
    size = len(needed) - 1
    needed = needed.copy()
    needed[::size, ::size] = True
    for h in spacings(size):
        if h > 1:
            inherit_sides(needed, h)
        inherit_centres(needed, h)
    return needed


def mesh_draft(patch: Patch) -> tuple[GridMesh, float]:
    """Mesh a patch of any shape that has no neighbours. Also returns the measured error."""
    cells = min(patch.heights.shape) - 1
    size = min(max(2, 1 << (cells - 1).bit_length()), MAX_SIZE)
    diamonds = Diamonds(patch, size)
    needed = _needed(diamonds, size)
    error = 0.0

    def measured() -> Iterator[_Leaves]:
        nonlocal error
        for leaves in _leaves(needed, size):
            error = _largest_error(diamonds, leaves.corners[:, : leaves.large], error)
            yield leaves

    mesh = _assemble(patch, needed, measured())
    return mesh, error


def _needed(diamonds: Diamonds, size: int) -> np.ndarray:
    needed = diamonds.bounds > diamonds.limit
    needed[::size, ::size] = True
    return needed


def _leaves(needed: np.ndarray, size: int) -> Iterator[_Leaves]:
    """Split triangles wherever the middle of the hypotenuse is needed, depth first in batches."""
    flat = needed.ravel()
    waiting = [(_roots(needed.shape, size), 2 * (size.bit_length() - 1))]
    large, small, count = [], [], 0
    while waiting:
        triangles, splits_left = waiting.pop()
        if triangles.shape[1] > BATCH:
            waiting += [(half, splits_left) for half in np.array_split(triangles, 2, axis=1)]
            continue
        split = flat.take((triangles[0] + triangles[1]) >> 1)
        large.append(triangles.compress(~split, axis=1))
        count += large[-1].shape[1]
        halves = _halves(*triangles.compress(split, axis=1))
        if splits_left == 1:
            small.append(halves)
            count += halves.shape[1]
        elif halves.size:
            waiting.append((halves, splits_left - 1))
        if count > BATCH or not waiting:
            yield _Leaves(np.concatenate(large + small, axis=1), sum(t.shape[1] for t in large))
            large, small, count = [], [], 0


def _roots(shape: tuple[int, ...], size: int) -> np.ndarray:
    """(3, m) flat indices: the two halves of each square of `size` cells."""
    width = shape[1]
    rows, columns = np.mgrid[: shape[0] // size, : width // size].reshape(2, -1)
    sw = (rows * width + columns) * size
    se, nw, ne = sw + size, sw + size * width, sw + size * width + size
    rising = (rows + columns) % 2 == 0
    lower = np.where(rising, (ne, sw, se), (se, nw, sw))
    upper = np.where(rising, (sw, ne, nw), (nw, se, ne))
    return np.hstack([lower, upper]).astype(np.intp)


def _halves(start: np.ndarray, end: np.ndarray, apex: np.ndarray) -> np.ndarray:
    """(3, 2m) from three (m,). Siblings stay together, so that a batch covers a compact area."""
    halves = np.empty((3, len(start), 2), np.intp)
    halves[0, :, 0] = halves[1, :, 1] = apex
    halves[1, :, 0], halves[0, :, 1] = start, end
    halves[2, :, 0] = halves[2, :, 1] = (start + end) >> 1
    return halves.reshape(3, -1)


def _assemble(patch: Patch, needed: np.ndarray, leaves: Iterable[_Leaves]) -> GridMesh:
    """Number the vertices, move those outside onto the edge, and leave out the holes."""
    north, east = (count - 1 for count in patch.heights.shape)
    width = needed.shape[1]
    vertices = np.flatnonzero(needed)
    rows = (vertices // width).astype(np.int32)
    columns = (vertices - rows * np.intp(width)).astype(np.int32)
    numbers = np.empty(needed.size, np.int32)
    numbers[vertices] = np.arange(len(vertices), dtype=np.int32)
    partial = needed.shape != patch.heights.shape
    if partial:
        np.minimum(rows, north, out=rows)
        np.minimum(columns, east, out=columns)
        edge = np.flatnonzero((rows == north) | (columns == east))
        place = rows[edge] * np.intp(width) + columns[edge]
        _, first, same = np.unique(place, return_index=True, return_inverse=True)
        numbers[vertices[edge]] = edge[first][same]
    z = patch.heights[rows, columns] if partial else patch.heights.take(vertices)

    # A vertex adds at most two triangles.
    triangles = np.empty((2 * len(vertices), 3), np.int32)
    start = 0
    for corners, _ in leaves:
        for corner, numbered in enumerate(numbers.take(corners, mode="wrap")):
            triangles[start : start + len(numbered), corner] = numbered
        start += corners.shape[1]
    triangles = triangles[:start]
    void = np.isnan(z)
    holes = void.any()
    if not (partial or holes):
        return GridMesh(columns, rows, z, triangles)

    if holes:
        triangles = np.vstack([triangles, numbers[_turned_halves(patch, width)]])
    marks = ((rows == north) + np.uint8(2) * (columns == east) + np.uint8(4) * void)[triangles.T]
    flattened = marks[0] & marks[1] & marks[2]
    in_hole = (marks[0] | marks[1] | marks[2]) & 4
    triangles = triangles.compress((flattened | in_hole) == 0, axis=0)
    return GridMesh(columns, rows, z, triangles).with_triangles(triangles)


def _turned_halves(patch: Patch, width: int) -> np.ndarray:
    """(m, 3) flat indices: the sound half of each cell whose only void ends its own diagonal."""
    void = np.isnan(patch.heights).view(np.uint8)
    voids = void[:-1, :-1] + void[:-1, 1:] + void[1:, :-1] + void[1:, 1:]
    rows, columns = np.divmod(np.flatnonzero(voids == 1), voids.shape[1])
    # The corners, anticlockwise from the south-west; the diagonal joins 0 and 2 or 1 and 3.
    up, right = np.array([0, 0, 1, 1]), np.array([0, 1, 1, 0])
    missing = void[rows[:, None] + up, columns[:, None] + right].argmax(axis=1)
    turned = (rows + columns + missing) % 2 == 0
    kept = (missing[turned, None] + np.arange(1, 4, dtype=np.intp)) % 4
    return (rows[turned, None] + up[kept]) * width + columns[turned, None] + right[kept]


def _largest_error(diamonds: Diamonds, corners: np.ndarray, largest: float) -> float:
    """Raise `largest` by measuring leaves, highest bound first, until no bound exceeds it."""
    if largest >= diamonds.limit:
        return largest
    bounds = diamonds.bounds.ravel().take((corners[0] + corners[1]) >> 1)
    batch = 4
    while len(suspects := np.flatnonzero(bounds > largest)):
        if len(suspects) > batch:
            suspects = suspects[np.argpartition(bounds[suspects], -batch)[-batch:]]
        bounds[suspects] = 0
        rows, columns = np.divmod(corners[:, suspects], diamonds.bounds.shape[1])
        rows, columns = np.minimum(rows, diamonds.north), np.minimum(columns, diamonds.east)
        z = diamonds.patch.heights[rows, columns]
        real = (np.ptp(rows, axis=0) > 0) & (np.ptp(columns, axis=0) > 0) & ~np.isnan(z).any(0)
        errors = triangle_errors(diamonds.heights, columns[:, real], rows[:, real], z[:, real])
        largest = max(largest, float(errors.max(initial=0)))
        batch *= 64
    return largest
