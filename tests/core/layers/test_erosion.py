import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core import Circle, Rect, edits, layers
from quadterra.core.cli import main
from quadterra.core.layers import erosion
from quadterra.core.settings import ReadSettings
from quadterra.core.sources import load_steps
from quadterra.core.support.steps import finish
from quadterra.core.terrain.stack.refreshing import is_stale, refresh_steps
from reference.water import blobs, pooled

HILLS = blobs(65)
SITE = Rect(0, 0, 65, 65)
MAPS = "flow", "wear", "deposit"


@pytest.fixture(scope="module")
def land():
    return core.erode_heights(HILLS, 32)


@pytest.fixture(scope="module")
def eroded_once():
    terrain = core.from_heights(HILLS, cell_size=32)
    terrain.layers.append(layers.Erosion())
    layers.refresh(terrain)
    return terrain


@pytest.fixture
def terrain(eroded_once):
    return eroded_once.copy()


def test_the_layer_gives_what_the_function_does_and_leaves_no_trace(terrain, land):
    assert_allclose(terrain.window(SITE)[::-1], land.heights, atol=1e-4)
    for name in MAPS:
        shades = terrain.map_window(name, SITE)[::-1].ravel()
        ranked = shades[np.argsort(getattr(land, name).ravel())]
        assert (ranked[0], ranked[-1]) == (0, 1) and (np.diff(ranked) >= 0).all()
        assert_array_equal(
            terrain.map_window(name, Rect(0, 0, 33, 33), 1),
            terrain.map_window(name, SITE)[::2, ::2],
        )
    before = terrain.fingerprint(SITE, 0, "flow")
    layers.hide(terrain, 0)
    assert_array_equal(terrain.window(SITE)[::-1], HILLS)
    assert not terrain.map_window("flow", SITE).any()
    assert terrain.fingerprint(SITE, 0, "flow") != before


def test_only_other_ground_or_settings_put_it_out_of_date(terrain):
    layers.fade(terrain, 0, 0.5)
    terrain.palette.push(core.Material((1, 0, 0, 1), "red"))
    terrain.write_materials(Rect(0, 0, 4, 4), np.ones((4, 4), np.uint16))
    terrain.layers.append(above := layers.Sculpt())
    edits.raise_ground(terrain, Circle(30, 30, 5), 9, layer=above)
    assert not is_stale(terrain, 0)
    terrain.layers[0] = terrain.layers[0].replace(seed=1)
    assert is_stale(terrain, 0)
    terrain.layers[0] = terrain.layers[0].replace(seed=0)
    terrain.layers.reverse()
    assert is_stale(terrain, 1)

    old, steps = terrain.layers[1], refresh_steps(terrain)
    assert {next(steps).stage for _ in range(20)} == {"Eroding"}
    steps.close()
    assert terrain.layers[1] is old
    layers.refresh(terrain)
    assert not is_stale(terrain, 1)


def test_a_mask_fades_the_heights_and_the_maps(terrain):
    whole, before = terrain.window(SITE), terrain.fingerprint(SITE, 0, "wear")
    mask = layers.Field(1).written(Rect(0, 0, 30, 65), np.zeros((65, 30), np.float32))
    terrain.layers[0] = terrain.layers[0].replace(mask=mask)
    assert_array_equal(terrain.window(SITE), np.c_[HILLS[::-1, :30], whole[:, 30:]])
    assert not terrain.map_window("wear", SITE)[:, :30].any() and not is_stale(terrain, 0)
    assert terrain.fingerprint(SITE, 0, "wear") != before


def test_a_world_keeps_the_result_and_the_maps(terrain, tmp_path):
    core.save_world(terrain, tmp_path)
    again = core.load(tmp_path)
    assert not is_stale(again, 0)
    assert_array_equal(again.window(SITE), terrain.window(SITE))
    for name in MAPS:
        assert_array_equal(again.map_window(name, SITE), terrain.map_window(name, SITE))
        assert again.fingerprint(SITE, 0, name) == terrain.fingerprint(SITE, 0, name)


