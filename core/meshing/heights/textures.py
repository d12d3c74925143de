"""A height tile's images, as (rows, columns, 3) uint8 with row 0 to the south.

The outermost texels are centred on the tile's sides, where the neighbour's show the same, so
clamped textures meet without a seam.
"""

from functools import cache

import numpy as np

from ...tree.scanlines import doubled_areas, triangle_spans
from .normals import unit

# The tint of a terrain without materials: sRGB from its lowest ground to its highest, and cliffs.
_LEVELS = [(104, 124, 78), (138, 140, 92), (156, 140, 108), (146, 132, 120), (214, 212, 208)]
_CLIFF = 124, 116, 108


def texture_coordinates(x: np.ndarray, y: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(n, 2) float32 for places from 0 to 1 across a tile whose texture has this shape."""
    rows, columns = shape[:2]
    uvs = np.empty((len(x), 2), np.float32)
    uvs[:, 0] = (0.5 + x * (columns - 1)) / columns
    uvs[:, 1] = (rows - 0.5 - y * (rows - 1)) / rows
    return uvs


def normal_map(
    x: np.ndarray,
    y: np.ndarray,
    triangles: np.ndarray,
    vertex_normals: np.ndarray,
    slopes: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """The source's normals in a mesh's tangent space.

    `x` and `y` are (n,) in texels, `vertex_normals` (3, n), `slopes` dz/dx and dz/dy at each texel.
    """
    dx, dy = slopes
    nx, ny, nz = unit(_interpolated(x, y, triangles, vertex_normals, dx.shape))
    # The tangent is (nz, 0, -nx) / level, and the bitangent the normal's cross product with it.
    level = np.sqrt(nx * nx + nz * nz)
    facing = nz - nx * dx
    scale = np.float32(127.5) / np.sqrt(dx * dx + dy * dy + 1)
    pixels = np.empty((*dx.shape, 3), np.uint8)
    pixels[..., 0] = 128 - (nz * dx + nx) / level * scale
    pixels[..., 1] = 128 - (ny * facing / level + dy * level) * scale
    pixels[..., 2] = 127.9 + (facing - ny * dy) * scale
    return pixels


def relief_colors(
    heights: np.ndarray, steepness: np.ndarray, low: float, high: float
) -> np.ndarray:
    """A natural tint by height and by `steepness`, the slope's square."""
    level = np.fmin(np.fmax((heights - low) * np.float32(255 / (high - low or 1)), 0), 255)
    steep = np.fmin(steepness * 31, 31).astype(np.intp)
    return _tints().take(steep * 256 + level.astype(np.intp), axis=0)


@cache
def _tints() -> np.ndarray:
    """(32 × 256, 3): by steepness, then by height."""
    share, cliff = np.linspace(0, 1, 256), np.linspace(-0.15, 1.1, 32).clip(0, 0.85)[:, None, None]
    bands = [np.interp(share, np.linspace(0, 1, 5), band) for band in zip(*_LEVELS, strict=True)]
    return (np.stack(bands, 1) * (1 - cliff) + cliff * _CLIFF).astype(np.uint8).reshape(-1, 3)


def _interpolated(
    x: np.ndarray, y: np.ndarray, triangles: np.ndarray, normals: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """(3, rows, columns): vertex normals as a renderer blends them; upright outside the mesh."""
    corners = triangles.T.astype(np.intp, order="C")
    if (x % 1).any() or (y % 1).any():
        return _across(x.take(corners), y.take(corners), corners, normals, shape)
    x, y = x.astype(np.intp), y.astype(np.intp)
    x, y, vertices = x.take(corners), y.take(corners), y * shape[1] + x
    # By Pick's theorem, half a cell holds no samples but its corners, and a whole cell one more.
    area = doubled_areas(x, y)
    large = np.flatnonzero(area > 2)
    columns, rows, ends = (values.take(large, axis=1) for values in (x, y, corners))
    blended = _across(columns, rows, ends, normals, shape)

    x, y, start = (values.compress(area == 2, axis=1) for values in (x, y, corners))
    x, y, end = x + x[[1, 2, 0]], y + y[[1, 2, 0]], start[[1, 2, 0]]
    halved = np.flatnonzero((x | y) & 1 == 0)
    middles = (y.take(halved) * np.intp(shape[1]) + x.take(halved)) >> 1
    start, end = start.take(halved), end.take(halved)
    for layer, values in zip(blended.reshape(3, -1), normals, strict=True):
        layer[middles], layer[vertices] = (values.take(start) + values.take(end)) / 2, values
    return blended


def _across(
    x: np.ndarray, y: np.ndarray, corners: np.ndarray, normals: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """As `_interpolated`, for the triangles with these (3, m) columns, rows and vertices."""
    (ux, vx), (uy, vy) = (x[1:] - x[0]).astype(np.float32), (y[1:] - y[0]).astype(np.float32)
    area = ux * vy - uy * vx
    owner = np.full(shape[0] * shape[1], len(area), np.intp)
    for spans in triangle_spans(x, y, shape):
        triangle, row, column = spans.samples()
        owner[row * shape[1] + column] = triangle
    owner = owner.reshape(shape)

    def at_samples(per_triangle: np.ndarray, outside: float = 0) -> np.ndarray:
        return np.append(per_triangle.astype(np.float32), np.float32(outside)).take(owner)

    east = np.arange(shape[1], dtype=np.float32) - at_samples(x[0])
    north = np.arange(shape[0], dtype=np.float32)[:, None] - at_samples(y[0])
    blended = np.empty((3, *shape), np.float32)
    for axis, values in enumerate(normals):
        first, second, third = values.take(corners)
        u, v = (second - first) / area, (third - first) / area
        blended[axis] = at_samples(first, outside=axis == 2)
        blended[axis] += at_samples(u * vy - v * uy) * east + at_samples(v * ux - u * vx) * north
    return blended
