import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core import Circle, Rect, Rule, edits
from quadterra.core.terrain import stored


def flat(size=65, **settings):
    terrain = core.from_heights(np.zeros((size, size)), **settings)
    for n in range(6):
        terrain.palette.push(core.Material((n / 6, 0.5, 0.5, 1), f"m{n}"))
    return terrain


def dense(terrain, rect=None, level=0, count=8):
    rect = rect or terrain.bounds.at_level(level)
    weights = terrain.material_weights(rect, level)
    return np.array([weights.get(index, np.zeros(rect.shape)) for index in range(count)])


def hills(size=257):
    y, x = np.indices((size, size))
    return 30 * np.sin(x / 31) * np.cos(y / 23) + 2.5 * np.sin(x * 0.9 + np.sin(y / 5))


@pytest.mark.parametrize("layer", [None, 0])
@pytest.mark.parametrize("seed", range(3))
def test_soft_paint_mixes_as_paint_does_and_is_stored(seed, layer):
    random, terrain = np.random.default_rng(seed), flat(530)
    terrain.layers.append(core.layers.Sculpt())
    rect = Rect(470, 470, 530, 530)
    y, x = np.indices(rect.shape) + 470
    expected = np.zeros((8, *rect.shape))
    for material in [1, 2, 3, *random.integers(0, 4, 9).tolist()]:
        cx, cy, strength = *random.uniform(490, 520, 2), random.uniform(0.2, 1)
        edits.paint_material(
            terrain, Circle(cx, cy, 18), material, falloff=12, strength=strength, layer=layer
        )
        t = np.clip((18 - np.hypot(x - cx, y - cy)) / 12, 0, 1)
        share = t * t * (3 - 2 * t) * strength
        expected *= 1 - share
        expected[material] += share * (material > 0)
    assert_allclose(dense(terrain, rect), expected, atol=0.004)
    expected[0] = 1 - expected.sum(axis=0)
    is_clear = np.diff(np.sort(expected, axis=0)[-2:], axis=0)[0] > 0.01
    assert_array_equal(terrain.material_window(rect)[is_clear], expected.argmax(axis=0)[is_clear])
    header, blobs = stored.dump(terrain)
    assert_array_equal(
        dense(stored.restore(header, lambda n: blobs[n]()), rect), dense(terrain, rect)
    )

    terrain.remap_materials(np.array([0, 1, 1, 2, 3, 4, 5]))
    merged = [expected[1] + expected[2], expected[3], 0 * x]
    assert_allclose(dense(terrain, rect)[1:4], merged, atol=0.005)
    terrain.remap_materials(np.array([0, 0, 1, 2, 3, 4]))
    assert_allclose(dense(terrain, rect)[1:3], merged[1:], atol=0.005)


def test_a_sample_keeps_its_four_strongest_and_hard_paint_replaces_them():
    terrain = flat(400)
    shares = [0.3, 0.05, 0.25, 0.1, 0.2, 0.1]
    whole = terrain.bounds
    terrain.write_weights(whole, {n: np.full(whole.shape, w) for n, w in enumerate(shares, 1)})
    kept = np.array([0, 0.3, 0, 0.25, 0.1, 0.2, 0, 0]) / 0.85
    assert_allclose(dense(terrain)[:, 3, 3], kept, atol=0.001)
    terrain.write_materials(Rect(0, 0, 4, 4), np.full((4, 4), 2))
    edits.paint_material(terrain, Rect(100, 100, 400, 400), 6)
    assert list(terrain.material_weights(Rect(0, 0, 4, 4))) == [2]
    assert list(terrain.material_weights(Rect(100, 100, 400, 400))) == [6]
    with pytest.raises(core.QuadTerraError, match="0 to 1"):
        terrain.write_weights(whole, {1: np.full(whole.shape, np.nan)})


@pytest.mark.parametrize("shape", [(65, 65), (70, 43)])
def test_a_blend_reaches_the_edge_at_every_level(shape):
    terrain = core.from_heights(np.zeros(shape))
    terrain.write_weights(terrain.bounds, {1: np.full(shape, 0.75), 2: np.full(shape, 0.25)})
    for level in range(8):
        assert_allclose(dense(terrain, level=level)[1], 0.75, atol=0.002)


def test_paint_in_a_layer_remeshes_nothing():
    terrain = core.from_heights(hills(97), material_rules=RULES)
    tiles = core.build(terrain, tile_size=16, quality="draft", workers=1)
    terrain.layers.append(core.layers.Sculpt())
    edits.paint_material(terrain, Circle(40, 40, 20), 3, falloff=15, layer=0)
    again = core.build(terrain, reuse=tiles)
    assert [tile.mesh_key for tile in again] == [tile.mesh_key for tile in tiles]
    assert [tile.textures_key for tile in again] != [tile.textures_key for tile in tiles]


