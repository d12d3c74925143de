import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra import core
from quadterra.core import Circle, edits


def corners(size=33):
    """(rows, columns, 4), north first: a material for each corner."""
    v, u = np.indices((size, size)) / (size - 1)
    return np.dstack([(1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v])


def loaded(folder, pixels, **settings):
    Image.fromarray(np.rint(pixels).astype(np.uint8)).save(folder / "map.png")
    return core.from_heights(np.zeros((33, 33)), material_map=folder / "map.png", **settings)


def by_name(terrain):
    weights = terrain.material_weights(terrain.bounds)
    return {terrain.palette.get(index).name: weight[::-1] for index, weight in weights.items()}


@pytest.mark.parametrize("size", [33, 64])
def test_a_splat_map_is_read_as_weights(size, tmp_path):
    terrain = loaded(tmp_path, corners(size) * 255)
    assert_allclose(np.dstack(list(by_name(terrain).values())), corners(), atol=0.02)
    assert_allclose(sum(by_name(terrain).values()), 1, atol=1e-6)


@pytest.mark.parametrize("alpha", [[], [np.ones((33, 33))]])
def test_three_channels_are_three_materials(alpha, tmp_path):
    a, b, c, d = np.moveaxis(corners(), 2, 0)
    terrain = loaded(tmp_path, np.dstack([a, b, c + d, *alpha]) * 255)
    assert_allclose(list(by_name(terrain).values()), [a, b, c + d], atol=0.005)


@pytest.mark.parametrize("hidden", [(0, 0, 0), (255, 255, 255), (255, 0, 0)])
def test_a_colour_map_keeps_its_transparency(hidden, tmp_path):
    pixels = np.zeros((33, 33, 4))
    pixels[:] = *hidden, 0
    pixels[:20, :9], pixels[:20, 9:20] = (255, 0, 0, 255), (0, 255, 0, 255)
    weights = by_name(loaded(tmp_path, pixels))
    assert {name: weight.sum() for name, weight in weights.items()} == {
        "#ff0000": 180,
        "#00ff00": 220,
    }


def test_an_alpha_that_may_be_either_is_refused_until_the_user_says(tmp_path):
    pixels = corners() ** 0.5 * 255
    with pytest.raises(core.QuadTerraError, match="material_map_holds"):
        loaded(tmp_path, pixels)
    weights = by_name(loaded(tmp_path, pixels, material_map_holds="weights"))
    assert_allclose(
        np.dstack(list(weights.values())), pixels / pixels.sum(2)[..., None], atol=0.005
    )
    colored = loaded(tmp_path, pixels, material_map_holds="colors")
    assert_array_equal(colored.material_window(colored.bounds)[::-1] > 0, pixels[..., 3] >= 127.5)


def test_masks_are_materials_of_their_names_and_leave_the_rest_to_the_rules(tmp_path):
    a, b, c, d = np.moveaxis(corners(), 2, 0)
    Image.fromarray(np.rint(a * 255).astype(np.uint8)).save(tmp_path / "Rock_mask.png")
    Image.fromarray(np.rint(b * 65535).astype(np.uint16)).save(tmp_path / "lava.png")
    terrain = core.from_heights(np.zeros((33, 33)), material_map=tmp_path, material_rules="grass")
    for name, expected in {"Rock_mask": a, "lava": b, "grass": c + d}.items():
        assert_allclose(by_name(terrain)[name], expected, atol=0.035)


@pytest.mark.parametrize("name", ["splat.png", "masks", "heights.tif"])
def test_weights_come_back_from_what_is_written(name, tmp_path):
    terrain = loaded(tmp_path, corners() * 255)
    for n, label in enumerate(["a/b", "A B", "con"]):
        index = terrain.palette.push(core.Material((n / 3, 1, 1, 1), label))
        edits.paint_material(terrain, Circle(6 + 10 * n, 16, 7), index, falloff=5)
    edits.paint_material(terrain, Circle(16, 3, 4), 0, falloff=3)
    for _ in range(2):
        if name == "heights.tif":
            core.write_heightmap(terrain, tmp_path / name)
            again = core.load(tmp_path / name)
        else:
            core.write_material_weights(terrain, tmp_path / name)
            again = core.from_heights(np.zeros((33, 33)), material_map=tmp_path / name)
        assert by_name(again).keys() == by_name(terrain).keys()
        for label, weight in by_name(terrain).items():
            assert_allclose(by_name(again)[label], weight, atol=0.035)


def test_a_splat_map_is_written_as_it_was_read_and_reloaded_under_paint(tmp_path):
    pixels = np.diff(np.rint(corners().cumsum(axis=2) * 255), axis=2, prepend=0)
    Image.fromarray(np.zeros((33, 33), np.uint8)).save(tmp_path / "flat.png")
    loaded(tmp_path, pixels)
    terrain = core.load(tmp_path / "flat.png", material_map=tmp_path / "map.png")
    core.write_material_weights(terrain, tmp_path / "out.png")
    assert_array_equal(Image.open(tmp_path / "out.png"), pixels)
    edits.paint_material(terrain, Circle(16, 16, 6), 2, falloff=5)
    painted = terrain.material_weights(terrain.bounds)
    loaded(tmp_path, pixels[:, ::-1])
    core.reload(terrain)
    for index, weight in terrain.material_weights(terrain.bounds).items():
        assert_array_equal(weight[14:19, 14:19], painted[index][14:19, 14:19])
        assert_allclose(weight[0], pixels[-1, ::-1, index - 1] / 255, atol=1e-6)
