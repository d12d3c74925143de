"""The work on a block of height tiles, as pure functions of arrays.

A block is meshed in one piece and then cut, so the vertices between its tiles can be thinned out
too. Those between blocks are agreed from the surveys of both, and stay.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...meshing.heights import borders, skirts
from ...meshing.heights.collapse.mesher import collapse
from ...meshing.heights.deviation import measured_error
from ...meshing.heights.draft import survey, triangulate
from ...meshing.heights.envelope import error_bounds
from ...meshing.heights.patch import GridMesh, Patch, renumbered
from ...meshing.mesh import NO_MESH
from ..content import Meshed
from ..globe import Globe
from ..runner import Batch
from .blocks import TileBlock
from .samples import TileSamples
from .shading import ShadedBlock
from .tolerances import in_tiles

ERROR_EXCESS = 0.05
"""A tile that comes this close to its tolerance is measured no further, and carries that."""
MIN_GAIN = 0.1
"""The passes that this leaves out would save 4% of the triangles, for 14% more time."""
GEOID_BEND = 1e-4
"""More than the geoid departs from a chord, for each metre of that."""


@dataclass(frozen=True, eq=False)
class Survey:
    needed: np.ndarray
    """The vertices that the tolerances call for, packed along the rows."""
    edges: np.ndarray
    tolerances: np.ndarray
    finest: np.ndarray
    """bool: the tiles that keep to `max_error` and the caps, and so need no children."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HeightTile(Meshed):
    """Its mesh has no skirts."""

    z: np.ndarray | None = None
    """(n,): the height of each vertex, before bending."""
    bounds: np.ndarray | None = None
    """(m,) metres that each triangle's error cannot exceed, if it has yet to be measured."""


@dataclass(frozen=True, eq=False)
class BlockIndex:
    """What a build needs to know of a block's t tiles without reading them."""

    counts: np.ndarray
    """(t,) triangles"""
    finest: np.ndarray
    """(t,) bool, as surveyed."""
    errors: np.ndarray
    """(t,) metres, with the margins; NaN where the tile has `bounds` instead."""
    margins: np.ndarray
    """(t,): what rounding and bending may add to an error that is measured on the grid."""
    boxes: np.ndarray
    """(t, 6, 2, 3): round each side's rim, the whole tile, and its ways up."""
    rims: np.ndarray
    """(5, k) int32, for each edge on a side: tile, side, line, start and end, in cells."""
    rim_z: np.ndarray
    """(2, k) at those starts and ends."""


