"""Where a scatter's instances go, and how each tile holds them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core.layers import ModelMaterial, ModelPart, Scatter, SceneModel
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.support.images import encode_image
from quadterra.core.tiles.transforming import transformed

Y, X = np.indices((65, 65))
HILLS = (8 * np.sin(X / 7) * np.cos(Y / 9) + np.sin(X * Y / 40)).astype(np.float32)
CORNERS = [(-1, -1, -0.2), (1, -1, 0), (0, 1, 0), (0, 0, 6)]
PINE = SceneModel.of("pine", CORNERS, [(0, 1, 3), (1, 2, 3), (2, 0, 3)], color=(0, 0.2, 0, 1))


def forest(heights=HILLS, density=0.2, **settings):
    terrain = core.from_heights(heights[::-1], 2.0)
    terrain.layers.append(Scatter("pine", density, **settings))
    return terrain


def built(terrain, **settings):
    return core.build(terrain, **{"tile_size": 16, "textures": False, "workers": 1} | settings)


def matrices(tiles, name="pine"):
    found = np.concatenate(
        [tiles.instances(t).get(name, np.zeros((0, 4, 4))) for t in tiles.leaves()]
    )
    return found[np.lexsort(found[:, :2, 3].round(3).T)]


def feet(terrain, **settings):
    return matrices(built(terrain, **settings))[:, :3, 3]


def gaps(points, others):
    return np.hypot(*(points[:, None, :2] - others[None, :, :2]).T)


def heights_on(mesh, points):
    """The highest triangle over each point, by trying them all."""
    a, b, c = mesh.positions[mesh.surface].astype(float).swapaxes(0, 1)
    sides = np.stack([b - a, c - a], axis=2)
    is_level = np.linalg.det(sides[:, :2]) > 1e-9
    a, sides = a[is_level], sides[is_level]
    shares = np.einsum("mij,nmj->nmi", np.linalg.inv(sides[:, :2]), points[:, None, :2] - a[:, :2])
    inside = (shares.min(axis=2) > -1e-5) & (shares.sum(axis=2) < 1 + 1e-5)
    return np.where(inside, a[:, 2] + (shares * sides[:, 2]).sum(axis=2), -np.inf).max(axis=1)


@pytest.mark.parametrize(
    "density, spacing, expected", [(0.1, 0, 0.1), (0.1, 2, 0.1), (9, 3, 0.065)]
)
def test_density_and_least_spacing(density, spacing, expected):
    points = feet(forest(density=density, spacing=spacing))
    assert len(points) == pytest.approx(expected * 128**2, rel=0.06)
    assert np.sort(gaps(points, points), axis=1)[:, 1].min() >= spacing


def test_the_spacing_holds_where_the_pattern_begins_again():
    points = feet(forest(np.zeros((4, 600)), density=9, spacing=2))
    assert len(points) == pytest.approx(0.147 * 6 * 1198, rel=0.08)
    assert np.sort(gaps(points, points), axis=1)[:, 1].min() >= 2


def test_only_the_seed_and_the_name_decide_the_places():
    first = feet(forest())
    assert_allclose(feet(forest(), tile_size=64, max_error=2)[:, :2], first[:, :2], atol=1e-4)
    assert (gaps(feet(forest(seed=1)), first).min(axis=0) < 0.01).mean() < 0.01
    terrain = forest()
    terrain.layers[:] = [terrain.layers[0].replace(name="fir"), Scatter("rock", 0.2)]
    tiles = built(terrain)
    assert_array_equal(matrices(tiles, "fir")[:, :3, 3], first)
    assert (gaps(matrices(tiles, "rock")[:, :3, 3], first).min(axis=0) < 0.01).mean() < 0.01


def test_every_level_stands_on_its_mesh_and_fits_its_box():
    tiles = built(forest(model=PINE, lean=20, align=0.6, full_distance=100), max_error=0.1)
    everything, counts = matrices(tiles)[:, :3, 3], []
    for tile in tiles:
        placed = tiles.instances(tile)["pine"]
        points = placed[:, :3, 3]
        assert_allclose(points[:, 2], heights_on(tiles.mesh(tile), points), atol=1e-4)
        assert gaps(points, everything).min(axis=0).max() < 1e-4
        corners = (placed @ np.c_[CORNERS, np.ones(4)].T)[:, :3].swapaxes(1, 2)
        assert (corners >= tile.box.low).all() and (corners <= tile.box.high).all()
        counts.append(len(placed))
    assert counts[0] < len(everything) / 3


def test_turn_scale_and_lean():
    placed = matrices(built(forest(min_scale=2, max_scale=3, lean=10, turn=90)))[:, :3, :3]
    scales = np.cbrt(np.linalg.det(placed))
    turns = placed / scales[:, None, None]
    assert_allclose(turns @ turns.swapaxes(1, 2), [np.eye(3)] * len(turns), atol=1e-5)
    assert (scales.min(), scales.max()) == pytest.approx((2, 3), abs=0.01)
    assert np.degrees(np.arccos(turns[:, 2, 2].min())) == pytest.approx(10, abs=0.1)
    assert np.ptp(np.degrees(np.arctan2(turns[:, 1, 0], turns[:, 0, 0]))) == pytest.approx(
        90, abs=2
    )
    ramp = matrices(built(forest(2.0 * X, align=1, sink=0.5, min_scale=1, max_scale=1)))
    assert_allclose(ramp[:, :3, 2], [(-(0.5**0.5), 0, 0.5**0.5)] * len(ramp), atol=1e-4)
    assert_allclose(ramp[:, 2, 3], ramp[:, 0, 3] - 0.5, atol=1e-3)


def test_an_edit_moves_none_outside_its_reach_and_a_change_meshes_nothing():
    terrain = forest(max_slope=35)
    tiles = built(terrain, max_error=0.2)
    terrain.layers[0] = terrain.layers[0].replace(density=0.3)
    again = core.build(terrain, reuse=tiles)
    assert set(again.computed) == {"scatter_block"}
    core.edits.raise_ground(terrain, core.Circle(20, 20, 6), 15, falloff=4)
    before, after = matrices(again), matrices(core.build(terrain, reuse=again))
    far = [m[np.hypot(*(m[:, :2, 3] - 40).T) > 26] for m in (before, after)]
    assert len(before) != len(after)
    assert_allclose(far[0][:, :2], far[1][:, :2], atol=1e-4)


def test_height_slope_materials_and_paint():
    bowl = (X - 32.0) ** 2 / 16  # Its slope is 45 degrees 32 m from the middle.
    away = abs(feet(forest(bowl, min_height=4, max_slope=45))[:, 0] - 64)
    assert (away.min(), away.max()) == pytest.approx((16, 32), abs=0.3)

    terrain = forest(density=0.5, materials="Grass", avoid_materials=[2])
    for name in "grass", "rock":
        terrain.palette.push(core.natural_material(name))
    weights = {1: (X < 32) * 1.0 + (X > 48) * 0.5, 2: (X >= 32) * (X <= 48) * 1.0}
    terrain.write_weights(core.Rect(0, 0, 65, 65), weights)
    counts = np.histogram(feet(terrain)[:, 0], [0, 62, 64, 96, 98, 128])[0][::2]
    assert counts == pytest.approx([62 * 64, 0, 30 * 32], rel=0.08)
    terrain.layers[0] = terrain.layers[0].replace(materials="gras")
    with pytest.raises(QuadTerraError, match=r"'gras'.*grass, rock"):
        built(terrain)

    terrain = forest(density=1, only_painted=True)
    core.edits.paint_mask(terrain, core.Circle(20, 40, 10), 0.5, layer=0)
    points = feet(terrain)
    assert len(points) == pytest.approx(0.5 * np.pi * 400, rel=0.12)
    assert np.hypot(*(points[:, :2] - (40, 80)).T).max() < 23
    terrain.layers[0] = terrain.layers[0].replace(only_painted=False)
    assert len(feet(terrain)) > 15_000


def test_erosions_maps():
    terrain = forest(4 * HILLS, density=0.5, map="flow", min_map=0.3, clearance=0)
    terrain.layers.insert(0, core.layers.Erosion())
    core.layers.refresh(terrain)
    flow = terrain.map_window("flow", core.Rect(0, 0, 65, 65))
    x, y = (feet(terrain)[:, :2] // 2).astype(int).T
    assert 0 < len(x) < 0.25 * 128**2
    assert np.max([flow[y + j, x + i] for i in (0, 1) for j in (0, 1)], axis=0).min() >= 0.3


def test_roads_water_and_holes_clear_it():
    terrain = forest(0.25 * X, density=1)
    terrain.layers += [core.layers.Road([(40, 0, 5), (128, 88, 16)], width=6), core.layers.Sea(2)]
    core.edits.cut_hole(terrain, core.Circle(25, 50, 5))
    x, y, z = feet(terrain).T
    assert 3 < abs(x - y - 40).min() / 2**0.5 < 7
    assert 2 < z.min() < 2.6
    assert 10 < np.hypot(x - 50, y - 100).min() < 14
    tiles = built(terrain)
    terrain.layers[-1] = terrain.layers[-1].replace(level=4)
    assert 4 < matrices(core.build(terrain, reuse=tiles))[:, 2, 3].min() < 4.6


def test_the_top_of_voxels():
    terrain = core.VoxelTerrain(cell_size=(2.0, 2.0))
    stone, water = (terrain.palette.push(core.Material((0, 0, 1, a))) for a in (1, 0.5))
    tops = (HILLS[:40, :40] / 2 + 7).astype(int)
    cells = (np.arange(16)[:, None, None] < tops) * np.uint16(stone)
    cells[15, 10:20, 10:20] = stone
    cells[:6][cells[:6] == 0] = water
    terrain.write(cells, (-8, -8, 0))
    terrain.layers.append(Scatter("pine", 0.3, clearance=0, full_distance=300))
    tiles = core.build(terrain, tile_size=16, workers=1)
    tops[10:20, 10:20] = 16
    points = matrices(tiles)[:, :3, 3]
    x, y = (points[:, :2] // 2 + 8).astype(int).T
    assert_array_equal(points[:, 2], 2 * tops[y, x])
    assert len(points) == pytest.approx(1.2 * (tops >= 6).sum(), rel=0.07)
    assert tops[y, x].min() == 6
    coarse = tiles.instances(tiles.root)["pine"][:, :3, 3]
    assert_allclose(coarse[:, 2], heights_on(tiles.mesh(tiles.root), coarse), atol=1e-4)


def test_painting_on_voxels():
    terrain = core.VoxelTerrain()
    terrain.write(np.full((1, 32, 32), terrain.palette.push(core.Material((0, 1, 0))), np.uint16))
    terrain.layers.append(Scatter("pine", 2, only_painted=True))
    core.edits.paint_mask(terrain, core.Rect(4, 8, 14, 18), 1, layer=0)
    points = matrices(core.build(terrain, workers=1))[:, :2, 3]
    assert len(points) == pytest.approx(200, rel=0.12)
    assert (points >= (4, 8)).all() and (points <= (14, 18)).all()


def test_a_large_flat_tile_shows_all_near_by_and_the_same_cover_from_afar():
    tiles = built(forest(np.zeros((513, 513)), 0.1, model=PINE, full_distance=100), tile_size=64)
    assert len(tiles) == 1
    everything = matrices(tiles)
    groups = tiles.instance_groups(tiles.root)["pine"].shown_from(np.array([100, 100, 2]))
    shown = np.concatenate([group.matrices for group in groups])
    near = [(np.hypot(*(m[:, :2, 3] - 100).T) < 100).sum() for m in (shown, everything)]
    assert near[0] == near[1] and len(shown) < len(everything) / 4
    covers = [np.linalg.det(m[:, :2, :2]).sum() for m in (shown, everything)]
    assert covers[0] == pytest.approx(covers[1], rel=0.03)
    corners = (shown @ np.c_[CORNERS, np.ones(4)].T)[:, :3].swapaxes(1, 2)
    assert (corners >= tiles.root.box.low).all() and (corners <= tiles.root.box.high).all()


def test_it_keeps_off_the_horizon_and_refuses_too_many():
    terrain = forest()
    before = feet(terrain)
    core.extend_horizon(terrain, lambda x, y: 0 * x * y, horizon=1000, ring_width=16)
    after = feet(terrain, tile_size=64, max_error=5, quality="draft")
    assert_allclose(after[:, :2], before[:, :2], atol=1e-3)
    with pytest.raises(QuadTerraError, match=r"places.*lower its density"):
        built(forest(density=5000))


def test_moved_and_bent_tiles_carry_them():
    tiles = built(forest())
    by = np.array([[0, -2, 0, 5], [2, 0, 0, 0], [0, 0, 2, 1], [0, 0, 0, 1.0]])
    moved = transformed(tiles, by)
    group = moved.instance_groups(moved.root)["pine"]
    assert_allclose(group.matrices, by @ tiles.instances(tiles.root)["pine"], atol=1e-4)
    wide = core.from_heights(np.zeros((33, 33)), 10_000.0)
    wide.layers.append(Scatter("pine", 1e-8, min_scale=1, max_scale=1))
    bent = built(wide, placement="globe", location=(0, 0), geoid_offset=0, max_error=2)
    placed = bent.transform @ matrices(bent)
    outward = placed[:, :3, 3] / [6378137, 6378137, 6356752.3]
    assert_allclose(np.linalg.norm(outward, axis=1), 1, atol=3e-6)
    assert_allclose(placed[:, :3, 2], outward, atol=1e-3)


def test_a_saved_world_keeps_the_scatter_and_its_models(tmp_path):
    png, part = encode_image(np.full((2, 2, 4), 99, np.uint8), "png"), PINE.parts[0]
    look = ModelMaterial("leaves", alpha_mode="mask", images={"color": png})
    uvs = part.positions[:, :2]
    oak = SceneModel("oak", [ModelPart(part.positions, part.triangles, part.normals, look, uvs)])
    terrain = forest(model=[PINE, oak], seed=4)
    core.save_world(terrain, tmp_path / "world")
    tiles, again = built(terrain), built(core.open_world(tmp_path / "world")["terrain"])
    assert list(again.models) == ["pine.pine", "pine.oak"]
    assert_array_equal(matrices(again, "pine.oak"), matrices(tiles, "pine.oak"))
    assert len(matrices(again, "pine.oak")) == pytest.approx(0.1 * 128**2, rel=0.08)
    (kept,) = again.models["pine.oak"].parts
    assert (kept.material.images, kept.material.alpha_mode) == ({"color": png}, "mask")
    assert_array_equal(kept.uvs, uvs)
