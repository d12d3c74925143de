"""The draft height mesher: a restricted quadtree of right triangles under a true error bound.

`survey` finds the vertices that a patch needs, and `triangulate` joins them. Between the two,
neighbours add each other's border vertices (`borders`); the bound holds whatever is added.
"""

import numpy as np

from .deviation import triangle_errors
from .draft_bounds import Diamonds, inherit_centres, inherit_sides, spacings
from .patch import GridMesh, Patch

MAX_SIZE = 16384


def survey(patch: Patch, size: int) -> np.ndarray:
    """(size + 1, size + 1) bool, [row, column]: the vertices that keep a patch in tolerance.

    `size` is a power of two. The patch starts at the square's south-west corner, has at least
    2 × 2 samples, and may stop short of the square's east and north edges.
    """
    return _needed(Diamonds(patch, size), size)


def triangulate(patch: Patch, needed: np.ndarray) -> GridMesh:
    """The smallest mesh that has the `needed` vertices: those of `survey`, and any others."""
    size = len(needed) - 1
    needed = needed.copy()
    needed[::size, ::size] = True
    for h in spacings(size):
        if h > 1:
            inherit_sides(needed, h)
        inherit_centres(needed, h)
    return _assemble(patch, needed, _leaves(needed, size))


def mesh_draft(patch: Patch) -> tuple[GridMesh, float]:
    """Mesh a patch of any shape that has no neighbours. Also returns the measured error."""
    cells = min(patch.heights.shape) - 1
    size = min(max(2, 1 << (cells - 1).bit_length()), MAX_SIZE)
    diamonds = Diamonds(patch, size)
    needed = _needed(diamonds, size)
    leaves = _leaves(needed, size)
    return _assemble(patch, needed, leaves), _largest_error(diamonds, leaves[:-1])


def _needed(diamonds: Diamonds, size: int) -> np.ndarray:
    needed = diamonds.bounds > diamonds.limit
    needed[::size, ::size] = True
    return needed


def _leaves(needed: np.ndarray, size: int) -> list[np.ndarray]:
    """The unsplit triangles of each depth, as (3, m) flat indices with the right angle last.

    The last entry holds the halves of single cells.
    """
    width = needed.shape[1]
    flat = needed.ravel()
    rows, columns = np.mgrid[: len(needed) // size, : width // size].reshape(2, -1)
    sw = (rows * width + columns) * size
    se, nw, ne = sw + size, sw + size * width, sw + size * width + size
    rising = (rows + columns) % 2 == 0
    lower = np.where(rising, (ne, sw, se), (se, nw, sw))
    upper = np.where(rising, (sw, ne, nw), (nw, se, ne))
    triangles = np.hstack([lower, upper]).astype(np.int32 if flat.size < 1 << 30 else np.int64)

    leaves = []
    for _ in range(2 * (size.bit_length() - 1)):
        split = flat.take((triangles[0] + triangles[1]) >> 1)
        leaves.append(triangles.compress(~split, axis=1))
        start, end, apex = triangles.compress(split, axis=1)
        triangles = np.empty((3, 2, len(start)), start.dtype)
        triangles[0, 0] = triangles[1, 1] = apex
        triangles[1, 0], triangles[0, 1] = start, end
        triangles[2] = (start + end) >> 1
        triangles = triangles.reshape(3, -1)
    return [*leaves, triangles]


def _assemble(patch: Patch, needed: np.ndarray, leaves: list[np.ndarray]) -> GridMesh:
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
    z = patch.heights[rows, columns]

    corners = np.concatenate(leaves, axis=1)
    triangles = np.empty((corners.shape[1], 3), np.int32)
    for corner in range(3):
        triangles[:, corner] = numbers.take(corners[corner])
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
    kept = (missing[turned, None] + np.arange(1, 4)) % 4
    return (rows[turned, None] + up[kept]) * width + columns[turned, None] + right[kept]


def _largest_error(diamonds: Diamonds, leaves: list[np.ndarray]) -> float:
    """Measure the leaves, highest bound first, until no bound exceeds the error found."""
    corners = np.concatenate(leaves, axis=1)
    bounds = diamonds.bounds.ravel().take((corners[0] + corners[1]) >> 1)
    largest, batch = 0.0, 4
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
