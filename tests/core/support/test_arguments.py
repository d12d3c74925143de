"""The mistakes that callers make get our error, which names the argument."""

import numpy as np
import pytest
from quadterra import core
from quadterra.core import Circle, Fidelity, Landscape, QuadTree, Rect, edits

LAND = np.arange(81.0).reshape(9, 9)
SPOT = Circle(4, 4, 2)
MISTAKES = [
    (lambda t: core.save_world("world", t), "dimensions is 'world'"),
    (lambda t: core.save_world([t], "world"), "dimensions is"),
    (lambda t: core.open_world(None), "path is None, expected a path"),
    (lambda t: core.load(""), "No source"),
    (lambda t: core.load("a" * 300 + ".tif"), "cannot be read|does not exist"),
    (lambda t: core.from_heights([[1, 2], [3]]), "rows of equal length"),
    (lambda t: core.from_heights(LAND, (1, 2, 3)), "cell_size"),
    (lambda t: core.from_heights(LAND, height_range=100), "100.*LOW HIGH"),
    (lambda t: core.from_heights(LAND, nodata=-9999), "hole, fill, constant"),
    (lambda t: core.from_heights(LAND, crs="EPSG:32632"), "no coordinates"),
    (lambda t: core.generate(7), "function is 7"),
    (lambda t: core.extend_horizon(t, 5000), "function is 5000"),
    (lambda t: core.generate_into(t, Landscape(), SPOT), "rect is a Circle"),
    (lambda t: core.generate_into(t, Landscape(), Rect(0, 0, 2, 2), -1), "level is -1"),
    (lambda t: Landscape(preset="desert"), "island"),
    (lambda t: Landscape(scale=0), "scale"),
    (lambda t: core.look_up(t, (1, 1)), "expected a Node"),
    (lambda t: core.write_nodes(t, 0, [1, 2], [1, 2, 3], 5), "differ in number"),
    (lambda t: core.write_nodes(t, 0, 1, 1, 5, fidelity=9), "member of Fidelity"),
    (lambda t: core.nodes_to_render(t, 0, 0, 1, ["surface"], 0, 9), "member of Fidelity"),
    (lambda t: core.nodes_to_render(t, 0, 0, 1, Fidelity.SURFACE, 0, 9), "a list"),
    (lambda t: core.cast_ray(t, (1, 1), (0, 0, -1)), "x, y and z"),
    (lambda t: edits.raise_ground(LAND, SPOT, 1), "terrain is an array"),
    (lambda t: edits.raise_ground(t, (4, 4, 2), 1), "Rect, Circle"),
    (lambda t: edits.lower_ground(t, SPOT, "1"), "metres is '1', expected a number"),
    (lambda t: edits.paint_material(t, SPOT, 1.5), "a whole number"),
    (lambda t: core.Polygon([(1, 1), (2, 2), (3,)]), "In Polygon, corners"),
    (lambda t: t.window(Rect(0, 0, 2.5, 3)), "rect is"),
    (lambda t: t.window(Rect(0, 0, 0, 0)), "The window is"),
    (lambda t: core.build(t, max_error="1"), "max_error is '1', expected a number"),
    (lambda t: core.build(t, max_error=10**400), "a finite number"),
    (lambda t: core.build(t, textures="no"), "True or False"),
    (lambda t: core.build(t, drape=3), "drape is 3, expected a path"),
    (lambda t: core.build(t, reuse="tiles"), "reuse is 'tiles'"),
    (lambda t: QuadTree(3, np.uint8, 300), "300 does not fit"),
    (lambda t: QuadTree(3).fill(SPOT, None), "value is None"),
    (lambda t: QuadTree(20).to_array(), "at most 32,768"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES)
def test_a_mistake_is_named_and_changes_nothing(call, message):
    terrain = core.from_heights(LAND)
    with pytest.raises(core.QuadTerraError, match=message):
        call(terrain)
    assert np.array_equal(terrain.window(terrain.bounds)[::-1], LAND)


def test_what_can_mean_only_one_thing_is_taken():
    terrain = core.from_heights([[0] * 4] * 4, np.array([2, 3]))
    edits.stamp(terrain, (0, 0, 2, 1), [[5, 6]])
    edits.raise_ground(terrain, Rect(1, 0, 2, 1), np.float32(1))
    core.write_nodes(terrain, 0.0, 3, 0, 9, fidelity=5)
    assert terrain.window(Rect(0, 0, 4.0, 1)).tolist() == [[5, 7, 0, 9]]
    assert terrain.cell_size == (2, 3)
