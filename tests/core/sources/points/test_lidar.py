import struct
import tracemalloc

import numpy as np
import pytest
from helpers.points import SOUTH, WEST, ground, las, scattered
from helpers.rasters import UTM, heights, notices
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core.sources.rasters import text


def places(terrain):
    j, i = np.indices(terrain.bounds.shape)
    return terrain.georeference.position(i, j)


def misses(terrain):
    """[y, x] metres above the true ground."""
    return terrain.window(terrain.bounds) - ground(*places(terrain))


def assert_is_ground(terrain):
    found = abs(misses(terrain))
    assert not np.isnan(found).any()
    # The ground rises by up to 0.7 cells in each, and is carried on level at the rim.
    inner, cell = found[2:-2, 2:-2], terrain.cell_size[0]
    assert inner.mean() < 0.04 * cell and inner.max() < cell and found.max() < 2 * cell


def village():
    """A house of 20 m with no ground under it, a bird, and a point that is withheld."""
    x, y, z = scattered(20_000, 100)
    roof = (abs(x - WEST - 50) < 10) & (abs(y - SOUTH - 50) < 10)
    z, classes = np.where(roof, 130, z), np.where(roof, 6, 2)
    z[:2], classes[:2] = 900, (7, 2)
    return {"x": x, "y": y, "z": z, "classes": classes, "withheld": np.arange(len(x)) == 1}


@pytest.mark.parametrize(("name", "point_format"), [("a.las", 1), ("a.LAZ", 3), ("a.laz", 6)])
def test_the_ground_runs_on_under_a_house_and_the_top_has_its_roof(tmp_path, name, point_format):
    path = las(tmp_path / name, **village(), crs=UTM, point_format=point_format)
    terrain, top = core.load(path), core.load(path, surface="top")
    assert (terrain.cell_size, terrain.georeference.crs) == ((1, 1), UTM)
    assert_is_ground(terrain)
    assert_allclose(heights(top)[43:58, 43:58], 130, atol=0.01)
    assert abs(misses(top)[2:35, 2:-2]).mean() < 0.03 and heights(top).max() < 145


def test_a_wide_gap_stays_a_hole_and_is_pointed_out(tmp_path):
    x, y, z = scattered(40_000, 140)
    dry = np.hypot(x - WEST - 70, y - SOUTH - 70) > 40
    path = las(tmp_path / "a.las", x[dry], y[dry], z[dry])
    terrain = core.load(path)
    x, y = places(terrain)
    away, void = np.hypot(x - WEST - 70, y - SOUTH - 70), np.isnan(misses(terrain))
    assert void[away < 30].all() and not void[away > 41].any()
    assert "--nodata fill" in notices(terrain)
    assert not np.isnan(heights(core.load(path, nodata="fill"))).any()


@pytest.mark.parametrize("surface", ["ground", "top"])
def test_many_files_in_any_order_give_what_one_does(tmp_path, surface):
    x, y, z = scattered(20_000, 100)
    whole = core.load(las(tmp_path / "all.las", x, y, z), surface=surface)
    (tmp_path / "tiles").mkdir()
    for n, part in enumerate([x > WEST + 40.3, (x < WEST + 41) & (y > SOUTH + 9), y <= SOUTH + 9]):
        las(tmp_path / f"tiles/{n}.laz", x[part][::-1], y[part][::-1], z[part][::-1])
    joined = core.load(tmp_path / "tiles", surface=surface)
    assert joined.georeference == whole.georeference
    assert_allclose(heights(joined), heights(whole), atol=0.02)


def test_no_seam_shows_between_the_squares_of_a_large_grid(tmp_path):
    x, y, _ = scattered(60_000, 1)
    x, y = WEST + (x - WEST) * 1100, SOUTH + (y - SOUTH) * 25
    path = las(tmp_path / "a.las", x, y, ground(x, y))
    terrain = core.load(path)
    assert_is_ground(terrain)
    cropped = core.load(path, crop=(WEST + 500, SOUTH + 5, WEST + 530, SOUTH + 20))
    assert cropped.georeference.position(0, 0) == (WEST + 500, SOUTH + 5)
    assert_allclose(heights(cropped), heights(terrain)[5:21, 500:531], atol=0.05)


def test_a_diagonal_corridor_gets_the_cells_of_its_own_density(tmp_path):
    along, across = np.random.default_rng(0).random((2, 24_000)) * [[600], [20]]
    x, y = WEST + along + across, SOUTH + along
    assert core.load(las(tmp_path / "a.las", x, y, ground(x, y))).cell_size[0] in (1, 1.5)


