"""The compact mesher, judged by the rasteriser that is written out in the draft's tests."""

import dataclasses
import os

import numpy as np
import pytest
from quadterra.core.meshing.heights.collapse import blocks
from quadterra.core.meshing.heights.collapse.fans import FanTriangles, lift_range
from quadterra.core.meshing.heights.collapse.mesher import collapse
from quadterra.core.meshing.heights.draft import mesh_draft, survey, triangulate
from quadterra.core.meshing.heights.mesher import mesh_heights
from quadterra.core.meshing.heights.patch import Patch
from test_draft import hills, judge, judge_mesh, patch_of, thinness


def vertices(mesh):
    return list(zip(mesh.columns.tolist(), mesh.rows.tolist(), mesh.z.tolist(), strict=True))


def boundary(mesh):
    at = vertices(mesh)
    edges = {(at[t[i - 1]], at[t[i]]) for t in mesh.triangles.tolist() for i in range(3)}
    return edges - {(b, a) for a, b in edges}


@pytest.mark.parametrize("seed", range(30))
def test_error_is_true_and_measured_at_any_size(seed):
    rng = np.random.default_rng(seed)
    shape = (65, 65) if seed < 4 else rng.integers(2, rng.choice([9, 40, 90]), 2)
    heights = hills(rng, shape, voids=seed % 2)
    max_error = rng.choice([0.3, 1, 3, 20])
    mesh = mesh_heights(heights, max_error, "compact", cell_size=1)
    true = judge_mesh(heights, mesh)
    assert true <= mesh.error <= max_error
    assert mesh.error == pytest.approx(true, rel=1.1e-3, abs=1e-4)
    assert thinness(mesh) <= 8
    assert (mesh.positions.dtype, mesh.triangles.dtype) == (np.float32, np.int32)


@pytest.mark.parametrize("seed", range(30))
def test_weights_pins_and_boundaries_hold_on_uneven_cells(seed):
    rng = np.random.default_rng(seed)
    shape = (33, 33) if seed % 3 == 0 else rng.integers(10, 34, 2)
    z = hills(rng, shape, voids=seed % 2)
    weights = np.where(rng.random(shape) < 0.05, 4, 1).astype(np.float32)
    pinned = rng.random(shape) < 0.02
    xs, ys = 5e5 + np.arange(shape[1]) * 30.0, np.arange(shape[0]) * rng.uniform(15, 60)
    xs[-1] -= rng.uniform(0, 25)
    patch = Patch(z, xs, ys, rng.choice([0.6, 2, 12]), weights, pinned)
    draft = triangulate(patch, survey(patch, 32))
    mesh = collapse(patch, draft)

    errors = judge(z, mesh.columns, mesh.rows, mesh.z, mesh.triangles)
    assert (errors * weights).max() <= patch.tolerance + 1e-5
    assert len(mesh.triangles) < len(draft.triangles)
    assert boundary(mesh) == boundary(draft)
    assert {v for v in vertices(draft) if pinned[v[1], v[0]]} <= set(vertices(mesh))

    def slivers(mesh):
        corners = np.stack([xs[mesh.columns], ys[mesh.rows]], axis=1)[mesh.triangles]
        sides = corners - np.roll(corners, 1, axis=1)
        twice = sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]
        thin = corners[(sides**2).sum(axis=2).max(axis=1) > 8 * twice]
        return set(map(bytes, thin))

    assert slivers(mesh) <= slivers(draft)


@pytest.mark.parametrize("shape", [(33, 33), (20, 27)])
def test_pinned_samples_become_vertices(shape):
    pinned = np.random.default_rng(0).random(shape) < 0.03
    z = np.zeros(shape, np.float32)
    patch = dataclasses.replace(patch_of(z, 1), pinned=pinned)
    mesh = collapse(patch, triangulate(patch, survey(patch, 32)))
    judge(z, mesh.columns, mesh.rows, mesh.z, mesh.triangles)
    assert {(x, y, 0) for y, x in np.argwhere(pinned).tolist()} <= set(vertices(mesh))


