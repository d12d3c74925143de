"""What height tiles carry for the ground shader, and the colour that other formats get."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from quadterra import core

SIDE = 65
WHOLE = core.Rect(0, 0, SIDE, SIDE)


def pixels_of(texture):
    return np.asarray(Image.open(io.BytesIO(texture.data)))[::-1]


def plain(weights):
    terrain = core.from_heights(np.zeros((SIDE, SIDE)))
    terrain.palette.push(replace(core.natural_material("grass"), color=(1, 0, 0)))
    terrain.palette.push(replace(core.natural_material("sand"), color=(0, 0, 1)))
    terrain.palette.push(core.Material((0, 1, 0)))
    terrain.write_weights(WHOLE, weights)
    return terrain


def built(terrain, **settings):
    return core.build(terrain, tile_size=16, quality="draft", **settings)


@pytest.mark.parametrize("most", [1, 0.45])
def test_the_finest_tiles_of_a_plain_carry_every_weight(most):
    """With 0.45, the strongest material is the same everywhere."""
    sand = np.random.default_rng(1).random((SIDE, SIDE)) * most
    tiles = built(plain({1: 1 - sand, 2: sand}))
    for tile in tiles.leaves():
        west, south, east, north = map(round, tiles.square(tile.key))
        materials, (image,) = tiles.splat(tile)
        own = sand[south : north + 1, west : east + 1]
        assert materials == (1, 2)
        assert pixels_of(image)[..., :2] / 255 == pytest.approx(
            np.dstack([1 - own, own]), abs=0.003
        )


def test_the_baked_colour_is_mixed_in_linear_light():
    shares = {1: 0.5, 2: 0.25, 3: 0.25}
    tiles = built(plain({index: np.full((SIDE, SIDE), w) for index, w in shares.items()}))
    assert (pixels_of(tiles.textures(tiles.root)["color"])[1:-1, 1:-1] == (188, 137, 137)).all()
    materials, (image,) = tiles.splat(tiles.root)
    assert materials == (1, 2) and pixels_of(image).max(axis=(0, 1)).tolist() == [128, 64, 0, 0]


def test_a_tile_keeps_its_sixteen_strongest_materials():
    terrain = core.from_heights(np.zeros((17, 17)))
    terrain.palette = core.Palette([core.natural_material("dirt")] * 18)
    indices = np.tile(np.arange(2, 19, dtype=np.uint16), (17, 1))
    indices[0, 5] = 1
    terrain.write_materials(terrain.bounds, indices)
    tiles = built(terrain)
    materials, images = tiles.splat(tiles.root)
    assert materials == (2, 3, 4, 5, 6, *range(8, 19))
    weights = np.dstack(list(map(pixels_of, images)))
    assert np.array_equal(weights, 255 * (indices[..., None] == materials))


def test_a_draped_image_hides_the_textures(tmp_path):
    image = np.full((SIDE, SIDE, 4), 255, np.uint8)
    image[:, 40:, 3] = 0
    Image.fromarray(image).save(tmp_path / "photo.png")
    terrain = plain({1: np.ones((SIDE, SIDE))})
    tiles = core.build(terrain, tile_size=64, drape=tmp_path / "photo.png")
    weights = pixels_of(tiles.splat(tiles.root).weights[0])[..., 0]
    assert (weights[:, :40] == 0).all() and (weights[:, 40:] == 255).all()


def test_changing_textures_remeshes_nothing():
    sand = np.tile(np.linspace(0, 1, SIDE), (SIDE, 1))
    before = built(terrain := plain({1: 1 - sand, 3: sand}))
    terrain.palette.set(1, replace(terrain.palette.get(1), textures=core.TextureSet("rock", 7)))
    assert not core.build(terrain, reuse=before).computed
    terrain.palette.set(3, core.textured(terrain.palette.get(3), np.full((2, 2, 3), 0.3)))
    after = core.build(terrain, reuse=before)
    assert set(after.computed) == {"color_tiles"}
    assert after.splat(after.root).materials == (1, 3)