def test_ground_that_the_probes_miss_is_found(tmp_path):
    x, y, z = scattered(150_000, 100)
    is_ground = np.arange(len(x)) >= 146_000
    path = las(tmp_path / "a.las", x, y, z + 20 * ~is_ground, 1 + is_ground)
    assert_is_ground(core.load(path))


@pytest.mark.parametrize(
    "claimed", [(0, 0, 0, 0), (WEST + 9, WEST, SOUTH + 9, SOUTH), (9e6, 0, 9e6, 0)]
)
def test_a_header_with_the_wrong_bounds(tmp_path, claimed):
    path = las(tmp_path / "a.las", *scattered(5000, 50))
    expected, data = heights(core.load(path)), path.read_bytes()
    path.write_bytes(data[:179] + struct.pack("<4d", *claimed) + data[211:])
    assert_array_equal(heights(core.load(path)), expected)


def test_a_stray_point_is_named_and_can_be_cropped(tmp_path):
    x, y, z = scattered(5000, 50)
    x[0], y[0] = WEST - 400_000, SOUTH - 900_000
    path = las(tmp_path / "a.las", x, y, z)
    with pytest.raises(core.QuadTerraError, match="stray points with --crop"):
        core.load(path)
    assert_is_ground(core.load(path, crop=(WEST, SOUTH, WEST + 50, SOUTH + 50)))


@pytest.mark.parametrize(
    ("system", "metres"),
    [
        ({"crs": "EPSG:2263+6360"}, 1200 / 3937),
        ({"crs": "EPSG:2263+5703"}, 1),
        ({"keys": {1024: 1, 3072: 2263}}, 1200 / 3937),
        ({"keys": {1024: 1, 3072: 2263, 4099: 9001}}, 1),
        ({"keys": {1024: 1, 3072: 2263, 4096: 5703, 4099: 9003}}, 1200 / 3937),
    ],
)
def test_feet(tmp_path, system, metres):
    x, y, z = scattered(2000, 100)
    terrain = core.load(las(tmp_path / "a.las", x + 500_000, y - 4_500_000, 0 * z + 100, **system))
    assert terrain.cell_size == (1, 1) and terrain.georeference.is_on_earth
    assert terrain.georeference.transform[0] == pytest.approx(3937 / 1200)
    assert_allclose(heights(terrain), 100 * metres, rtol=1e-6)


def test_files_of_different_systems_are_refused(tmp_path):
    paths = [las(tmp_path / f"{n}.las", *scattered(99, 9), crs=f"EPSG:{n}") for n in (32632, 32633)]
    with pytest.raises(core.QuadTerraError, match="differ in their coordinate system"):
        core.load(*paths)
    assert core.load(*paths, crs=UTM).georeference.crs == UTM


def test_an_unclassified_cloud_says_so(tmp_path):
    terrain = core.load(las(tmp_path / "a.las", *scattered(5000, 50), classes=0), cell_size=2)
    assert terrain.cell_size == (2, 2) and "classified" in notices(terrain)
    assert_is_ground(terrain)


@pytest.mark.parametrize("batch", [1 << 22, 9000])
@pytest.mark.parametrize("digits", [3, 1])
def test_scattered_text(tmp_path, monkeypatch, batch, digits):
    monkeypatch.setattr(text, "_BATCH_CHARACTERS", batch)
    x, y, z = scattered(5000, 50)
    z[5] = -9999
    np.savetxt(tmp_path / "a.xyz", np.c_[x, y, z], f"%.{digits}f")
    assert_is_ground(core.load(tmp_path / "a.xyz"))


def test_scattered_soundings_in_degrees(tmp_path):
    longitude, latitude = np.random.default_rng(0).random((2, 3000)) / 100 + [[10], [60]]
    rows = np.c_[latitude, longitude, (latitude - 60) * 1000]
    np.savetxt(tmp_path / "a.csv", rows, "%.7f", ",", header="lat,lon,depth (ft)", comments="")
    terrain = core.load(tmp_path / "a.csv")
    assert terrain.georeference.cell_size(9, 9) == pytest.approx(terrain.cell_size, rel=1e-3)
    expected = (60 - places(terrain)[1]) * 304.8
    assert_allclose(terrain.window(terrain.bounds), expected, atol=0.2)


def test_memory_does_not_grow_with_the_points(tmp_path):
    peaks = []
    for count in 200_000, 800_000:
        path = las(tmp_path / "a.las", *scattered(count, 100))
        tracemalloc.start()
        core.load(path, cell_size=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_the_shared_samples(data):
    for name in "points.las", "points.laz":
        assert core.load(data / "small" / name).height_range() == pytest.approx((100, 110), abs=0.5)
