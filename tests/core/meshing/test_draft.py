"""The draft mesher, judged by a rasteriser and a closure that are written out here."""

import itertools

import numpy as np
import pytest
from quadterra.core.meshing.heights import borders
from quadterra.core.meshing.heights.draft import survey, triangulate
from quadterra.core.meshing.heights.mesher import mesh_heights
from quadterra.core.meshing.heights.patch import Patch
from quadterra.core.support.errors import QuadTerraError


def hills(rng, shape, voids=False):
    """Rough in places and smooth in others, so that triangles of all sizes meet."""
    y, x = np.mgrid[: shape[0], : shape[1]]
    z = 100 + 6 * np.sin(x / rng.uniform(5, 40)) * np.cos(y / rng.uniform(5, 40))
    z += rng.normal(0, 0.15, shape) + 9 * (rng.random(shape) < 0.003)
    if voids:
        z[rng.random(shape) < 0.004] = np.nan
        z[np.hypot(x - rng.integers(shape[1]), y - rng.integers(shape[0])) < min(shape) / 3] = (
            np.nan
        )
    return z.astype(np.float32)


def patch_of(z, tolerance, weights=None):
    return Patch(z, np.arange(z.shape[1]) * 1.0, np.arange(z.shape[0]) * 1.0, tolerance, weights)


def judge(z, x, y, heights, triangles):
    """Check that the triangles tile the valid cells, and return each sample's error."""
    x, y = x.astype(int), y.astype(int)
    assert len(set(zip(x, y, strict=True))) == len(x) == len(np.unique(triangles))
    errors, area = np.zeros(z.shape), 0
    for triangle in triangles:
        (ax, bx, cx), (ay, by, cy) = x[triangle], y[triangle]
        twice = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        assert twice > 0
        area += twice
        box = np.s_[min(ay, by, cy) : max(ay, by, cy) + 1, min(ax, bx, cx) : max(ax, bx, cx) + 1]
        py, px = np.mgrid[box]
        b = (px - ax) * (cy - ay) - (py - ay) * (cx - ax)
        c = (bx - ax) * (py - ay) - (by - ay) * (px - ax)
        za, zb, zc = heights[triangle].astype(float)
        off = abs(z[box].astype(float) - za - (b * (zb - za) + c * (zc - za)) / twice)
        errors[box] = np.maximum(
            errors[box], np.where((b >= 0) & (c >= 0) & (b + c <= twice), off, 0)
        )
    assert not np.isnan(errors).any()

    valid = ~np.isnan(z) * 1
    corners = valid[1:, 1:] + valid[1:, :-1] + valid[:-1, 1:] + valid[:-1, :-1]
    assert area == 2 * (corners == 4).sum() + (corners == 3).sum()

    # An edge without a twin is a T-junction, unless it runs along the outline or a hole.
    directed = [(t[i], t[i - 1]) for t in triangles.tolist() for i in range(3)]
    assert len(set(directed)) == len(directed)
    for a, b in set(directed) - {(b, a) for a, b in directed}:
        outline = x[a] == x[b] in (0, z.shape[1] - 1) or y[a] == y[b] in (0, z.shape[0] - 1)
        assert outline or (not valid.all() and max(abs(x[a] - x[b]), abs(y[a] - y[b])) == 1)
    return errors


def judge_mesh(heights, mesh):
    return judge(heights[::-1], *mesh.positions.T, mesh.triangles).max()


def thinness(mesh):
    corners = mesh.positions[mesh.triangles, :2].astype(float)
    sides = corners - np.roll(corners, 1, axis=1)
    twice = sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]
    return ((sides**2).sum(axis=2).max(axis=1) / twice).max(initial=0)


@pytest.mark.parametrize("seed", range(40))
def test_error_is_true_and_measured_at_any_size(seed):
    rng = np.random.default_rng(seed)
    shape = (65, 65) if seed < 6 else rng.integers(2, rng.choice([9, 40, 90]), 2)
    heights = hills(rng, shape, voids=seed % 2)
    max_error = rng.choice([0.5, 1, 3, 20])
    mesh = mesh_heights(heights, max_error)
    true = judge_mesh(heights, mesh)
    assert true <= mesh.error <= max_error
    assert mesh.error == pytest.approx(true, abs=1e-4)
    assert thinness(mesh) <= 8
    assert (mesh.positions.dtype, mesh.triangles.dtype) == (np.float32, np.int32)


