import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core import QuadTerraError, erode_heights
from reference.water import blobs, pooled

HILLS = blobs(129)


@pytest.fixture(scope="module")
def fine():
    return erode_heights(blobs(1025), cell_size=2)


def without_trend(values, width=33):
    kernel = np.hanning(width) / np.hanning(width).sum()
    trend = values
    for axis in 0, 1:
        trend = np.apply_along_axis(np.convolve, axis, trend, kernel, "same")
    return values - trend


def test_the_large_valleys_do_not_depend_on_the_cell_size(fine):
    source = blobs(257)

    def likeness(land):
        valleys = (without_trend(z - source).ravel() for z in (land, fine.heights[::4, ::4]))
        return np.corrcoef(*valleys)[0, 1]

    assert likeness(erode_heights(source, cell_size=8).heights) > 0.85
    assert likeness(erode_heights(source, cell_size=8, seed=1).heights) < 0.5


def test_hills_get_valleys_and_fans_and_keep_their_bulk(fine):
    source = blobs(1025)
    assert_allclose(fine.heights, source - fine.wear + fine.deposit, atol=1e-3)
    assert min(fine.wear.min(), fine.deposit.min()) >= 0
    assert without_trend((fine.heights - source)[::4, ::4])[source[::4, ::4] > 80].std() > 3
    assert 0.85 < fine.heights.max() / source.max() < 1.01
    assert 0.55 < (fine.heights - 23).sum() / (source - 23).sum() < 1
    foot, flank = (source > 26) & (source < 35), source > 150
    assert fine.deposit[foot].mean() > 3 * fine.deposit[flank].mean()
    assert fine.flow.sum() - fine.flow[1:-1, 1:-1].sum() == pytest.approx(4 * 1025**2, rel=1e-3)


def test_there_are_no_spikes_and_no_streaks_along_the_grid(fine):
    z = fine.heights
    around = np.max(
        [np.roll(z, (y, x), (0, 1)) for y, x in np.mgrid[-1:2, -1:2].reshape(2, -1).T if x or y], 0
    )
    assert (z - around).max() < 1.5
    south, east = np.gradient(z, 2)
    facing = np.arctan2(south, east)[np.hypot(south, east) > 0.3]
    for ways in 4, 8:
        assert abs(np.cos(ways * facing).mean()) < 0.1


@pytest.mark.parametrize("ground", ["bumps", "crater", "whole metres"])
def test_the_pooled_area_falls_by_four_fifths(ground):
    y, x = np.indices(HILLS.shape)
    source = {
        "bumps": HILLS + 15 * np.sin(x / 3) * np.sin(y / 4),
        "crater": HILLS - 250 * np.exp(-(np.hypot(x - 46, y - 51) ** 2) / 150),
        "whole metres": np.int16(HILLS + np.random.default_rng(0).normal(0, 2, x.shape)),
    }[ground]
    assert pooled(erode_heights(source, 16).heights) < 0.2 * pooled(source)


def test_the_same_input_gives_the_same_bytes_and_more_amount_more_wear():
    source = blobs(65)
    lands = [erode_heights(source, 32, amount=amount) for amount in (0, 0.02, 0.5, 1, 0.5)]
    assert [a.tobytes() for a in lands[2]] == [a.tobytes() for a in lands[4]]
    assert_array_equal(lands[0].heights, source)
    assert (np.diff([land.wear.mean() for land in lands[:4]]) > 0).all()
    assert_array_equal(source, blobs(65))


def test_a_sea_and_its_coast_stay():
    island = core.generate(seed=7, size=129, cell_size=16)
    level = np.maximum(island.window(island.bounds), 0)
    shelving = np.where(level > 0, level + 50, 50 - HILLS)
    for source, sea, given in (level, 0, None), (shelving, 50, 50), (shelving - 50, 0, None):
        heights = erode_heights(source, 16, sea_level=given).heights
        assert_array_equal(heights > sea, source > sea)
        assert_array_equal(heights[source <= sea], source[source <= sea])
        assert abs(heights - source).max() > 10


def test_holes_stay_and_leave_no_rim():
    source = HILLS.copy()
    source[50:54, 25:29] = source[:9, :30] = np.nan
    land, whole = erode_heights(np.ma.masked_invalid(source), 16), erode_heights(HILLS, 16)
    assert_array_equal(np.isnan(land.heights), np.isnan(source))
    assert np.isfinite(land[1:]).all()
    around = np.s_[49:55, 24:30]
    assert np.nanmean(HILLS[around] - land.heights[around]) > 0.4 * whole.wear[around].mean() > 1


def test_oblong_cells_give_the_valleys_of_square_ones():
    oblong = erode_heights(blobs(129, 257), (8, 16)).heights[:, ::2]
    valleys = (without_trend(z - HILLS, 17) for z in (oblong, erode_heights(HILLS, 16).heights))
    assert np.corrcoef(*map(np.ravel, valleys))[0, 1] > 0.7


def test_a_mask_fades_it_with_row_0_to_the_north():
    source, mask = blobs(65), np.zeros((65, 65))
    mask[:30] = 1
    land, whole = erode_heights(source, 32, mask=mask), erode_heights(source, 32)
    assert_array_equal(land.heights, np.where(mask, whole.heights, source))
    assert not land.wear[30:].any()
    assert np.corrcoef(whole.heights.ravel(), source.ravel())[0, 1] > 0.95


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(2, 2), (3, 3), (2, 50), (4, 300), (31, 18)])
@pytest.mark.parametrize("feature_size", [None, 0.01, 1e6])
def test_odd_shapes_and_sizes_stay_within_their_heights(shape, feature_size):
    for source in np.random.default_rng(0).random(shape) * 50 - 4000, np.zeros(shape):
        heights = erode_heights(source, (1, 3), feature_size=feature_size).heights
        assert source.min() - 5 <= heights.min() <= heights.max() <= source.max() + 5
    assert np.isnan(erode_heights(np.full(shape, np.nan)).heights).all()


@pytest.mark.parametrize(
    ("heights", "keywords", "message"),
    [
        (np.broadcast_to(np.float32(0), (9000, 9000)), {}, "at most 20,250,000"),
        (np.zeros(5), {}, "shape"),
        ([[0, 1], [2, -3e38]], {}, "nodata"),
        (HILLS, {"amount": 2}, "at most 1"),
        (HILLS, {"cell_size": 0}, "cell_size"),
        (HILLS, {"mask": HILLS}, "0 to 1"),
        (HILLS, {"mask": [[1]]}, "shape"),
    ],
)
def test_bad_input_is_refused(heights, keywords, message):
    with pytest.raises(QuadTerraError, match=message):
        erode_heights(heights, **keywords)
