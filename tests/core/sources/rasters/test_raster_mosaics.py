"""Several sources in one terrain."""

import pickle

import numpy as np
import pytest
from helpers.rasters import UTM, geotiff, heights, hills, north_up, notices
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra.core.settings import ReadSettings
from quadterra.core.sources import load
from quadterra.core.sources.layering import add_source, add_source_steps
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.fidelity import HAND_EDIT, Fidelity
from quadterra.core.terrain.storage import spill
from quadterra.core.terrain.storage.regions import LazyRegion
from quadterra.core.tree import Rect
from rasterio.warp import transform

LAND = hills(41, 61)


def ground(x, y):
    return 300 + 0.05 * (x - 4e5) + 20 * np.sin((y - 5e6) / 400)


def survey(path, cell, west, north, columns, rows, lift=0, crs=UTM):
    """A GeoTIFF of `ground`, whose corner is given from (400 km, 5000 km) in UTM."""
    place = north_up(cell, 4e5 + west, 5e6 + north) if crs == UTM else north_up(cell, west, north)
    x, y = place @ np.meshgrid(np.arange(columns) + 0.5, np.arange(rows) + 0.5)
    if crs != UTM:
        x, y = np.reshape(transform(crs, UTM, x.ravel(), y.ravel()), (2, rows, columns))
    return geotiff(path, (ground(x, y) + lift).astype("f4"), place, crs)


def misfit(terrain, rect=None):
    x0, y0, x1, y1 = rect = rect or terrain.bounds
    j, i = np.mgrid[y0:y1, x0:x1]
    return terrain.window(rect) - ground(*terrain.georeference.position(i, j))


def steepest(values):
    return max(np.abs(np.diff(values, axis=axis)).max() for axis in (0, 1))


@pytest.mark.parametrize("shared", [0, 1])
def test_adjacent_files_of_any_type(tmp_path, shared):
    land = np.rint(LAND)
    geotiff(tmp_path / "b.tif", land[:, : 30 + shared].astype("i2"))
    geotiff(tmp_path / "a.tif", land[:20, 30:], north_up(west=400_300))
    geotiff(tmp_path / "c.tif", land[20:, 30:].astype("u2"), north_up(10, 400_300, 4_999_800))
    (tmp_path / "readme.txt").write_text("Three sheets")
    terrain = load(tmp_path)
    assert_array_equal(heights(terrain), land)
    assert terrain.georeference == (UTM, (10, 0, 400_005, 0, 10, 4_999_595))


@pytest.mark.parametrize("shared", [0, 1])
@pytest.mark.parametrize("y_runs_north", [False, True])
def test_named_tiles(tmp_path, shared, y_runs_north):
    codes = (LAND * 80).astype("u2")[: 40 + shared, : 60 + shared]
    for x in range(3):
        for y in range(2):
            tile = codes[20 * y : 20 * y + 20 + shared, 20 * x : 20 * x + 20 + shared]
            Image.fromarray(tile).save(tmp_path / f"Isle_X{x}_y{y ^ y_runs_north}.png")
    terrain = load(*tmp_path.iterdir(), height_range=(0, 65535))
    assert_array_equal(heights(terrain), codes)
    assert terrain.name == "Isle"
    (tmp_path / "Isle_X1_y0.png").unlink()
    assert "1 of 3 × 2 tiles are missing" in notices(load(tmp_path))


def test_files_that_do_not_say_where_they_lie(tmp_path):
    np.save(tmp_path / "a.npy", LAND)
    with pytest.raises(QuadTerraError, match=r"a\.npy cannot be joined"):
        load(geotiff(tmp_path / "b.tif", LAND), tmp_path / "a.npy")


@pytest.mark.parametrize("cell", [10, 15, 30, 100])
@pytest.mark.parametrize("side", [-1, 1])
def test_adjacent_files_of_different_resolution_leave_no_gap(tmp_path, cell, side):
    fine = survey(tmp_path / "b.tif", 10, 0, 0, 60, 60)
    count = 600 // cell
    terrain = load(
        survey(tmp_path / "a.tif", cell, side * 600 + (cell == 10), 0, count, count), fine
    )
    assert terrain.cell_size == (10, 10)
    assert terrain.bounds.shape[0] == 60 and 114 <= terrain.bounds.shape[1] <= 121
    assert terrain.facts()["void_cells"] == 0
    assert np.abs(misfit(terrain, Rect(-30, 15, 90, 45).overlap(terrain.bounds))).max() < 0.2


