"""Where seas, lakes and rivers have water, and how high."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core.layers import Field, Lake, River, Sea
from quadterra.core.terrain.drainage.flooding import joined_to
from quadterra.core.terrain.heights.terrain import HeightTerrain
from quadterra.core.terrain.stack.water import Waters


def land(heights, *layers):
    terrain = HeightTerrain()
    terrain.write(core.Rect(0, 0, *heights.shape[::-1]), np.float32(heights))
    terrain.layers += layers
    return terrain


def two_bowls():
    """In a plateau at 10 m, around (100, 100) and (300, 100). The first has a notch at 7 m."""
    y, x = np.mgrid[:201, :401]
    heights = np.minimum(np.minimum(np.hypot(x - 100, y - 100), np.hypot(x - 300, y - 100)) / 8, 10)
    heights[:100, 100] = np.minimum(heights[:100, 100], 7)
    return heights, x


def water(terrain):
    found = terrain.water_window(terrain.bounds)
    return np.full(terrain.bounds.shape, np.nan) if found is None else found


@pytest.mark.parametrize("seed", range(6))
def test_flooding_reaches_what_a_search_does(seed):
    is_open = np.random.default_rng(seed).random((40, 50)) < 0.35 + seed / 30
    is_open[20, 25] = True
    reached, waiting = np.zeros_like(is_open), [(20, 25)]
    while waiting:
        y, x = waiting.pop()
        if 0 <= y < 40 and 0 <= x < 50 and is_open[y, x] and not reached[y, x]:
            reached[y, x] = True
            waiting += [(y + a, x + b) for a in (-1, 0, 1) for b in (-1, 0, 1)]
    assert np.array_equal(joined_to(is_open, 20, 25), reached)


def test_a_sea_covers_what_is_lower_and_not_masked():
    heights, x = two_bowls()
    terrain = land(heights, Sea(level=5))
    assert np.array_equal(water(terrain), np.where(heights < 5, 5, np.nan), True)
    terrain.layers[0] = Sea(5, mask=Field(1).written(terrain.bounds, np.float32(x < 200)))
    assert np.array_equal(water(terrain) == 5, (heights < 5) & (x < 200))
    core.layers.hide(terrain, 0)
    assert terrain.water_window(terrain.bounds) is None


@pytest.mark.parametrize(("level", "filled"), [(6.5, 6.5), (7, 7), (9, 7), (500, 7)])
def test_a_lake_fills_its_own_basin_as_far_as_the_rim(level, filled):
    heights, x = two_bowls()
    terrain = land(heights, Lake(110, 120, level))
    expected = np.where((heights < filled) & (x < 200), filled, np.nan)
    assert np.array_equal(water(terrain), expected, True)
    assert ["rim, at 7.00 m" in text for text in Waters(terrain).notices] == [True] * (level > 7)


@pytest.mark.parametrize(
    ("lake", "cause"),
    [
        (Lake(-50, 0, 5), "outside"),
        (Lake(140, 100, 2), "5.00 m high"),
        (Lake(200, 9, 12), "runs away"),
    ],
)
def test_a_dry_lake_says_why(lake, cause):
    terrain = land(two_bowls()[0], lake)
    assert np.isnan(water(terrain)).all()
    assert cause in Waters(terrain).notices[0]


def test_a_lake_follows_the_ground():
    terrain = land(two_bowls()[0], Lake(100, 100, 6))
    assert np.nanmax(water(terrain)) == 6
    terrain.write(core.Rect(100, 0, 101, 100), np.full((100, 1), 3, np.float32))
    assert np.nanmax(water(terrain)) == 3


@pytest.mark.parametrize("mouth", [3, 4, 6])
@pytest.mark.parametrize("standing", [Sea(4), Lake(100, 120, 4)])
def test_a_river_descends_into_standing_water_without_a_step(standing, mouth):
    y, x = np.mgrid[:201, :401]
    river = River([(300, 100, 9), (130, 100, mouth)], width=8)
    surface = water(land(np.minimum(np.hypot(x - 100, y - 100) / 8, 10), river, standing))
    line = np.maximum(np.interp(np.arange(130, 301), [130, 300], [mouth, 9]), 4)
    assert np.allclose(surface[100, 130:301], line, atol=1e-4)
    assert surface[100, 100] == 4
    rises = np.diff(surface[100, 100:301])
    assert 0 <= rises.min() <= rises.max() < 0.4


def test_a_river_leaves_a_lake_at_its_level():
    y, x = np.mgrid[:201, :401]
    river = River([(130, 100, 4), (400, 100, 1)], width=8)
    terrain = land(np.minimum(np.hypot(x - 100, y - 100) / 8, 10), river, Lake(100, 120, 6))
    line = np.interp(np.arange(80, 401), [130, 400], [4, 1])
    assert np.allclose(water(terrain)[100, 80:], line, atol=1e-4)
