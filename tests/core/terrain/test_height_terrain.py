import numpy as np
import pytest
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.fidelity import Fidelity
from quadterra.core.terrain.heights import edits
from quadterra.core.terrain.heights.rays import cast_ray
from quadterra.core.terrain.heights.rules import Rule
from quadterra.core.terrain.heights.terrain import HeightTerrain
from quadterra.core.terrain.storage.regions import Regions
from quadterra.core.tree import Circle, Path, Points, Polygon, QuadTree, Rect

AREA = Rect(-300, -200, 300, 200)
Y, X = np.mgrid[-200:200, -300:300]
equal = np.testing.assert_array_equal


def rough(seed=0):
    codes = np.random.default_rng(seed).integers(0, 4000, AREA.shape, np.uint16)
    terrain = HeightTerrain()
    terrain.write(AREA, codes, scale=0.25, offset=-100)
    return terrain, codes * 0.25 - 100


def plane(rect, level):
    y, x = np.mgrid[rect.y0 : rect.y1, rect.x0 : rect.x1] << level
    return (x / 4 + y / 8).astype(np.float32)


def surroundings():
    terrain, rect = HeightTerrain(), Rect(-100, -100, 101, 101)
    terrain.write(rect, plane(rect, 5), level=5)
    return terrain


def test_windows_give_the_heights_and_thin_them():
    terrain, heights = rough()
    equal(terrain.window(AREA), heights)
    equal(terrain.window(Rect(-75, -50, 75, 50), 2), heights[::4, ::4])
    assert np.isnan(terrain.window(Rect(300, 0, 900, 9))).all()
    assert terrain.height_range() == (heights.min(), heights.max())
    assert terrain.facts()["void_cells"] == 0