def test_a_site_in_coarse_surroundings_that_disagree(tmp_path):
    site = survey(tmp_path / "site.tif", 1, 0, 0, 200, 200)
    terrain = load(survey(tmp_path / "far.tif", 30, -3000, 3000, 200, 200, lift=8), site)
    assert_array_equal(terrain.window(Rect(0, 0, 200, 200)), heights(load(site))[::-1])
    near = misfit(terrain, Rect(0, 0, 200, 200).grown(300))
    assert steepest(near) < 0.4
    assert_allclose(near[0], 8, atol=0.05)
    assert terrain.leaf_count < np.prod(terrain.bounds.shape) / 50
    assert terrain.finest_level(Rect(1000, 1000, 1100, 1100)) == 4


def test_three_resolutions(tmp_path):
    survey(tmp_path / "a.tif", 64, -3200, 3200, 100, 100, lift=-5)
    survey(tmp_path / "b.tif", 1, 0, 0, 100, 100)
    survey(tmp_path / "c.tif", 8, -400, 96, 80, 80, lift=4)
    assert steepest(misfit(load(tmp_path), Rect(-600, -600, 500, 500))) < 0.6


def test_a_layer_in_degrees(tmp_path):
    terrain = load(survey(tmp_path / "site.tif", 10, 0, 0, 50, 50))
    far = survey(tmp_path / "far.tif", 0.001, 7.68, 45.18, 100, 80, crs="EPSG:4326")
    add_source(terrain, far)
    assert np.abs(misfit(terrain, Rect(-200, -200, 200, 200))).max() < 0.5


def test_better_data_bends_what_is_round_it(tmp_path):
    terrain = load(survey(tmp_path / "a.tif", 2, 0, 0, 200, 200))
    better = survey(tmp_path / "b.tif", 2, 150, -150, 40, 40, lift=3)
    add_source(terrain, better, fidelity=Fidelity.FEATURES)
    assert_allclose(misfit(terrain, Rect(75, 85, 115, 125)), 3, atol=1e-4)
    assert steepest(misfit(terrain)) < 0.6
    assert_allclose(misfit(terrain)[0], 0, atol=1e-4)


def test_importing_again_keeps_hand_edits(tmp_path):
    site = survey(tmp_path / "site.tif", 1, 0, 0, 100, 100)
    far = survey(tmp_path / "far.tif", 16, -800, 800, 100, 100, lift=5)
    terrain = load(site, far)
    for rect in Rect(40, 40, 50, 50), Rect(300, 300, 310, 310):
        terrain.write(rect, np.full(rect.shape, 999, "f4"), fidelity=HAND_EDIT)
    area = Rect(-250, -250, 350, 350)
    before = terrain.window(area)
    for path in site, far:
        add_source(terrain, path)
        assert_allclose(terrain.window(area), before, atol=0.01)


def test_importing_an_image_again_replaces_all_but_hand_edits(tmp_path):
    codes = (LAND * 80).astype("u2")
    Image.fromarray(codes).save(tmp_path / "a.png")
    terrain = load(tmp_path / "a.png", cell_size=3, height_range=(0, 65535))
    terrain.write(Rect(5, 0, 9, 2), np.zeros((2, 4), "f4"), fidelity=HAND_EDIT)
    Image.fromarray(codes + 7).save(tmp_path / "a.png")
    add_source(terrain, tmp_path / "a.png", height_range=(0, 65535))
    codes += 7
    codes[-2:, 5:9] = 0
    assert_array_equal(heights(terrain), codes)


def test_a_cancelled_layer_changes_nothing(tmp_path):
    terrain = load(geotiff(tmp_path / "a.tif", LAND))
    steps = add_source_steps(
        terrain, [geotiff(tmp_path / "b.tif", hills(600, 9, 1))], ReadSettings()
    )
    next(step for step in steps if step.stage == "Reading" and step.done)
    steps.close()
    assert_array_equal(heights(terrain), LAND)


def test_a_large_source_lives_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    land = hills(520, 600)
    land[5:9] = np.nan
    terrain = load(geotiff(tmp_path / "a.tif", land))
    (tmp_path / "a.tif").unlink()
    assert all(isinstance(entry, LazyRegion) for entry in terrain.regions.entries.values())
    assert_array_equal(heights(terrain.copy()), land)
    assert_array_equal(heights(pickle.loads(pickle.dumps(terrain))), land)


def test_tiles_may_name_y_first(tmp_path):
    land = hills(16, 24)
    for y, x in np.ndindex(2, 3):
        np.save(tmp_path / f"Galaxy_y{y}_x{x}.npy", land[8 * y : 8 * y + 8, 8 * x : 8 * x + 8])
    assert_array_equal(heights(load(tmp_path)), land)