def test_a_horizon_stays_coarse_and_as_it_was(terrain, land):
    core.extend_horizon(terrain, horizon=20_000)
    layers.refresh(terrain)
    bare = terrain.beneath(0)
    assert terrain.regions.entries.keys() == bare.regions.entries.keys()
    change = terrain.window(SITE.grown(80)) - bare.window(SITE.grown(80))
    assert_allclose(change, np.pad((land.heights - HILLS)[::-1], 80), atol=1e-3)


def test_ground_past_the_limit_is_eroded_on_a_coarser_level(land, monkeypatch):
    monkeypatch.setattr(erosion, "MAX_SAMPLES", 70**2)
    terrain = core.from_heights(blobs(129), cell_size=16)
    terrain.layers.append(layers.Erosion(0.5, 0))
    layers.refresh(terrain)
    assert_allclose(terrain.window(terrain.bounds)[::-2, ::2], land.heights, atol=1e-3)


def test_fans_spread_over_the_level_base_of_a_sculpted_hill():
    terrain = core.from_heights(np.zeros((65, 65)), cell_size=16)
    terrain.layers += [hill := layers.Sculpt(), layers.Erosion()]
    edits.raise_ground(terrain, Circle(32, 32, 16), 120, falloff=16, layer=hill)
    layers.refresh(terrain)
    heights = terrain.window(SITE)
    assert heights[terrain.beneath(1).window(SITE) == 0].max() > 0.5
    assert not pooled(heights)


def test_the_command_erodes_as_the_function_does(land, tmp_path):
    np.save(source := tmp_path / "hills.npy", HILLS)
    quick = ["--cell-size", "32", "--quality", "draft", "--max-error", "1"]
    assert main(["build", str(source), "--out", str(tmp_path / "a"), "--erode", "0.5", *quick]) == 0
    np.save(tmp_path / "eroded.npy", land.heights)
    assert main(["verify", str(tmp_path / "a"), str(tmp_path / "eroded.npy")]) == 0
    assert main(["verify", str(tmp_path / "a"), str(source), *quick[:2], "--erode", "0.5"]) == 0
    assert main(["verify", str(tmp_path / "a"), str(source), *quick[:2]]) == 1
    assert main(["build", str(source), "--out", str(tmp_path / "b"), "--erode", "7"]) == 2


def test_heightmaps_weights_and_blocks_are_of_the_eroded_ground(eroded_once, land, tmp_path):
    terrain = core.from_heights(HILLS, cell_size=32)
    terrain.layers = (layers.Erosion(), layers.Scatter("pine"))
    terrain.rules.append(core.Rule(terrain.palette.push(core.natural_material("sand")), map="flow"))
    core.write_heightmap(terrain, tmp_path / "land.tif")
    assert_allclose(core.load(tmp_path / "land.tif").window(SITE)[::-1], land.heights, atol=1e-4)
    assert core.write_material_weights(terrain, tmp_path / "masks")  # Only streams have any.
    blocks = core.blocky(terrain, cell_height=1)
    assert_allclose(blocks.window(SITE)[::-1], land.heights, atol=0.501)
    assert "without pine" in blocks.notices[-1] and is_stale(terrain, 0)


def test_the_command_erodes_beneath_roads_and_before_blocks(land, tmp_path):
    terrain = core.from_heights(HILLS, cell_size=32)
    core.write_heightmap(terrain, tmp_path / "hills.tif")
    blocks = finish(
        load_steps([tmp_path / "hills.tif"], ReadSettings(blocky=True, block_height=1), erode=0.5)
    )
    assert_allclose(blocks.window(SITE)[::-1], land.heights, atol=0.501)
    terrain.layers.append(layers.Road([(0, 1024, 70), (2048, 1024, 70)]))
    core.save_world(terrain, tmp_path / "world")
    eroded = finish(load_steps([tmp_path / "world"], ReadSettings(), erode=0.5))
    layers.refresh(eroded)
    assert_array_equal(eroded.window(SITE)[32], 70)
    assert_allclose(eroded.window(SITE)[:20], land.heights[::-1][:20], atol=1e-4)
