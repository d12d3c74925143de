"""Roads, rivers, stamps, and the edits that came with layers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core import Circle, Rect, edits, layers


def land(function, size=129):
    y, x = np.indices((size, size)) * 2.0
    return core.from_heights((function(x, y) + 0 * x)[::-1], 2)


def under(terrain, x, y):
    rays = [core.cast_ray(terrain, (a, b, 999), (0, 0, -1)) for a, b in np.broadcast(x, y)]
    return np.array(rays)[:, 2]


def test_a_road_tilts_cuts_fills_paints_and_tightens_the_error():
    terrain = land(lambda x, y: (y - 128) * 2.0 * (abs(y - 128) < 20) + 40 * np.sign(y - 128))
    tilt = np.arctan(0.1)
    road = layers.Road([(0, 128, 0, tilt), (256, 128, 0, tilt)], shoulder=4, fill_slope=20)
    terrain.layers.append(road.replace(cut_slope=45))
    across = terrain.window(Rect(60, 54, 61, 75))[:, 0]
    y = np.arange(-20, 21, 2)
    banks = np.maximum(y - 8, 0) + np.minimum(y + 8, 0) * np.tan(np.radians(20))
    assert_allclose(across, 0.1 * y.clip(-8, 8) + banks, atol=1e-4)
    painted = terrain.material_window(Rect(60, 54, 61, 75))[:, 0]
    assert_array_equal(painted, abs(y) <= 4)
    assert terrain.palette.get(1).name == "road"
    tolerance = terrain.tolerance_window(Rect(60, 54, 61, 75))[:, 0]
    assert_allclose(tolerance, np.where(abs(y) <= 8, 0.05, np.inf))
    layers.bake_down(terrain)
    assert terrain.tolerance_window(Rect(0, 0, 9, 9), 4).min() == pytest.approx(0.05)


def test_a_road_can_follow_the_smoothed_ground_and_does_so_when_that_changes():
    terrain = land(lambda x, y: x / 10 + np.sin(x * np.pi / 15))
    terrain.layers = [layers.Sculpt(), layers.Road([(0, 99, 0), (256, 99, 0)], follow_ground=True)]
    x = np.arange(40, 220, 7)
    assert_allclose(under(terrain, x, 99), x / 10, atol=0.05)
    edits.raise_ground(terrain, terrain.bounds, 3, layer=0)
    assert_allclose(under(terrain, x, 99), x / 10 + 3, atol=0.05)


def test_the_legs_of_a_hairpin_keep_their_heights_and_no_step_lies_between():
    terrain = land(lambda x, y: 60)
    terrain.layers.append(layers.Road([(9, 100, 0), (240, 100, 5), (240, 150, 7), (9, 150, 12)]))
    assert_allclose(under(terrain, 9, [100, 150]), [0, 12], atol=0.05)
    steps = np.diff(terrain.window(Rect(5, 50, 110, 76)), axis=0)
    assert abs(steps).max() <= 2 * np.tan(np.radians(40)) + 0.01


@pytest.mark.parametrize("follow_ground", [False, True])
def test_a_rivers_bed_only_descends_and_its_banks_hold_the_water(follow_ground):
    terrain = land(lambda x, y: x / 8 + 9 * np.sin(x / 14) + 3 * np.cos(y / 9))
    x = np.linspace(10, 246, 30)
    y, z = 128 + 30 * np.sin(x / 50), x / 8 + 6 * np.sin(x / 11)
    terrain.layers.append(layers.River(np.c_[x, y, z], follow_ground=follow_ground))
    fine = np.linspace(246, 10, 90)
    bed = under(terrain, fine, np.interp(fine, x, y))
    assert np.diff(bed).max() < 0.02 and bed[0] > bed[-1] + 10
    if not follow_ground:
        water = np.minimum.accumulate(z[::-1])[::-1]
        assert_allclose(under(terrain, x, y), water - 2, atol=0.3)
        pool = np.argmax(z - water)
        assert (under(terrain, x[pool], y[pool] + [-12, 12]) > water[pool]).all()


def test_a_stamp_is_placed_turned_and_faded():
    ramp = np.array([[0, 10.0], [0, 10]])
    terrain = land(lambda x, y: 4)
    stamp = layers.Stamp(ramp, 100, 120, (80, 40), rotation=90, z=1, height=2, mode="replace")
    y = np.array([70, 84, 120, 156])
    for mode, expected in [
        ("replace", [4, 2, 11, 20]),
        ("add", [4, 5, 14, 23]),
        ("raise", [4, 4, 11, 20]),
        ("lower", [4, 2, 4, 4]),
    ]:
        terrain.layers = [stamp.replace(mode=mode)]
        assert_allclose(under(terrain, 110, y), expected, atol=0.01)
    square = np.pad(np.full((21, 21), 8.0), 10, constant_values=np.nan)
    terrain.layers = [layers.Stamp(square, 100, 100, 80, falloff=12)]
    assert_allclose(under(terrain, [70, 84, 100], 100), [4, 8, 12], atol=0.01)


@pytest.mark.parametrize("layer", [None, 0])
def test_noise_terraces_and_stencils(layer):
    def edited(edit, *args, **keywords):
        terrain = land(lambda x, y: x / 2, 65)
        terrain.layers.append(layers.Sculpt())
        edit(terrain, *args, **keywords, layer=layer)
        return terrain.window(terrain.bounds) - np.arange(65), terrain.window(terrain.bounds)

    bumps, _ = edited(edits.roughen, Circle(32, 32, 30), 2, size=6)
    assert abs(bumps.mean()) < 0.2 and 0.4 < bumps.std() < 2 and bumps[0, 0] == 0
    _, stairs = edited(edits.terrace, Rect(0, 0, 65, 65), 10)
    assert stairs[5, 7:14].tolist() == [10] * 7
    lift, _ = edited(edits.raise_ground, core.Stencil([[0, 1], [0, 1]], 32, 32, 10, 90), 4)
    assert_allclose(lift[[20, 27, 32, 41, 44], 35], [0, 1, 2, 3.8, 0], atol=1e-4)


@pytest.mark.parametrize(
    "call",
    [
        lambda _: layers.Road(np.eye(3), widht=3),
        lambda _: layers.Scatter("pine", model=np.zeros(3)),
        lambda _: layers.Scatter("pine", model={"file": "pine.glb"}),
        lambda _: layers.Objects([3]),
        lambda _: layers.SceneModel("pine", [3]),
        lambda terrain: terrain.water_window(None),
        lambda terrain: terrain.map_window("flow", 3),
        lambda terrain: core.build(terrain, workers=1).instances(3),
    ],
)
def test_a_wrong_argument_is_named(call):
    with pytest.raises(core.QuadTerraError):
        call(core.from_heights(np.zeros((9, 9))))