@pytest.mark.parametrize("seed", range(30))
def test_bound_holds_with_weights_and_any_extra_vertices(seed):
    rng = np.random.default_rng(seed)
    shape = (33, 33) if seed % 3 == 0 else rng.integers(2, 34, 2)
    z = hills(rng, shape, voids=seed % 2)
    weights = np.where(rng.random(shape) < 0.05, 4, 1).astype(np.float32) if seed % 5 < 2 else None
    patch = patch_of(z, rng.choice([0.6, 2, 12]), weights)
    mesh = triangulate(patch, survey(patch, 32) | (rng.random((33, 33)) < 0.01))
    errors = judge(z, mesh.columns, mesh.rows, mesh.z, mesh.triangles)
    assert (errors * (1 if weights is None else weights)).max() <= patch.tolerance + 1e-5


def parents(x, y):
    """The apexes of the diamond round a vertex, by the textbook definition."""
    h = (x | y) & -(x | y)
    if x & h and y & h:
        lean = 1 if (x // (2 * h) + y // (2 * h)) % 2 else -1
        return (x + h, y + lean * h), (x - h, y - lean * h)
    return ((x, y + h), (x, y - h)) if x & h else ((x + h, y), (x - h, y))


def closure(needed, size):
    closed = np.zeros_like(needed)
    closed[::size, ::size] = True
    waiting = [(int(x), int(y)) for y, x in np.argwhere(needed)]
    while waiting:
        x, y = waiting.pop()
        if 0 <= y < closed.shape[0] and 0 <= x < closed.shape[1] and not closed[y, x]:
            closed[y, x] = True
            waiting += parents(x, y)
    return closed


def test_no_vertex_is_spent_without_need():
    z = hills(np.random.default_rng(1), (33, 33)).astype(float)
    y, x = np.mgrid[:33, :33]
    offends = np.zeros(z.shape, bool)
    for vy, vx in np.argwhere((x | y) % 32).tolist():
        for ax, ay in parents(vx, vy):
            if 0 <= ax <= 32 and 0 <= ay <= 32:
                px, py = ax - vx, ay - vy
                u = ((x - vx) * py - (y - vy) * px) / (px * px + py * py)
                v = ((x - vx) * px + (y - vy) * py) / (px * px + py * py)
                a, b = z[vy - px, vx + py], z[vy + px, vx - py]
                plane = (a + b) / 2 * (1 - v) + (a - b) / 2 * u + z[ay, ax] * v
                offends[vy, vx] |= abs(z - plane)[(v >= 0) & (abs(u) + v <= 1)].max() > 0.7
    assert np.array_equal(survey(patch_of(z.astype(np.float32), 0.7), 32), closure(offends, 32))


def agree(surveys):
    edges = {key: borders.edges(needed) for key, needed in surveys.items()}
    steps = list(itertools.product((-1, 0, 1), repeat=2))
    return {
        (x, y): borders.agreed(
            {(e, n): edges[x + e, y + n] for e, n in steps if (x + e, y + n) in edges}
        )
        for x, y in edges
    }


@pytest.mark.parametrize("size", [2, 4, 16, 64])
def test_agreed_borders_are_those_of_one_triangulation(size):
    rng = np.random.default_rng(size)
    for _ in range(60):
        whole = np.zeros((4 * size + 1,) * 2, bool)
        squares = {
            (x, y): np.s_[y * size : (y + 1) * size + 1, x * size : (x + 1) * size + 1]
            for x, y in itertools.product(range(4), repeat=2)
            if rng.random() < 0.85
        }
        surveys = {}
        for key, square in squares.items():
            needed = np.zeros((size + 1, size + 1), bool)
            if rng.random() < 0.4:
                needed[rng.choice([0, size, rng.integers(size)]), rng.integers(size)] = True
            surveys[key] = closure(needed.T if rng.random() < 0.5 else needed, size)
            whole[square] |= surveys[key]
        whole = closure(whole, size)
        for key, outline in agree(surveys).items():
            assert np.array_equal(outline, borders.edges(whole[squares[key]]))


@pytest.mark.parametrize("seed", range(10))
def test_tiles_of_different_tolerances_join_without_a_crack(seed):
    rng = np.random.default_rng(seed)
    z = hills(rng, rng.integers(20, 60, 2), voids=seed % 2)
    patches = {
        (x // 16, y // 16): patch_of(z[y : y + 17, x : x + 17], rng.choice([0.5, 3, 30]))
        for y in range(0, z.shape[0] - 1, 16)
        for x in range(0, z.shape[1] - 1, 16)
    }
    surveys = {key: survey(patch, 16) for key, patch in patches.items()}
    corners = []
    for (x, y), outline in agree(surveys).items():
        mesh = triangulate(patches[x, y], borders.with_edges(surveys[x, y], outline))
        corners.append(((mesh.rows + 16 * y) * z.shape[1] + mesh.columns + 16 * x)[mesh.triangles])
    vertices, triangles = np.unique(np.vstack(corners), return_inverse=True)
    rows, columns = np.divmod(vertices, z.shape[1])
    judge(z, columns, rows, z[rows, columns], triangles.reshape(-1, 3))


def test_real_terrain(data):
    import rasterio

    with rasterio.open(next(data.rglob("rmnp-dem.tif"))) as file:
        heights = file.read(1, masked=True)
    mesh = mesh_heights(heights, 60)
    assert judge_mesh(heights.astype(float).filled(np.nan), mesh) <= mesh.error + 1e-5
    assert 55 < mesh.error <= 60


@pytest.mark.parametrize(("shape", "most"), [((513, 513), 2), ((300, 700), 60), ((2, 2), 2)])
def test_a_plane_takes_few_triangles(shape, most):
    y, x = np.mgrid[: shape[0], : shape[1]]
    mesh = mesh_heights(3 * x - 2 * y, 0.01)
    assert len(mesh.triangles) <= most
    assert judge_mesh(3 * x - 2 * y, mesh) < 1e-9


def test_a_strip_costs_no_square():
    mesh = mesh_heights(np.zeros((2, 100_000), np.uint8), 0)
    assert mesh.positions.max(axis=0).tolist() == [99_999, 1, 0]
    assert thinness(mesh) <= 8


@pytest.mark.parametrize("kind", [bool, np.uint8, ">i2", np.int64, np.float16, np.float64])
def test_no_error_means_none(kind):
    heights = np.random.default_rng(0).integers(0, 2, (19, 23)).astype(kind)
    mesh = mesh_heights(heights, 0)
    assert judge_mesh(heights, mesh) == mesh.error == 0


def test_rounding_to_float32_counts():
    heights = 8000 + np.random.default_rng(0).random((33, 33)) * 0.004
    mesh = mesh_heights(heights, 0.002)
    assert judge_mesh(heights, mesh) <= mesh.error <= 0.002
    mesh = mesh_heights(heights, 0)
    assert 0 < judge_mesh(heights, mesh) <= mesh.error < 0.00025


def test_frame_and_cell_size():
    mesh = mesh_heights(np.array([[1, 2], [3, 4]]), 0, cell_size=(10, 20))
    assert sorted(mesh.positions.tolist()) == [[0, 0, 3], [0, 20, 1], [10, 0, 4], [10, 20, 2]]


def test_holes_survive_any_tolerance():
    heights = hills(np.random.default_rng(3), (40, 50), voids=True)
    judge_mesh(heights, mesh_heights(heights, np.inf))
    assert mesh_heights(np.full((5, 9), np.nan), 1).triangles.shape == (0, 3)


@pytest.mark.parametrize(
    "change",
    [
        {"heights": np.zeros(9)},
        {"heights": np.zeros((1, 9))},
        {"heights": [[1, 2], [3]]},
        {"heights": np.zeros((3, 3), complex)},
        {"heights": np.full((3, 3), np.inf)},
        {"heights": np.full((3, 3), -3.4e38)},
        {"heights": np.broadcast_to(0, (40_000, 40_000))},
        {"max_error": -1},
        {"max_error": np.nan},
        {"max_error": "1"},
        {"quality": "best"},
        {"cell_size": 0},
        {"cell_size": (1, 2, 3)},
    ],
)
def test_bad_arguments_are_refused(change):
    with pytest.raises(QuadTerraError):
        mesh_heights(**{"heights": np.zeros((3, 3)), "max_error": 1, **change})