@pytest.mark.parametrize("seed", range(20))
def test_the_lift_range_is_what_the_samples_allow(seed):
    rng = np.random.default_rng(seed)
    reach = rng.choice([2, 5, 20, 150])
    z = rng.normal(0, 1, (2 * reach + 1,) * 2).astype(np.float32)
    ring = np.array([(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)])
    ring = ring * reach * 2 // 3 + rng.integers(-(reach // 5), reach // 5 + 1, (8, 2))
    a = np.vstack([ring.T, rng.normal(0, 1, 8)]).astype(np.float32)
    b = np.roll(a, -1, axis=1)
    least, most = lift_range(
        patch_of(z, 9), np.array([z.size // 2]), FanTriangles(np.zeros(8, int), a, b)
    )

    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    lows, highs = [], []
    for (ax, ay, az), (bx, by, bz) in zip(a.T.tolist(), b.T.tolist(), strict=True):
        area, to_a, to_b = ax * by - ay * bx, x * by - y * bx, ax * y - ay * x
        inside = (to_a >= 0) & (to_b >= 0) & (to_a + to_b < area)
        gap = (z - z[reach, reach] - (to_a * az + to_b * bz) / area)[inside]
        share = 1 - (to_a + to_b)[inside] / area
        lows.append(((gap - 9) / share).max())
        highs.append(((gap + 9) / share).min())
    assert max(lows) <= least[0] <= max(lows) + 0.002
    assert min(highs) >= most[0] >= min(highs) - 0.002


def test_blocks_join_and_ignore_the_number_of_cores(monkeypatch):
    monkeypatch.setattr(blocks, "SMALL", 100)
    monkeypatch.setattr(blocks, "BLOCK", 900)
    heights = hills(np.random.default_rng(5), (70, 110), voids=True)
    meshes = []
    for cores in (1, 3):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        meshes.append(mesh_heights(heights, 0.4, "compact"))
    assert np.array_equal(meshes[0].positions, meshes[1].positions)
    assert np.array_equal(meshes[0].triangles, meshes[1].triangles)
    assert judge_mesh(heights, meshes[0]) <= 0.4
    assert len(meshes[0].triangles) < 0.6 * len(mesh_heights(heights, 0.4).triangles)


def test_real_terrain_takes_far_fewer_triangles_than_its_draft(data):
    import rasterio

    with rasterio.open(data / "heightmaps" / "denali.tif") as file:
        heights = file.read(1)
    mesh = mesh_heights(heights, 80, "compact")
    assert judge_mesh(heights, mesh) <= 80
    assert len(mesh.triangles) < 0.4 * len(mesh_heights(heights, 80).triangles)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("scale", "offset", "max_error"),
    [
        (1, 0, 0),
        (1, 0, np.inf),
        (1e-3, 8000, 2e-3),
        (1e12, 0, 1e12),
        (1e12, 0, 1e-9),
        (1e-25, 0, 1e-25),
    ],
)
def test_extreme_heights_and_tolerances(scale, offset, max_error):
    heights = hills(np.random.default_rng(2), (40, 45), voids=True)
    heights[:, :20] = 100
    heights = (heights * np.float64(scale) + offset).astype(np.float32)
    mesh = mesh_heights(heights, max_error, "compact")
    assert judge_mesh(heights, mesh) <= mesh.error + 1e-13 * scale
    assert mesh.error <= max_error
    assert len(mesh.triangles) < len(mesh_heights(heights, max_error).triangles)


def test_cells_too_long_for_the_limit_are_judged_as_squares():
    heights = hills(np.random.default_rng(4), (65, 65))
    draft, mesh = (mesh_heights(heights, 1, q, cell_size=(1, 10)) for q in ("draft", "compact"))
    assert thinness(dataclasses.replace(mesh, positions=mesh.positions / (1, 10, 1))) <= 8
    assert len(mesh.triangles) < 0.7 * len(draft.triangles)


def test_the_draft_is_left_as_it_was():
    patch = patch_of(hills(np.random.default_rng(6), (33, 33)), 1)
    draft, _ = mesh_draft(patch)
    before = vertices(draft), draft.triangles.tolist()
    collapse(patch, draft)
    assert (vertices(draft), draft.triangles.tolist()) == before


def test_nothing_to_mesh():
    assert mesh_heights(np.full((5, 9), np.nan), 1, "compact").triangles.shape == (0, 3)
    assert len(mesh_heights(np.zeros((2, 2)), 1, "compact").triangles) == 2