def survey_block(
    block: TileBlock, tolerances: np.ndarray, finest: np.ndarray, budgets: np.ndarray
) -> Survey:
    """A tile joins the `finest` if its draft then has fewer vertices than its budget."""
    size, count = block.lattice.size, block.tile_count

    def vertices(needed: np.ndarray) -> np.ndarray:
        return needed[:-1, :-1].reshape(count, -1, count, size // count).sum(axis=(1, 3))

    def surveyed(finest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        each = np.where(finest, block.finest_tolerance, tolerances)
        return survey(block.patch(each, finest), size), each

    if block.envelope is not None:
        # No mesh comes nearer to both the floor and the ceiling than half the room between them.
        spread = np.nan_to_num(block.envelope[1] - block.envelope[0]) / 2
        widest = in_tiles(spread, block.tile_cells, count, np.maximum)
        tolerances = np.maximum(tolerances, widest)
    needed, each = surveyed(finest)
    step = size // (block.own or block.lattice).size
    # A draft has more than twice the vertices for each level down.
    if budgets.any() and (tried := step * vertices(needed) < budgets).any():
        trial = surveyed(finest | tried)
        if (light := tried & (vertices(trial[0]) < budgets)).any():
            finest = finest | light
            needed, each = trial if (light == tried).all() else surveyed(finest)
    return Survey(np.packbits(needed, axis=1), borders.edges(needed), each, finest)


def mesh_block(
    block: TileBlock,
    surveyed: Survey,
    wanted: np.ndarray,
    quality: str,
    is_locked: bool,
    texel_sizes: list[int],
    *more_samples: TileSamples,
) -> Batch:
    """The tiles `wanted`, as flat indices.

    Each one's normal map, if any, shows those of the block's samples or of `more_samples` that
    have its entry of `texel_sizes` as their size.
    """
    texels = {
        samples.size: samples for samples in (block.lattice, block.own, *more_samples) if samples
    }
    samples, size = block.lattice, block.tile_cells
    patch = block.patch(surveyed.tolerances, surveyed.finest)
    grid = _block_mesh(block, patch, surveyed, wanted, quality, is_locked)
    number = np.zeros(block.tile_count**2, np.uint8)
    number[wanted] = np.arange(len(wanted), dtype=np.uint8)
    owner = number.take(_tile_of(block, grid))
    grid = replace(grid, triangles=grid.triangles.take(owner.argsort(kind="stable"), axis=0))
    counts = np.bincount(owner, minlength=len(wanted))
    ends = np.cumsum(counts, dtype=np.intp)

    shaded = ShadedBlock(block, grid)
    places = np.stack([samples.columns[1:].take(grid.columns), samples.rows[1:].take(grid.rows)])
    east = samples.shape[1] - 1 if samples.globe and samples.globe.is_closed else 0
    triangle, edges, sides = skirts.rim_edges(grid, size, east)
    rim_owner = np.searchsorted(ends, triangle, side="right")
    bounds = _bounds(block, grid)
    warp = _warp(samples.globe, patch, grid) if samples.globe else np.zeros(len(owner))

    tiles, errors, margins = [], np.zeros(len(wanted)), np.zeros(len(wanted))
    boxes = np.zeros((len(wanted), 6, 2, 3), np.float32)
    for n, (at, count, end) in enumerate(zip(wanted, counts, ends, strict=True)):
        if not count:
            tiles.append(HeightTile(mesh=NO_MESH))
            continue
        part, (row, column) = slice(end - count, end), divmod(int(at), block.tile_count)
        used, triangles = renumbered(grid.triangles[part])
        mesh, images = shaded.tile(used, triangles, row, column, texels.get(texel_sizes[n]))
        own, own_sides = edges[rim_owner == n], sides[rim_owner == n]
        rims = tuple(shaded.rim(used, own[own_sides == side]) for side in skirts.SIDES)
        point_sets = *(rim.ends.reshape(-1, 3) for rim in rims), mesh.positions, shaded.up[used]
        boxes[n] = [_box(points if len(points) else mesh.positions[:1]) for points in point_sets]
        margins[n] = samples.slack + warp[part].max()
        is_exact = bounds is None or block.complete[row + 1, column + 1]
        if is_exact:
            within = replace(patch, tolerance=float(surveyed.tolerances[row, column]))
            tile_grid = replace(grid, triangles=grid.triangles[part])
            errors[n] = measured_error(within, tile_grid, ERROR_EXCESS) + margins[n]
        else:
            errors[n] = np.nan
        tiles.append(
            HeightTile(
                mesh=mesh,
                images=images,
                rims=rims,
                places=places[:, used].astype(np.int32),
                z=None if is_exact else grid.z.take(used),
                bounds=None if is_exact or bounds is None else bounds[part],
            )
        )

    axis = sides // 2
    rising = np.where((sides == skirts.SOUTH) | (sides == skirts.EAST), edges.T, edges.T[::-1])
    rims = [rim_owner, sides, places[1 - axis, rising[0]], *places[axis, rising]]
    rims, finest = np.array(rims, np.int32), surveyed.finest.take(wanted)
    index = BlockIndex(counts, finest, errors, margins, boxes, rims, grid.z[rising])
    return Batch(index, tuple(tiles))


def _block_mesh(
    block: TileBlock,
    patch: Patch,
    surveyed: Survey,
    wanted: np.ndarray,
    quality: str,
    is_locked: bool,
) -> GridMesh:
    size = block.tile_cells
    needed = np.unpackbits(surveyed.needed, axis=1, count=block.lattice.size + 1).view(bool)
    grid = triangulate(patch, borders.with_edges(needed, surveyed.edges))
    if len(wanted) < block.tile_count**2 or block.holes:
        kept = np.isin(_tile_of(block, grid), wanted)
        if block.holes:
            kept &= block.holes.kept[_cell_of(grid)]
        grid = grid.with_triangles(grid.triangles[kept])
    if quality == "draft":
        return grid

    assert patch.pinned is not None
    pinned = patch.pinned.copy()
    if is_locked:
        pinned[::size] = pinned[:, ::size] = True
    if block.envelope is not None:
        # Between coarse samples, only the draft's edges follow the interpolated ground.
        for row, column in np.argwhere(block.complete[1:-1, 1:-1]) * size:
            pinned[row : row + size + 1, column : column + size + 1] = True
    return collapse(replace(patch, pinned=pinned), grid, MIN_GAIN)


def _cell_of(grid: GridMesh) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of the cell at each triangle's centroid."""
    a, b, c = grid.triangles.T
    rows, columns = ((v.take(a) + v.take(b) + v.take(c)) // 3 for v in (grid.rows, grid.columns))
    return rows, columns


def _tile_of(block: TileBlock, grid: GridMesh) -> np.ndarray:
    rows, columns = _cell_of(grid)
    return rows // block.tile_cells * block.tile_count + columns // block.tile_cells


def _box(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    along = np.ascontiguousarray(points.T)
    return along.min(axis=1), along.max(axis=1)


def _bounds(block: TileBlock, grid: GridMesh) -> np.ndarray | None:
    """(m,) for a block that was meshed against an envelope."""
    if block.envelope is None or block.complete[1:-1, 1:-1].all() or not len(grid.triangles):
        return None
    samples = block.lattice
    bounds = error_bounds(samples.curved(block.envelope), grid)
    bounds += (bounds > 0) * abs(grid.z).max() * 2.0**-20
    if samples.globe:
        chord = np.hypot(np.diff(samples.xs)[0], np.diff(samples.ys)[0])
        bounds += chord * (chord / (8 * samples.globe.least_radius) + GEOID_BEND)
    # The last cells, at the terrain's edge, may be of another width than the envelope's.
    for places, at in (samples.columns, grid.columns), (samples.rows, grid.rows):
        if np.ptp(np.diff(places[:-1])):
            bounds[(at == len(places) - 3).take(grid.triangles).any(axis=1)] = np.inf
    return bounds


def _warp(globe: Globe, patch: Patch, grid: GridMesh) -> np.ndarray:
    """(m,): the most that bending may add to the error of each triangle."""
    vertices = patch.xs.take(grid.columns), patch.ys.take(grid.rows), grid.z
    x, y, z = (values.take(grid.triangles.T) for values in vertices)
    (ux, vx), (uy, vy), (uz, vz) = x[1:] - x[0], y[1:] - y[0], z[1:] - z[0]
    slope = np.hypot(uz * vy - vz * uy, vz * ux - uz * vx) / (ux * vy - uy * vx)
    longest = np.max([ux**2 + uy**2, vx**2 + vy**2, (ux - vx) ** 2 + (uy - vy) ** 2], axis=0)
    return globe.warp(np.sqrt(longest), slope)