def test_a_layers_paint_fades_and_leaves_no_trace():
    terrain = flat(material_rules="grass")
    terrain.layers.append(core.layers.Sculpt(opacity=0.5))
    edits.paint_material(terrain, Circle(30, 30, 9), 3, layer=0)
    assert_allclose(dense(terrain)[[1, 3], 30, 30], 0.5, atol=0.001)
    assert not terrain.window(terrain.bounds).any()
    edits.erase(terrain, Circle(30, 30, 12), layer=0)
    assert not terrain.layers[0].paint
    assert list(terrain.material_weights(terrain.bounds)) == [1]


@pytest.mark.parametrize("level", [0, 1, 3])
def test_a_slanted_road_is_equally_wide_all_along_at_every_level(level):
    terrain = flat(257, cell_size=2, material_rules="grass")
    terrain.layers.append(core.layers.Road([(0, 200, 0), (512, 290, 0)], width=8, material=3))
    widths = dense(terrain, level=level)[3].sum(axis=0)[2:-2] * 2 * 2**level
    assert_allclose(widths, 8 * np.hypot(1, 90 / 512), rtol=0.01)


def test_a_rule_fades_over_its_blend_and_noise_moves_its_limit():
    terrain = core.from_heights(np.tile(np.arange(101.0), (300, 1)))
    terrain.rules = [Rule(1), Rule(2, min_height=50, height_blend=20)]
    t = np.clip((np.arange(101) - 40) / 20, 0, 1)
    assert_allclose(dense(terrain)[2, 7], t * t * (3 - 2 * t), atol=0.001)
    assert_allclose(dense(terrain).sum(axis=0), 1, atol=1e-6)
    terrain.rules[1] = Rule(2, min_height=50, height_noise=10, noise_size=20)
    limits = (terrain.material_window(terrain.bounds) == 1).sum(axis=1)
    assert 2 < limits.std() < 8
    assert abs(limits - 50).max() <= 20
    assert abs(np.diff(limits)).mean() < 1.5


RULES = (
    "grass, forest patches 0.55 blend 0.3 size 40, sand below -10 blend 4 noise 3,"
    " dirt hollows 0.4 blend 0.3, rock steeper 55 blend 10 noise 5"
)


def test_rules_give_the_same_picture_at_every_level_and_in_any_window():
    terrain = core.from_heights(hills(), material_rules=RULES)
    fine = dense(terrain)
    assert (fine[1:6].mean(axis=(1, 2)) > 0.02).all()
    for level in range(5):
        whole = dense(terrain, level=level)
        part = Rect(37, 90, 150, 200).at_level(level)
        assert_array_equal(
            dense(terrain, part, level), whole[:, part.y0 : part.y1, part.x0 : part.x1]
        )
        # The ripples that make the rock are gone from the heights of level 3.
        assert_allclose(whole.mean(axis=(1, 2)), fine.mean(axis=(1, 2)), atol=0.08)


def test_rules_follow_an_edit_and_the_fingerprint_tells():
    terrain, rect = core.from_heights(hills(600), material_rules=RULES), Rect(490, 0, 505, 30)
    before, mark = dense(terrain, rect), terrain.fingerprint(rect, 0, "materials")
    dense(terrain, level=3)
    edits.raise_ground(terrain, Rect(512, 0, 530, 200), 40)
    fresh = core.from_heights(terrain.window(terrain.bounds)[::-1])
    fresh.rules = terrain.rules
    assert_array_equal(dense(terrain, level=3), dense(fresh, level=3))
    assert (dense(terrain, rect) == before).all() or terrain.fingerprint(
        rect, 0, "materials"
    ) != mark


def test_rules_find_hollows_ridges_and_the_maps_of_erosion():
    valleys = np.tile(abs(np.arange(129.0) % 64 - 32), (40, 1))
    terrain = core.from_heights(valleys, material_rules="grass, dirt hollows 0.5, rock ridges 0.5")
    assert terrain.material_window(terrain.bounds)[20, [16, 32, 64]].tolist() == [1, 2, 3]
    terrain = core.from_heights(hills(65), cell_size=4, material_rules="grass, dirt flow 0.3")
    assert list(terrain.material_weights(terrain.bounds)) == [1]
    terrain.layers.append(core.layers.Erosion())
    core.layers.refresh(terrain)
    wet = terrain.map_window("flow", terrain.bounds) >= np.float32(0.3)
    assert 0 < wet.mean() < 1
    assert_array_equal(terrain.material_window(terrain.bounds), 1 + wet)


@pytest.mark.parametrize(
    "text", ["rock blend 3", "rock steeper 3 blend -1", "rock flow 2", "rock flow 0.1 wear 0.1"]
)
def test_a_rule_that_makes_no_sense_is_refused(text):
    with pytest.raises(core.QuadTerraError, match="rule"):
        flat(material_rules=text)
