"""A terrain is its base and its layers, and a layer that is moved or removed leaves no trace."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quadterra import core
from quadterra.core import Circle, Fidelity, Rect, edits, layers
from quadterra.core.terrain import stored
from quadterra.core.terrain.stack import results
from reference import layers as reference

CELL = 2.0


def hills(shape=(70, 600), phase=0.0):
    y, x = np.indices(shape)
    return (30 * np.sin(x / 23 + phase) * np.cos(y / 17) + x / 9).astype(np.float32)


def terrain_of(ground):
    return core.from_heights(ground[::-1], CELL)


def whole(terrain, level=0):
    return terrain.window(terrain.bounds.at_level(level), level)


def reopened(terrain):
    header, blobs = stored.dump(terrain)
    assert stored.checksums(header) == blobs.keys()
    return stored.restore(header, lambda checksum: blobs[checksum]())


def add_random_layer(terrain, random):
    """Returns what the layer does to an array. They all lie about the border of two regions."""
    x, y = random.uniform(480, 540), random.uniform(10, 60)
    if (kind := random.integers(3)) == 0:
        start, end = (x * CELL, y * CELL, 50.0), (random.uniform(0, 1300), 77.7, 50.0)
        slopes = {"cut_slope": 35, "fill_slope": 35}
        terrain.layers.append(layers.Road([start, end], 6, shoulder=3, bank_width=30, **slopes))
        return lambda ground: reference.straight_road(ground, CELL, start, end, 6, 35, 30)
    if kind == 1:
        terrain.layers.append(layers.Stamp(np.full((2, 2), 7), x * CELL, y * CELL, 45))
        return lambda ground: reference.block(ground, CELL, x * CELL, y * CELL, 45, 7)
    # Strokes pass over holes, so these are made on whole ground.
    scratch, strokes = terrain.beneath(0), []
    scratch.layers.append(sculpt := layers.Sculpt())
    for what in [*random.choice(["raise", "flatten", "erase"], 4), "hole", "erase"]:
        circle, metres = Circle(x + random.uniform(-9, 9), y, random.uniform(3, 25)), x / 20
        falloff = circle.radius / 2 if what in ("raise", "flatten") else 0
        if falloff:
            edit = edits.raise_ground if what == "raise" else edits.flatten
            edit(scratch, circle, metres, falloff=falloff, layer=sculpt)
        else:
            (edits.cut_hole if what == "hole" else edits.erase)(scratch, circle, layer=sculpt)
        strokes.append((what, *circle, falloff, metres))
    terrain.layers += scratch.layers
    return lambda ground: reference.sculpted(ground, strokes)


@pytest.mark.parametrize("seed", range(4))
def test_a_terrain_is_its_base_and_its_layers_whatever_happened_before(seed):
    random, ground = np.random.default_rng(seed), hills()
    terrain, recipes = terrain_of(ground), []
    for step in range(14):
        action = random.choice(["add", "move", "fade", "hide", "copy", "delete", "base"])
        index = int(random.integers(max(len(recipes), 1)))
        if step < 3 or action == "add" or not recipes:
            recipes.append([add_random_layer(terrain, random), 1.0, True])
        elif action == "move":
            for items in terrain.layers, recipes:
                items.insert(0, items.pop(index))
        elif action == "fade":
            recipes[index][1] = opacity = random.uniform(0.5, 1)
            layers.fade(terrain, index, opacity)
        elif action == "hide":
            layers.hide(terrain, index, recipes[index][2])
            recipes[index][2] ^= True
        elif action == "copy":
            layers.duplicate(terrain, index)
            recipes.insert(index, list(recipes[index]))
        elif action == "delete":
            del terrain.layers[index], recipes[index]
        else:
            terrain.write(terrain.bounds, ground := hills(phase=step))
        expected = ground.astype(float)
        for apply, opacity, is_visible in recipes:
            expected += (apply(expected) - expected) * opacity if is_visible else 0
        assert_allclose(whole(terrain), expected, atol=2e-3)
        fresh = terrain_of(whole(terrain))
        assert_array_equal(whole(terrain, 2), whole(fresh, 2))
        assert terrain.height_range() == fresh.height_range()

    for twin in reopened(terrain), pickle.loads(pickle.dumps(terrain)):
        assert twin.fingerprint(twin.bounds) == terrain.fingerprint(terrain.bounds)
        assert_array_equal(whole(twin), whole(terrain))
    baked = terrain.copy()
    layers.bake_down(baked)
    assert not any(layer.visible for layer in baked.layers)
    assert_array_equal(whole(baked), whole(terrain))
    terrain.layers = []
    assert_array_equal(whole(terrain), ground)
    assert terrain.material_window(terrain.bounds) is None
    assert terrain.tolerance_window(terrain.bounds) is None


def test_a_change_costs_by_its_area_and_checksums_cost_no_evaluation(monkeypatch):
    terrain, worked_out = terrain_of(hills((40, 2100))), []
    applied = results.LayeredRegion._applied
    monkeypatch.setattr(
        results.LayeredRegion,
        "_applied",
        lambda self: worked_out.append(self.patch.place.node.x) or applied(self),
    )
    points = np.array([(x, 40.0, 9.0) for x in range(0, 4200, 200)])
    terrain.layers = [layers.Sculpt(), layers.Road(points)]
    before = {node: entry.checksum for node, entry in terrain.regions.entries.items()}
    assert not worked_out

    for follow_ground in False, True:
        terrain.layers[1] = layers.Road(points, follow_ground=follow_ground)
        whole(terrain)
        worked_out.clear()
        points[2, 1] += 5
        terrain.layers[1] = terrain.layers[1].replace(points=points)
        edits.raise_ground(terrain, Circle(1800, 20, 10), 5, layer=0)
        whole(terrain)
        assert set(worked_out) == {0, 3}
    terrain.layers[1] = terrain.layers[1].replace(follow_ground=False)
    after = terrain.regions.entries
    assert [node.x for node in sorted(after) if after[node].checksum != before[node]] == [0, 3]


def site_in_coarse_land():
    terrain = core.HeightTerrain()
    terrain.write(Rect(-60, -60, 61, 61), np.full((121, 121), 10.0), level=3)
    terrain.write(Rect(0, 0, 100, 100), np.full((100, 100), 10.0))
    return terrain


@pytest.mark.parametrize("radius", [6, 200])
def test_strokes_in_a_layer_equal_those_in_the_base_over_mixed_resolutions(radius):
    plain, layered = site_in_coarse_land(), site_in_coarse_land()
    layered.layers.append(layers.Sculpt())
    for terrain, layer in (plain, None), (layered, 0):
        edits.raise_ground(terrain, Circle(-5, 3, radius), 20, falloff=radius, layer=layer)
        edits.flatten(terrain, Circle(-150, 50, 199), 4, layer=layer)
        edits.smooth(terrain, Circle(-5, 3, 9), falloff=3, layer=layer)
        edits.cut_hole(terrain, Circle(-100, -100, 4), layer=layer)
    for level in range(5):
        assert_allclose(whole(layered, level), whole(plain, level), atol=1e-3)
    edits.erase(layered, layered.bounds.grown(9), layer=0)
    assert layered.regions.entries == layered.base.entries


def test_a_road_refines_coarse_ground_and_a_stamp_only_as_far_as_it_needs():
    terrain = site_in_coarse_land()
    terrain.layers.append(layers.Stamp(np.full((3, 3), 5), -200, -200, 300))
    assert terrain.finest_level(Rect(-300, -300, -100, -100)) == 2
    terrain.layers.append(layers.Road([(-400, 50, 13), (400, 50, 13)], 4))
    assert_array_equal(terrain.window(Rect(-400, 48, 400, 53)), 13)
    assert_array_equal(terrain.window(Rect(-200, 25, 200, 26), 1), 13)
    assert terrain.window(Rect(-200, -200, -199, -199)) == 15
    assert terrain.fidelity_window(Rect(-300, 200, -299, 201)) == Fidelity.SURFACE


def test_a_mask_fades_a_layer_and_the_eraser_takes_back_laid_ground():
    terrain = terrain_of(np.zeros((40, 40)))
    edits.cut_hole(terrain, Circle(30, 30, 3))
    terrain.layers = [layers.Stamp([[8]], 40, 40, 90), layers.Sculpt()]
    edits.paint_mask(terrain, Circle(10, 10, 4), 0.25, layer=0)
    edits.add_ground(terrain, Circle(30, 30, 5), 3, layer=1)
    assert whole(reopened(terrain)).diagonal()[[10, 20, 30]].tolist() == [2, 8, 3]
    edits.erase(terrain, Circle(30, 30, 6), layer=1)
    assert np.isnan(whole(terrain)[30, 30]) and whole(terrain)[30, 34] == 8


def test_a_world_keeps_layers_and_a_build_evaluates_them(tmp_path):
    terrain = terrain_of(hills((65, 65)))
    terrain.layers = [layers.Sculpt(name="Hill"), layers.Road([(0, 60, 5), (128, 60, 5)])]
    edits.raise_ground(terrain, Circle(30, 10, 9), 200, layer=0)
    core.save_world(terrain, tmp_path)
    opened = core.load(tmp_path)
    assert [layer.title for layer in opened.layers] == ["Hill", "Road"]
    assert core.build(opened, workers=1, quality="draft").root.box.high[2] > 200


def test_mistakes_are_named():
    terrain = terrain_of(np.zeros((9, 9)))
    road = layers.Road([(0, 0, 0), (9, 9, 0)])
    for call, words in [
        (lambda: layers.Road([(0, 0, 0)]), "two or more rows"),
        (lambda: layers.Road([(0, 0, 0), (np.nan, 0, 0)]), "coordinate is nan"),
        (lambda: road.replace(width=-1), "width is -1"),
        (lambda: road.replace(wide=1), "no setting 'wide'"),
        (lambda: layers.hide(terrain, road), "no layer of"),
        (lambda: terrain.layers.append(road) or layers.hide(terrain, 1), "no layer 1"),
        (lambda: edits.cut_hole(terrain, Circle(1, 1, 1), layer=road), "takes no strokes"),
        (lambda: terrain.layers.append("road") or whole(terrain), "A layer is a str"),
    ]:
        with pytest.raises(core.QuadTerraError, match=words):
            call()
