"""The work on one height tile, as pure functions of arrays."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...meshing.heights import borders, skirts
from ...meshing.heights.collapse.mesher import collapse
from ...meshing.heights.deviation import measured_error, triangle_errors
from ...meshing.heights.draft import survey, triangulate
from ...meshing.heights.normals import frames
from ...meshing.heights.patch import GridMesh, Patch
from ...meshing.heights.textures import normal_map, relief_colors, texture_coordinates
from ...meshing.mesh import NO_MESH, Mesh
from ...support.images import encode_image
from ...terrain.heights.slopes import slopes
from ..content import Baked, Images, Meshed, Texture
from ..globe import Globe
from ..tileset import Box

ERROR_EXCESS = 0.05
"""A tile that comes this close to its tolerance is measured no further, and carries that."""
WARP_SHARE = 0.03
"""The share of the tolerance that is left for bending onto the globe."""


@dataclass(frozen=True, eq=False)
class TileSamples:
    """A tile's part of the terrain, indexed [row, column] with row 0 to the south."""

    heights: np.ndarray
    """float32 metres with a halo of one sample, NaN where void."""
    columns: np.ndarray
    """Where each column lies, in cells of level 0; the halo too."""
    rows: np.ndarray
    cell_size: tuple[float, float]
    size: int
    """The cells along the side of the whole square, which the samples may stop short of."""
    rounding: float
    """The most by which `heights` misses the source."""
    weights: np.ndarray | None = None
    materials: np.ndarray | None = None
    """With the halo. Given when vertices, not a texture, have to show them."""
    globe: Globe | None = None
    interpolated: bool = False
    """Is the ground between these samples only interpolated from them?"""

    @property
    def xs(self) -> np.ndarray:
        return self.columns * self.cell_size[0]

    @property
    def ys(self) -> np.ndarray:
        return self.rows * self.cell_size[1]

    @cached_property
    def slopes(self) -> tuple[np.ndarray, np.ndarray]:
        return slopes(self.heights, (np.diff(self.xs), np.diff(self.ys)))

    @cached_property
    def ground(self) -> np.ndarray:
        """What is meshed: the heights without the halo, and with the Earth's curve."""
        return curved(self.heights[1:-1, 1:-1], self.xs[1:-1], self.ys[1:-1], self.globe)

    @cached_property
    def slack(self) -> float:
        """What float32 coordinates and arithmetic may add to a measured error."""
        xs, ys, ground = self.xs[1:-1], self.ys[1:-1], self.ground
        low, high = np.fmin.reduce(ground, None, initial=np.inf), _largest(ground)
        if not high >= low:
            return 0.0
        shifts = [float(abs(places - places.astype(np.float32)).max()) for places in (ys, xs)]
        whole = high - low < 1 << 16 and not (np.floor(ground) < ground).any()
        slack = self.rounding + (0 if whole else float(high - low) * 2.0**-21)
        if self.globe:
            shifts = [max(*self.globe.reach, -low, high) * 2.0**-23] * 2
            slack += shifts[0]
        if any(shifts):
            slack += shifts[0] * self._steepest[0] + shifts[1] * self._steepest[1]
        return float(slack)

    @cached_property
    def _steepest(self) -> list[float]:
        """The largest slope northwards and eastwards."""
        return [
            max(_largest(abs(np.diff(self.ground, axis=axis))), 0) / (places[2] - places[1])
            for axis, places in enumerate((self.ys, self.xs))
        ]

    def patch(self, tolerance: float, strict: bool) -> Patch:
        """`strict` leaves room for all that is added to the error after meshing."""
        pinned = None if self.materials is None else _material_borders(self.materials)
        if self.globe and strict:
            bent = self._bent(self.globe, tolerance * WARP_SHARE)
            pinned = bent if pinned is None else pinned | bent
        if self.interpolated:
            # A triangle that the terrain's edge cuts short would leave the interpolated ground.
            pinned = np.zeros(self.ground.shape, bool) if pinned is None else pinned
            pinned[-1] |= len(self.ground) <= self.size
            pinned[:, -1] |= self.ground.shape[1] <= self.size
        if strict:
            tolerance = max(tolerance * (1 - WARP_SHARE * bool(self.globe)) - self.slack, 0)
        return Patch(self.ground, self.xs[1:-1], self.ys[1:-1], tolerance, self.weights, pinned)

    def _bent(self, globe: Globe, allowed: float) -> np.ndarray:
        """Vertices that keep triangles small enough for their slope."""
        pinned = np.zeros(self.ground.shape, bool)
        xs, ys = self.xs[1:-1], self.ys[1:-1]
        dx, dy = xs[1] - xs[0], ys[1] - ys[0]
        step, steepest = 2, np.hypot(*self._steepest)
        while step < self.size and globe.warp(step * np.hypot(dx, dy), steepest) <= allowed:
            step *= 2
        while step < min(pinned.shape):
            corners = self.ground[::step, ::step]
            east, north = np.diff(corners[1:], axis=1) / dx, np.diff(corners[:, 1:], axis=0) / dy
            bent = globe.warp(step * np.hypot(dx, dy), np.hypot(east, north) / step) > allowed
            pinned[step // 2 :: step, step // 2 :: step][: len(bent), : bent.shape[1]] |= bent
            step *= 2
        return pinned


@dataclass(frozen=True, eq=False)
class Survey:
    needed: np.ndarray
    """The vertices that the tolerance calls for, packed along the rows."""
    edges: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class HeightTile(Meshed):
    """Its mesh has no skirts. Without triangles it has nothing else either."""

    count: int = 0
    box: Box | None = None
    error: float = 0.0
    """At the tile's own samples, with the margin."""
    margin: float = 0.0
    """What rounding and bending may add to an error that is measured on the grid."""
    z: np.ndarray | None = None
    """(n,): the height of each vertex, before bending."""
    profiles: tuple[np.ndarray, ...] = ()
    """Along each side."""


def survey_tile(samples: TileSamples, tolerance: float, strict: bool) -> Survey:
    needed = survey(samples.patch(tolerance, strict), samples.size)
    return Survey(np.packbits(needed, axis=1), borders.edges(needed))


def mesh_tile(
    samples: TileSamples,
    tolerance: float,
    strict: bool,
    needed: np.ndarray,
    outline: np.ndarray,
    compact: bool,
    texels: tuple[int, int] | None,
) -> HeightTile:
    """`texels` is the shape of the normal map, if any."""
    patch = samples.patch(tolerance, strict)
    needed = np.unpackbits(needed, axis=1, count=samples.size + 1).view(bool)
    grid = triangulate(patch, borders.with_edges(needed, outline))
    if not len(grid.triangles):
        return HeightTile(mesh=NO_MESH)
    if compact:
        grid = collapse(patch, grid)
    mesh, images, up = _dressed(samples, patch, grid, texels)

    margin = samples.slack + (_warp(samples.globe, patch, grid) if samples.globe else 0)
    places = np.stack([samples.columns[1:].take(grid.columns), samples.rows[1:].take(grid.rows)])
    rims = skirts.rims(grid, patch.heights.shape)
    return HeightTile(
        mesh=mesh,
        images=images,
        rims=tuple(skirts.Rim(e, mesh.positions[e], up[e].astype(np.float32)) for e in rims),
        places=places.astype(np.int32),
        count=len(grid.triangles),
        box=Box.around(mesh.positions),
        error=float(measured_error(patch, grid, ERROR_EXCESS) + margin),
        margin=margin,
        z=grid.z,
        profiles=tuple(skirts.profile(places[n // 2][e], grid.z[e]) for n, e in enumerate(rims)),
    )


def measure_block(
    samples: TileSamples, triangles: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
) -> np.ndarray:
    """For each mesh's (3, m) columns, rows and z: its (plain, weighted) error on the samples."""
    errors = np.zeros((len(triangles), 2))
    for pair, corners in zip(errors, triangles, strict=True):
        pair[:] = triangle_errors(samples.ground, *corners).max(initial=0)
        if samples.weights is not None:
            pair[1] = triangle_errors(samples.ground, *corners, samples.weights).max(initial=0)
    return errors * (1 + 2.0**-20)  # They were rounded to float32, perhaps downwards.


def color_tile(
    samples: TileSamples | None,
    ends: list[float],
    paint: np.ndarray | None,
    image: np.ndarray | None,
) -> Baked:
    # Paint has sharp borders and exact colours, which JPEG would smear.
    is_sharp = image is None and paint is not None and paint[..., 3].any()
    pixels = tile_colors(samples, ends, paint, image)
    return Baked(images={"color": _texture(pixels, "png" if is_sharp else "jpg")})


def tile_colors(
    samples: TileSamples | None,
    ends: list[float],
    paint: np.ndarray | None,
    image: np.ndarray | None,
) -> np.ndarray:
    """An RGBA image, over RGBA paint, over the relief's tint. What cannot show may be None."""
    pixels = None if paint is None else paint[..., :3]
    if samples:
        dx, dy = samples.slopes
        tint = relief_colors(samples.heights[1:-1, 1:-1], dx * dx + dy * dy, *ends)
        pixels = tint if paint is None else np.where(paint[..., 3:], paint[..., :3], tint)
    if image is not None and pixels is not None:
        density, alpha = len(image) // len(pixels), image[..., 3:] / np.float32(255)
        under = pixels.repeat(density, axis=0).repeat(density, axis=1)
        pixels = (image[..., :3] * alpha + under * (1 - alpha)).astype(np.uint8)
    elif image is not None:
        pixels = image[..., :3]
    assert pixels is not None
    return pixels


def _texture(pixels: np.ndarray, suffix: str) -> Texture:
    return Texture(encode_image(pixels[::-1], suffix), suffix)


def curved(heights: np.ndarray, xs: np.ndarray, ys: np.ndarray, globe: Globe | None) -> np.ndarray:
    return np.ascontiguousarray(heights + globe.drop(xs, ys) if globe else heights, np.float32)


def _dressed(
    samples: TileSamples, patch: Patch, grid: GridMesh, texels: tuple[int, int] | None
) -> tuple[Mesh, Images, np.ndarray]:
    """A mesh, its normal map, and (n, 3) the way up at each vertex."""
    at = grid.rows, grid.columns
    x, y = patch.xs.take(grid.columns), patch.ys.take(grid.rows)
    vertex_slopes = samples.slopes[0][at], samples.slopes[1][at]
    flat_normals, tangents = frames(*vertex_slopes)
    positions, normals, up = np.stack([x, y, grid.z]), flat_normals, np.array([[0], [0], [1]])
    if samples.globe:
        positions, normals, tangents, up = samples.globe.place(
            patch.xs, patch.ys, at, grid.z, vertex_slopes
        )
    mesh = Mesh(_rows_of(positions), grid.triangles, 0.0, _rows_of(normals))
    if samples.materials is not None:
        mesh = replace(mesh, vertex_materials=samples.materials[1:, 1:][at])
    images = {}
    if texels:
        across = (
            (v - ends[0]) / (ends[-1] - ends[0]) for v, ends in ((x, patch.xs), (y, patch.ys))
        )
        mesh = replace(
            mesh,
            uvs=texture_coordinates(next(across), next(across), texels),
            tangents=_rows_of(np.vstack([tangents, np.ones(len(x), np.float32)])),
        )
        rows, columns = (
            np.linspace(0, length - 1, count).round().astype(np.intp)
            for length, count in zip(patch.heights.shape, texels, strict=True)
        )
        images["normal"] = _texture(
            normal_map(grid, flat_normals, samples.slopes, rows, columns), "png"
        )
    return mesh, images, np.broadcast_to(up.T, (len(x), 3))


def _rows_of(vectors: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(vectors.T, np.float32)


def _warp(globe: Globe, patch: Patch, grid: GridMesh) -> float:
    """The most that bending may add to the error of any triangle."""
    vertices = patch.xs.take(grid.columns), patch.ys.take(grid.rows), grid.z
    x, y, z = (values.take(grid.triangles.T) for values in vertices)
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    slope = np.hypot(uz * vy - vz * uy, vz * ux - uz * vx) / (ux * vy - uy * vx)
    longest = np.max([ux**2 + uy**2, vx**2 + vy**2, (ux - vx) ** 2 + (uy - vy) ** 2], axis=0)
    return float(globe.warp(np.sqrt(longest), slope).max())


def _material_borders(haloed: np.ndarray) -> np.ndarray:
    here = haloed[1:-1, 1:-1]
    beside = haloed[:-2, 1:-1], haloed[2:, 1:-1], haloed[1:-1, :-2], haloed[1:-1, 2:]
    return np.any([(other != here) & (other != 0) & (here != 0) for other in beside], axis=0)


def _largest(values: np.ndarray) -> float:
    return float(np.fmax.reduce(values, None, initial=-np.inf))
