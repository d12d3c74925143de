"""Height tiles judged by brute force, with none of the project's geometry code."""

import itertools

import numpy as np


def landscape(seed, shape, voids=False):
    """Row 0 north. Hills, a rough patch, a plain and some spikes."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: shape[0], : shape[1]]
    z = 300 + 25 * np.sin(x / rng.uniform(6, 20)) * np.cos(y / rng.uniform(6, 20))
    z += rng.normal(0, 1, shape) * (x > y) + 15 * (rng.random(shape) < 0.002)
    z[shape[0] // 2 :, : shape[1] // 2] = 290
    if voids:
        z[np.hypot(x - rng.integers(shape[1]), y - rng.integers(shape[0])) < min(shape) / 4] = (
            np.nan
        )
        z[rng.random(shape) < 0.002] = np.nan
    return z.astype(np.float32)


def rasterise(mesh, shape, cell, values=None):
    """The surface's z, or its vertices' `values`, at each sample (row 0 north); NaN off it."""
    values = mesh.positions[:, 2:] if values is None else values
    found = np.full((*shape, values.shape[1]), np.nan)
    plan = mesh.positions[:, :2].astype(float) / cell
    assert abs(plan - plan.round()).max() < 1e-3
    plan = plan.round().astype(int)
    for triangle in mesh.surface:
        (ax, ay), (bx, by), (cx, cy) = corners = plan[triangle]
        twice = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        assert twice > 0
        (x0, y0), (x1, y1) = corners.min(axis=0), corners.max(axis=0) + 1
        y, x = np.mgrid[y0:y1, x0:x1]
        b = (x - ax) * (cy - ay) - (y - ay) * (cx - ax)
        c = (bx - ax) * (y - ay) - (by - ay) * (x - ax)
        inside = (b >= 0) & (c >= 0) & (b + c <= twice)
        shares = np.stack([twice - b - c, b, c], axis=-1)[inside] / twice
        found[y[inside], x[inside]] = shares @ values[triangle].astype(float)
    return found[::-1].squeeze()


def whole_cell_corners(heights):
    """The samples that some triangle of three valid neighbours can hold."""
    valid = ~np.isnan(heights)
    cells = np.pad(1 * valid[1:, 1:] + valid[1:, :-1] + valid[:-1, 1:] + valid[:-1, :-1] >= 3, 1)
    return valid & (cells[1:, 1:] | cells[1:, :-1] | cells[:-1, 1:] | cells[:-1, :-1])


def touching(tiles):
    """(tile, tile, axis, coordinate) for tiles of any levels whose squares share part of a side."""
    for a, b in itertools.permutations(tiles, 2):
        one, other = tiles.square(a.key), tiles.square(b.key)
        for axis in (0, 1):
            along = 1 - axis
            shared = min(one[along + 2], other[along + 2]) - max(one[along], other[along])
            if abs(one[axis + 2] - other[axis]) < 1e-6 and shared > 1e-6:
                yield a, b, axis, np.float32(other[axis])


def section(mesh, axis, line, places):
    """(low, high): what the mesh, skirts included, fills of the upright plane at each place."""
    edges = np.vstack([mesh.triangles[:, pair] for pair in ([0, 1], [1, 2], [2, 0])])
    ends = mesh.positions[edges].astype(float)
    ends = ends[(ends[:, :, axis] == line).all(axis=1) & (np.ptp(ends[:, :, 1 - axis], axis=1) > 0)]
    start, end = ends[:, 0, 1 - axis, None], ends[:, 1, 1 - axis, None]
    share = (places - start) / (end - start)
    z = ends[:, 0, 2:] + share * (ends[:, 1, 2:] - ends[:, 0, 2:])
    z = np.vstack([np.where((share >= 0) & (share <= 1), z, np.nan), places * np.nan])
    return np.fmin.reduce(z), np.fmax.reduce(z)


def border(mesh, axis, line):
    """{position: normal} of the surface's vertices on a line."""
    vertices = np.unique(mesh.surface)
    vertices = vertices[mesh.positions[vertices, axis] == line]
    return {tuple(mesh.positions[v].tolist()): tuple(mesh.normals[v].tolist()) for v in vertices}


def check_promises(tiles, heights, cell, max_error):
    meshes = {tile.key: tiles.mesh(tile) for tile in tiles}
    covered = np.zeros(heights.shape, bool)
    for tile in tiles:
        mesh = meshes[tile.key]
        assert len(mesh.triangles) == tile.triangle_count
        z = rasterise(mesh, heights.shape, cell)
        error = np.fmax.reduce(abs(z - heights), None, initial=0)
        assert error <= tile.error + 1e-9
        if not tile.children:
            assert tile.error <= max_error
            assert np.isnan(z[np.isnan(heights)]).all()
            covered |= ~np.isnan(z)
        elif not np.isnan(heights).any():
            tightest = max(error, *(child.error for child in tiles.children(tile)))
            assert tile.error <= tightest * 1.051 + 1e-3
        key = tile.key
        while key in tiles.tiles:
            holder, key = tiles.tiles[key], key.parent()
            assert holder.error >= tile.error
            assert (holder.box.low <= mesh.positions).all()
            assert (mesh.positions <= holder.box.high).all()
    assert np.array_equal(covered, whole_cell_corners(heights))

    for a, b, axis, line in touching(tiles):
        one, other = meshes[a.key], meshes[b.key]
        places = (np.arange(4 * heights.shape[axis]) + 0.5) / 4 * cell[1 - axis]
        (low, high), (other_low, other_high) = (
            section(m, axis, line, places) for m in (one, other)
        )
        assert not ((low > other_high + 1e-6) | (other_low > high + 1e-6)).any()
        if a.key.level == b.key.level or tiles.settings.seams == "locked":
            assert not (abs(high - other_high) > 1e-9).any()
            ours, theirs = border(one, axis, line), border(other, axis, line)
            assert all(ours[place] == theirs[place] for place in ours.keys() & theirs.keys())
            if a.key.level == b.key.level and not np.isnan(heights).any():
                assert ours == theirs
