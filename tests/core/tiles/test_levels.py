"""What coarse height tiles cost, and what the finest keep to."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core.meshing.heights.envelope import error_bounds, halved_envelope
from quadterra.core.meshing.heights.patch import GridMesh
from quadterra.core.support.steps import finish
from quadterra.core.tiles.heights import sampling
from quadterra.core.tiles.verifying import verify_steps
from reference.tiles import check_promises, landscape, rasterise


def build(heights, cell=1, **settings):
    return core.build(core.from_heights(heights, cell), **{"textures": False} | settings)


def surface(tiles, shape, cell=1):
    return np.fmax.reduce([rasterise(tiles.mesh(tile), shape, cell) for tile in tiles.leaves()])


def hills(size, wavelength=40):
    y, x = np.mgrid[:size, :size] * (2 * np.pi / wavelength)
    return (20 * np.sin(x) * np.cos(0.7 * y) + 6 * np.sin(2.3 * x + 3.1 * y)).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_an_envelope_bounds_the_error_of_any_mesh(seed):
    z = landscape(seed, (49, 65), voids=seed % 2)
    envelope = halved_envelope(halved_envelope(np.stack([z[::-1]] * 2)))
    drawn = core.mesh_heights(landscape(seed + 1, envelope.shape[1:]), 6, "compact", cell_size=4)
    columns, rows = (drawn.positions[:, :2].T / 4).astype(np.int32)
    bounds = error_bounds(envelope, GridMesh(columns, rows, drawn.positions[:, 2], drawn.triangles))
    for triangle, bound in zip(drawn.triangles, bounds, strict=True):
        alone = rasterise(core.Mesh(drawn.positions, triangle[None], 0), z.shape, 1)
        assert np.fmax.reduce(abs(alone - z), None, initial=0) <= bound + 1e-3
    assert np.isfinite(bounds).mean() > 0.3


def test_the_envelope_of_a_plane_is_the_plane():
    plane = np.add.outer(3 * np.arange(17), -2 * np.arange(9)).astype(np.float32)
    assert (halved_envelope(np.stack([plane, plane])) == plane[::2, ::2]).all()


@pytest.mark.parametrize("seed", range(7))
def test_promises_hold_for_tiles_made_from_summaries(seed, monkeypatch):
    monkeypatch.setitem(sampling.FINER_LEVELS, 8, seed % 2)
    monkeypatch.setattr(sampling, "MAX_BLOCK_LEVELS", 1)
    monkeypatch.setattr("quadterra.core.tiles.heights.summaries.SIDE", 8)
    shape = tuple(np.random.default_rng(seed).integers(34, 66, 2))
    heights = landscape(seed, shape, voids=seed % 3 == 0)
    quality = "draft" if seed % 5 == 4 else "compact"
    tiles = build(heights, max_error=2, tile_size=8, quality=quality, textures=seed < 3)
    assert tiles.computed["summarise"] > 4
    check_promises(tiles, heights, (1, 1), 2)
    assert finish(verify_steps(tiles, tiles.terrain)) == []


@pytest.mark.parametrize("seed", range(4))
def test_locked_seams_hold_across_blocks(seed, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_BLOCK_LEVELS", 1)
    heights = landscape(seed, (50, 41), voids=seed % 2)
    check_promises(build(heights, max_error=2, tile_size=8, seams="locked"), heights, (1, 1), 2)


def test_a_peak_between_coarse_samples_does_not_set_the_error():
    heights = hills(129)
    heights[37::32, 21::32] += 60
    tiles = build(heights, max_error=0.2, tile_size=32)
    assert tiles.depth_count == 3
    assert tiles.root.error < 4


def test_each_level_has_about_a_third_of_the_triangles_of_the_next():
    tiles = build(hills(257), max_error=0.1, tile_size=32)
    counts = [sum(t.triangle_count for t in tiles.at_depth(d)) for d in range(tiles.depth_count)]
    assert len(counts) == 4
    assert all(2 < step < 5 for step in np.divide(counts[1:], counts[:-1]))


@pytest.mark.parametrize(("max_error", "size"), [(0.2, 64), (2, 128)])
def test_the_tile_size_follows_the_data_and_the_root_is_light(max_error, size):
    heights = hills(257)
    tiles = build(heights, max_error=max_error)
    assert tiles.span[0] == size
    assert 1000 < np.mean([tile.triangle_count for tile in tiles.leaves()]) < 6000
    assert tiles.root.triangle_count <= 500
    assert np.nanmax(abs(rasterise(tiles.mesh(tiles.root), (257, 257), 1) - heights)) <= (
        tiles.root.error
    )
    assert finish(verify_steps(tiles, tiles.terrain)) == []


def test_a_tile_that_declares_a_texel_is_no_finer_than_that():
    terrain = core.from_heights(hills(129), cell_size=4)
    bare = core.build(terrain, max_error=0.05, tile_size=16).root
    stripes = 1 + np.indices((129, 129))[0] % 2
    for color in (1, 0, 0), (0, 0, 1):
        terrain.palette.add(core.Material(color))
    terrain.write_materials(terrain.bounds, stripes)
    painted = core.build(terrain, max_error=0.05, tile_size=16).root
    assert painted.error == pytest.approx(16, rel=0.01)
    assert painted.triangle_count < bare.triangle_count / 2


def test_a_player_on_the_island_sees_several_levels():
    terrain = core.generate(cell_size=4)
    tiles = core.build(terrain)
    errors = sorted({tile.error for tile in tiles if tile.children})
    assert errors[0] < 3 * tiles.max_error
    ground = terrain.window(core.Rect(100, 256, 101, 257)).item()
    seen = core.Chooser(tiles).choose((400, 1024, max(ground, 0) + 2))
    assert any(tile.children for tile in seen)
    assert any(not tile.children for tile in seen)


@pytest.mark.parametrize("quality", ["draft", "compact"])
@pytest.mark.parametrize("seams", ["skirt", "locked"])
def test_level_ground_stays_level(quality, seams):
    heights = np.maximum(hills(97, 70), -3.5)
    heights[10:22, 12:23] = 9.25
    tiles = build(heights, max_error=5, tile_size=16, quality=quality, seams=seams)
    squares = np.lib.stride_tricks.sliding_window_view(np.pad(heights, 2, "edge"), (5, 5))
    level, off = np.ptp(squares, axis=(2, 3)) == 0, abs(surface(tiles, heights.shape) - heights)
    assert level[12:20, 14:21].all()
    assert off[level].max() <= 0.005
    assert 2 < off.max() <= 5


@pytest.mark.parametrize("quality", ["draft", "compact"])
def test_the_finest_tiles_keep_to_a_road(quality):
    terrain = core.from_heights(hills(97))
    terrain.layers.append(core.layers.Road([(5, 10, 0), (50, 40, 6), (90, 45, 2)], width=6))
    tiles = core.build(terrain, max_error=30, quality=quality, tile_size=8)
    ground, caps = (w(terrain.bounds)[::-1] for w in (terrain.window, terrain.tolerance_window))
    off = abs(surface(tiles, ground.shape) - ground)
    assert np.isfinite(caps).sum() > 400
    assert off[np.isfinite(caps)].max() <= 0.05
    assert off.max() > 5


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("voids", [1, 3])
def test_void_rows_on_the_edge_cost_coarse_tiles_no_ground(turned, voids):
    heights = hills(257 + voids)[:, :40]
    heights[:voids] = np.nan
    heights = heights.T[::-1, ::-1] if turned else heights
    for tile in (tiles := build(heights, tile_size=8, max_error=3, quality="draft")):
        if tiles.depth(tile) == 0:
            covered = ~np.isnan(rasterise(tiles.mesh(tile), heights.shape, 1))
    assert covered[~np.isnan(heights)].all()


def test_small_holes_cost_coarse_tiles_nothing():
    heights = hills(129)
    whole = build(heights, max_error=0.5, tile_size=32).root
    heights[np.random.default_rng(0).random(heights.shape) < 0.01] = np.nan
    assert (
        build(heights, max_error=0.5, tile_size=32).root.triangle_count < 2 * whole.triangle_count
    )
