"""Odd but ordinary terrain, from its file through edits and a horizon to a saved world."""

import numpy as np
import pytest
from helpers.rasters import geotiff, heights, hills
from numpy.testing import assert_array_equal
from quadterra import core

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LANDS = {
    "2 x 2": hills(2, 2),
    "strip": hills(2, 1500),
    "upright strip": hills(1500, 2),
    "flat": np.zeros((40, 40), "f4"),
    "below the sea": -hills(40, 40),
    "spike": np.pad(np.float32([[8000]]), 20),
    "void": np.full((40, 40), np.nan, "f4"),
}


@pytest.fixture(params=LANDS)
def land(request):
    return LANDS[request.param]


def test_it_is_read_edited_and_saved_under_any_path(tmp_path, land):
    folder = tmp_path / "地形 #1 ü"
    folder.mkdir()
    terrain = core.load(geotiff(folder / "высота 1.tif", land), material_rules="natural")
    core.edits.raise_ground(terrain, core.Rect(-9, -9, 2000, 2000), 2)
    core.save_world(terrain, folder / "мой мир")
    again = core.open_world(folder / "мой мир")["высота 1"]
    assert_array_equal(heights(again), land + 2)
    core.edits.smooth(again, core.Circle(0, 0, 3000))
    assert_array_equal(np.isnan(heights(again)), np.isnan(land))


def test_it_is_smoothed_within_half_a_step(land):
    whole = np.rint(land)
    found = heights(core.from_heights(whole, deterrace=True))
    assert_array_equal(np.rint(found), whole)


def test_a_horizon_closes_round_it_and_leaves_it_alone(land):
    terrain = core.from_heights(land, 10)
    site = terrain.bounds
    if np.isnan(land).all():
        with pytest.raises(core.QuadTerraError, match="no ground"):
            core.extend_horizon(terrain, horizon=1000)
        return
    core.extend_horizon(terrain, horizon=1000)
    assert_array_equal(terrain.window(site)[::-1], land)
    assert np.isfinite(terrain.window(site.grown(100))).all()
