from importlib.util import find_spec

import numpy as np
import pytest
from conftest import require
from numpy.testing import assert_allclose, assert_array_equal
from quadterra.core.terrain.drainage.hollows import fill_hollows
from quadterra.core.terrain.drainage.routing import Drainage
from quadterra.core.terrain.erosion.streams import incised, settled
from reference.water import flooded


@pytest.mark.parametrize("seed", range(40))
def test_hollows_fill_to_their_spill_level(seed):
    random = np.random.default_rng(seed)
    shape = random.integers(1, 40, 2)
    # With few heights, flats and passes of equal height are common.
    heights = random.integers(0, random.choice([1, 3, 1000]), shape).astype("fd"[seed % 2])
    heights[random.random(shape) < random.choice([0, 0.02, 0.5])] = np.nan
    outlets = random.random(shape) < random.choice([0, 0.01])
    assert_array_equal(fill_hollows(heights, outlets), flooded(heights, outlets))


def test_all_water_and_sediment_is_accounted_for():
    heights = np.random.default_rng(0).random((30, 41))
    drainage = Drainage(heights, (2, 3))
    receivers, ones = drainage.receivers(), np.ones(heights.size)
    is_outlet = receivers == np.arange(heights.size)
    assert not drainage.gridded(is_outlet)[1:-1, 1:-1].any()
    assert drainage.accumulated(ones)[is_outlet].sum() == heights.size
    y, x = np.divmod(drainage.order, 41)
    apart = np.hypot(2 * (x - x[receivers]), 3 * (y - y[receivers]))
    assert_allclose(drainage.lengths[~is_outlet], apart[~is_outlet])
    assert_array_equal(settled(drainage, ones, 0 * ones, 9 * ones), ~is_outlet)
    assert not settled(drainage, ones, heights.size * ones, ones).any()


@pytest.mark.outside
@pytest.mark.parametrize("has_hollows", [False, True])
@pytest.mark.parametrize("cell_size", [(4.0, 4.0), (3.0, 5.0)])
def test_one_step_is_that_of_fastscapelib(cell_size, has_hollows):
    require(find_spec("fastscapelib"), "fastscapelib")
    import fastscapelib as fs

    y, x = np.indices((90, 120))
    heights = 200 - np.hypot(x - 50, y - 40) + 0.4 * np.random.default_rng(1).random(x.shape)
    if has_hollows:
        for east, north in (30, 30), (80, 60), (95, 20):
            heights -= 12 * np.exp(-(np.hypot(x - east, y - north) ** 2) / 30)
    assert (flooded(heights) > heights).any() == has_hollows
    grid = fs.RasterGrid(list(heights.shape), list(cell_size[::-1]), fs.NodeStatus.FIXED_VALUE)
    graph = fs.FlowGraph(grid, [fs.SingleFlowRouter(), fs.MSTSinkResolver()])
    filled = graph.update_routes(heights)
    area = graph.accumulate(1.0)
    worn = fs.SPLEroder(graph, 1e-3, 0.5, 1.0, 1e-9).erode(heights, area, 100.0)

    drainage = Drainage(heights, cell_size)
    own_area = drainage.accumulated(np.full(heights.size, np.prod(cell_size)))
    before = drainage.ordered(heights)
    # It spares the samples on the way up from a pit to its pass, which we let the outflow breach.
    power = 0.1 * np.sqrt(own_area) * (before[drainage.receivers()] <= before)
    after = drainage.gridded(incised(drainage, before, power))
    assert_allclose(drainage.gridded(drainage.filled(before)), filled, rtol=0, atol=1e-9)
    # Where a pass has several ways down, either library may take either.
    assert (abs(after - (heights - worn)) < 1e-9).mean() >= (0.95 if has_hollows else 1)
    assert worn.mean() > 0.1