def test_coarse_data_is_interpolated_and_stays_coarse_beside_a_site():
    terrain, site = surroundings(), Rect(32, 32, 64, 64)
    terrain.write(site, np.full(site.shape, 7.0))
    expected = plane(AREA, 0)
    expected[site.within(AREA)] = 7
    equal(terrain.window(AREA), expected)
    equal(terrain.window(Rect(-150, -100, 150, 100), 1), expected[::2, ::2])
    assert terrain.finest_level(Rect(63, 63, 99, 99)) == 0
    assert terrain.finest_level(Rect(64, 0, 512, 512)) == 5
    assert terrain.finest_level(Rect(9000, 0, 9001, 1)) is None
    assert terrain.facts()["void_cells"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_every_level_thins_the_finest_among_scattered_sites(seed):
    terrain, rng = surroundings(), np.random.default_rng(seed)
    for level in 0, 1, 0, 2, 3, 0:
        terrain.window(AREA.at_level(2), 2)
        x, y = (rng.integers(-12, 12, 2) * 16 + rng.integers(-1, 2, 2) >> level).tolist()
        terrain.write(Rect(x, y, x + 16, y + 17), rng.random((17, 16), np.float32), level=level)
    rect = Rect(-256, -256, 256, 256)
    for level in range(1, 8):
        step = 2**level
        equal(terrain.window(rect.at_level(level), level), terrain.window(rect)[::step, ::step])


def test_lower_fidelity_never_replaces_higher_at_any_level():
    site, coarse = Rect(0, 0, 40, 40), Rect(-4, -4, 5, 5)
    for fine, broad in [(2, 3), (3, 3), (4, 3)]:
        writes = [(site, 1.0, 0, fine), (coarse, 2.0, 3, broad)]
        for order in writes, writes[::-1]:
            terrain = HeightTerrain()
            for rect, height, level, fidelity in order:
                terrain.write(rect, np.full(rect.shape, height), level=level, fidelity=fidelity)
            expected = np.ones(site.shape)
            expected[:33, :33] = 1 + (broad > fine)
            equal(terrain.window(site), expected)


def test_importing_again_keeps_hand_edits():
    terrain, _ = rough()
    edits.flatten(terrain, Circle(0, 0, 20), 5)
    edits.cut_hole(terrain, Circle(100, 0, 9))
    edits.paint_material(terrain, Circle(0, 0, 20), 3)
    terrain.write(AREA, np.full(AREA.shape, 9, np.int16))
    terrain.write_materials(AREA, np.ones(AREA.shape, int))
    inside, hole = np.hypot(X, Y) <= 20, np.hypot(X - 100, Y) <= 9
    equal(terrain.window(AREA), np.where(hole, np.nan, np.where(inside, 5, 9)))
    equal(terrain.material_window(AREA), np.where(inside, 3, 1))
    equal(terrain.fidelity_window(AREA), np.where(inside | hole, Fidelity.SERVER, Fidelity.SURFACE))
    assert terrain.facts()["void_cells"] == hole.sum()


@pytest.mark.parametrize("seed", range(6))
def test_edits_agree_with_a_plain_array_and_keep_the_trees_smallest(seed):
    rng = np.random.default_rng(seed)
    terrain, heights = rough(seed)
    materials, untouched = np.zeros(AREA.shape, int), terrain.copy()
    for _ in range(14):
        x, y = rng.uniform(-150, 150, 2)
        radius, falloff = rng.choice([3, 30, 330]) + rng.random(), rng.choice([0, 9])
        shape, depth = Circle(x, y, radius), radius - np.hypot(X - x, Y - y)
        if rng.random() < 0.3:
            shape = Rect(int(x), int(y), int(x + radius), int(y + radius))
            gaps = X - shape.x0, Y - shape.y0, shape.x1 - 1 - X, shape.y1 - 1 - Y
            depth = np.min(gaps, axis=0) + 0.5
        ramp = np.clip(depth / falloff, 0, 1) if falloff else depth >= 0
        weight, before = 3 * ramp**2 - 2 * ramp**3, heights.copy()
        terrain.window(Rect(-9, -9, 9, 9), 3)
        match rng.integers(6):
            case 0:
                touched = edits.lower_ground(terrain, shape, 4, falloff=falloff)
                heights -= 4 * weight
            case 1 | 2:
                touched = edits.flatten(terrain, shape, 50, falloff=falloff)
                heights += (50 - heights) * weight
            case 3 if radius < 99:
                touched = edits.cut_hole(terrain, shape)
                heights[depth >= 0] = np.nan
            case 4 if radius < 40:
                touched = edits.add_ground(terrain, shape, 50)
                heights[depth >= 0] = 50
            case _:
                material = int(rng.integers(3))
                touched = edits.paint_material(terrain, shape, material)
                materials[depth >= 0] = material
        np.testing.assert_allclose(terrain.window(AREA), heights, atol=1e-3)
        before[touched.overlap(AREA).within(AREA)] = heights[touched.overlap(AREA).within(AREA)]
        equal(before, heights)
    equal(terrain.material_window(AREA) if materials.any() else 0, materials)
    np.testing.assert_allclose(terrain.height_range(), [np.nanmin(heights), np.nanmax(heights)])
    uncached = HeightTerrain(base=Regions(terrain.regions.entries), bounds=terrain.bounds)
    equal(terrain.window(Rect(-50, -50, 50, 50), 3), uncached.window(Rect(-50, -50, 50, 50), 3))
    equal(untouched.window(AREA), rough(seed)[1])
    for tree in (tree for region in terrain.regions.values() for tree in region.trees.values()):
        assert tree.leaf_count == QuadTree.from_array(tree.to_array()).leaf_count


def test_smoothing_is_the_same_across_region_borders_and_beside_holes():
    terrain, heights = rough()
    edits.cut_hole(terrain, Points([3], [3]))
    heights[203, 303] = np.nan
    edits.smooth(terrain, Rect(-9, -9, 9, 9), reach=2)
    squares = np.lib.stride_tricks.sliding_window_view(heights[189:211, 289:311], (5, 5))
    expected = np.nanmean(squares, axis=(2, 3))
    expected[12, 12] = np.nan
    np.testing.assert_allclose(terrain.window(Rect(-9, -9, 9, 9)), expected, rtol=1e-6)


def test_a_road_takes_the_heights_of_its_points():
    terrain, heights = rough()
    edits.flatten_path(terrain, [(-100, 0, 10), (100, 0, 30)], 4)
    road = np.hypot(X - X.clip(-100, 100), Y) <= 4
    expected = np.where(road, 20 + X.clip(-100, 100) / 10, heights)
    np.testing.assert_allclose(terrain.window(AREA), expected, rtol=1e-6)


@pytest.mark.parametrize(("mode", "combine"), [("add", np.add), ("raise", np.maximum)])
def test_a_stamp_is_stretched_over_its_rectangle(mode, combine):
    terrain, heights = rough()
    rect = Rect(-8, 0, 9, 5)
    edits.stamp(terrain, rect, [[0, 160], [400, 560]], mode=mode)
    inside = rect.within(AREA)
    heights[inside] = combine(heights, (X + 8) * 10 + Y * 100)[inside]
    equal(terrain.window(AREA), heights)


def test_a_small_brush_refines_coarse_ground_and_a_large_one_does_not():
    terrain = surroundings()
    edits.raise_ground(terrain, Circle(0, 0, 10), 3)
    edits.raise_ground(terrain, Polygon([(-2e3, -2e3), (2e3, -2e3), (2e3, 2e3), (-2e3, 2e3)]), 1)
    equal(terrain.window(AREA), plane(AREA, 0) + 1 + 3 * (np.hypot(X, Y) <= 10))
    assert terrain.finest_level(Rect(16, 16, 3000, 3000)) == 5


def test_a_large_brush_paints_a_fine_site_exactly():
    terrain = surroundings()
    terrain.write(AREA, plane(AREA, 0))
    edits.paint_material(terrain, Circle(-900, 0, 1000), 4)
    inner = AREA.grown(-40).within(AREA)
    equal(terrain.material_window(AREA)[inner], 4 * (np.hypot(X + 900, Y) <= 1000)[inner])
    assert (terrain.material_window(Rect(-900, -50, -200, 50)) == 4).all()


def test_a_huge_fill_costs_its_outline():
    terrain = HeightTerrain()
    edits.add_ground(terrain, Circle(0, 0, 3000), 2)
    assert terrain.leaf_count < 3 * 2 * np.pi * 3000
    equal(
        np.isnan(terrain.window(Rect(1800, 1900, 2400, 2300))), np.hypot(X + 2100, Y + 2100) > 3000
    )


def test_paint_covers_the_rules_and_detail_survives_thinning():
    terrain = HeightTerrain(cell_size=(2, 2))
    terrain.write(AREA, np.maximum(X, 0) * 2.0)
    assert terrain.material_window(AREA) is None
    assert terrain.detail_window(AREA) is None
    terrain.rules = [Rule(1), Rule(2, min_slope=40, max_slope=50), Rule(3, min_height=500)]
    edits.paint_material(terrain, Path([(-50, 0), (50, 0)], 0.5), 9)
    expected = np.select([(Y == 0) & (abs(X) <= 50), X >= 250, X > 0], [9, 3, 2], 1)
    equal(terrain.material_window(AREA), expected)
    equal(terrain.material_window(Rect(-75, -50, 75, 50), 2), expected[::4, ::4])
    terrain.remap_materials(np.arange(10) * 2)
    equal(terrain.material_window(AREA), expected * 2)
    edits.paint_detail(terrain, Points([5], [5]))
    equal(terrain.detail_window(AREA), 255 * ((X == 5) & (Y == 5)))
    assert terrain.detail_window(Rect(0, 0, 2, 2), 4).max() == 255
    edits.paint_detail(terrain, Circle(5, 5, 3), 0)
    assert terrain.detail_window(AREA) is None


def test_rays_meet_the_ground_and_pass_through_holes():
    terrain = surroundings()
    terrain.cell_size = (2, 4)
    edits.cut_hole(terrain, Circle(0, 0, 10))
    for origin, direction in [((100, 80, 900), (0, 0, -1)), ((-6000, 900, 0), (3, 0.2, -0.01))]:
        normal = np.array([-1 / 8, -1 / 32, 1])
        expected = origin - np.array(direction) * (normal @ origin) / (normal @ direction)
        np.testing.assert_allclose(cast_ray(terrain, origin, direction), expected, atol=0.01)
    assert cast_ray(terrain, (0, 0, 900), (0, 0, -1)) is None
    assert cast_ray(terrain, (99, 0, 900), (0, 0, 1)) is None
    assert cast_ray(terrain, (99, 0, 900), (0, 0, 0)) is None


@pytest.mark.parametrize(
    "edit",
    [
        lambda t: edits.raise_ground(t, Circle(0, 0, 9), np.nan),
        lambda t: edits.flatten(t, Circle(0, np.nan, 9), 1),
        lambda t: edits.flatten(t, Circle(0, 0, 9), 1, falloff=-1),
        lambda t: edits.add_ground(t, Circle(0, 0, 1e8), 1),
        lambda t: edits.paint_material(t, Circle(0, 0, 9), 70000),
        lambda t: edits.cut_hole(t, Polygon([(0, 0), (1, 1)])),
        lambda t: t.write(Rect(0, 0, 2, 2), np.zeros((3, 3))),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(edit):
    terrain, heights = rough()
    with pytest.raises(QuadTerraError):
        edit(terrain)
    equal(terrain.window(terrain.bounds), heights)
