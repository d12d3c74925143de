"""A base is made from its sources alone, and reading unchanged files again changes nothing."""

import itertools

import numpy as np
import pytest
from helpers.rasters import UTM, geotiff, north_up
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra import core
from quadterra.core import Circle, Fidelity, Rect, edits, layers
from quadterra.core.terrain import stored


def survey(path, cell, west, north, columns, rows, lift=0):
    place = north_up(cell, 4e5 + west, 5e6 + north)
    x, y = place @ np.meshgrid(np.arange(columns) + 0.5, np.arange(rows) + 0.5)
    ground = 300 + 90 * np.sin(x / 310) * np.cos(y / 270) + lift
    return geotiff(path, ground.astype("f4"), place, UTM)


def state(terrain):
    header = stored.dump(terrain)[0]
    return header["regions"], header["layers"], terrain.bounds, list(terrain.palette)


def whole(terrain):
    return terrain.window(terrain.bounds)


@pytest.fixture
def files(tmp_path):
    """A site, and two coarse tiles that meet under it."""
    return [
        survey(tmp_path / "site.tif", 30, 0, 0, 40, 40),
        survey(tmp_path / "west.tif", 120, -3000, 2400, 30, 50, lift=9),
        survey(tmp_path / "east.tif", 120, 600, 2400, 30, 50, lift=9),
    ]


def test_sources_give_the_same_base_in_any_order_and_when_read_again(files):
    site, *around = files
    together = core.load(*files)
    for order in itertools.permutations(around):
        terrain = core.load(site)
        for path in order:
            core.add_source(terrain, path)
        assert terrain.bounds == together.bounds
        assert_array_equal(whole(terrain), whole(together))
        before = state(terrain)
        core.reload(terrain)
        core.add_source(terrain, order[0])
        core.add_source(terrain, site)
        assert state(terrain) == before


@pytest.mark.parametrize("origin", ["file", "world"])
def test_edits_on_a_surveys_rim_keep_the_blend_and_a_horizon_stays(files, tmp_path, origin):
    terrain = core.load(files[0])
    if origin == "world":
        core.save_world(terrain, tmp_path / "world")
        terrain = core.load(tmp_path / "world")
    better = survey(tmp_path / "b.tif", 30, 300, -300, 12, 12, lift=6)
    core.add_source(terrain, better, fidelity=Fidelity.FEATURES)
    core.add_source(terrain, files[1])
    edits.raise_ground(terrain, Circle(10, 22, 4), 3, falloff=4)
    edits.cut_hole(terrain, Circle(-40, 22, 3))
    core.extend_horizon(terrain, horizon=900)
    before = state(terrain)
    core.reload(terrain)
    assert state(terrain) == before

    old = terrain.window(Rect(0, 0, 40, 40))
    survey(better, 30, 300, -300, 12, 12, lift=8)
    core.reload(terrain)
    moved = terrain.window(Rect(0, 0, 40, 40)) - old
    assert (moved[22, 10], moved[22, 18]) == (0, pytest.approx(2, abs=1e-3))


def test_adding_a_source_keeps_what_a_changed_file_or_a_write_gave(files, tmp_path):
    terrain = core.load(files[0])
    core.add_source(terrain, survey(tmp_path / "t.tif", 30, 1200, 0, 9, 9))
    core.add_source(terrain, survey(tmp_path / "t.tif", 30, -300, 0, 10, 9))
    terrain.write(Rect(5, 5, 7, 7), np.zeros((2, 2)))
    files[0].unlink()
    before = whole(terrain)
    core.add_source(terrain, survey(tmp_path / "u.tif", 30, -300, -600, 10, 9))
    assert_array_equal(whole(terrain)[25:], before[25:])
    assert (whole(terrain)[5, 15], np.isnan(before[-1]).any()) == (0, False)


@pytest.mark.parametrize("kind", ["heights", "voxels"])
def test_merged_and_removed_materials_stay_so(tmp_path, kind):
    indices = np.arange(32).reshape(4, 8) % 4 + 1
    if kind == "voxels":
        np.save(tmp_path / "a.npy", indices[None])
        terrain = core.load(tmp_path / "a.npy")
    else:
        np.save(tmp_path / "a.npy", np.eye(4, 8))
        Image.fromarray(indices.astype("u1")).save(tmp_path / "m.png")
        terrain = core.load(tmp_path / "a.npy", material_map=tmp_path / "m.png")
    terrain.palette = core.Palette([core.Material((1, 0, 0, 1), "red"), terrain.palette.get(4)])
    terrain.remap_materials(np.array([0, 1, 0, 1, 2]))
    for _ in range(2):
        core.reload(terrain)
        assert terrain.material_window(Rect(0, 0, 4, 1)).tolist() == [[1, 0, 1, 2]]
        assert [material.name for material in terrain.palette] == ["red", "Material 4"]


def test_the_layers_and_the_horizon_follow_a_new_seed():
    def land(seed):
        terrain = core.generate(seed=seed, size=65, preset="mountains")
        terrain.layers.append(layers.Sculpt())
        edits.raise_ground(terrain, Circle(20, 20, 5), 7, layer=0)
        edits.flatten(terrain, Circle(40, 40, 5), 30, layer=0)
        core.extend_horizon(terrain, horizon=500)
        return terrain

    terrain, expected = land(1), land(2)
    core.regenerate(terrain, seed=2)
    assert_array_equal(whole(terrain), whole(expected))
    names = [
        np.array(["", *(m.name for m in t.palette)])[t.material_window(t.bounds)]
        for t in (terrain, expected)
    ]
    assert_array_equal(*names)
    with pytest.raises(core.QuadTerraError, match="not made by the generator"):
        core.regenerate(core.from_heights(np.eye(3)), seed=1)


def test_a_terrain_that_was_written_over_its_source_does_not_get_its_layers_twice(files):
    terrain = core.load(files[0])
    terrain.layers.append(layers.Stamp([[5]], 300, 300, 200))
    before = whole(terrain)
    core.write_heightmap(terrain, files[0])
    core.reload(terrain)
    assert_allclose(whole(terrain), before)
