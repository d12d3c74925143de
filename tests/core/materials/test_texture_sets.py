"""The built-in images, users' images, and how both are kept."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from quadterra import core
from quadterra.core.materials import surfaces
from quadterra.core.materials.textures import PRESETS

NOISE = np.random.default_rng(3).integers(0, 256, (32, 32, 3), np.uint8)


def pixels_of(image):
    return np.asarray(Image.open(io.BytesIO(image.read())))


def bumpy_normals():
    """Of a surface that tiles, with green up."""
    down, right = np.indices((32, 32)) * np.pi / 16
    x, y = -np.cos(right + 2 * down) / 3, 2 * np.cos(right + 2 * down) / 3
    return (np.dstack([x, y, np.ones_like(x)]) * 127 + 128).astype(np.uint8)


@pytest.mark.parametrize("name", PRESETS)
def test_built_in_images_tile_and_their_normals_follow_their_heights(name):
    albedo, relief, *_ = surfaces.surface_of(core.natural_material(name).textures)
    for image in albedo, relief, albedo.swapaxes(0, 1), relief.swapaxes(0, 1):
        steps = np.abs(image.astype(np.int16) - np.roll(image, 1, axis=0)).mean(axis=(1, 2))
        assert 0 < steps[0] < 1.4 * np.median(steps)
    down, right = np.gradient(albedo[::, ::, 3].astype(np.float32))
    assert np.corrcoef(relief[..., 0].ravel(), -right.ravel())[0, 1] > 0.3
    assert np.corrcoef(relief[..., 1].ravel(), down.ravel())[0, 1] > 0.3


def test_built_in_images_are_the_same_each_time():
    first = surfaces.surface_of(core.TextureSet("snow"))
    surfaces._surface.cache_clear()
    assert np.array_equal(first.albedo, surfaces.surface_of(core.TextureSet("snow")).albedo)


def test_the_colour_and_the_roughness_become_the_images_averages(tmp_path):
    Image.fromarray(np.uint8([[[255, 0, 0], [0, 0, 255]]] * 2)).save(tmp_path / "color.png")
    Image.fromarray(np.full((3, 5), 16384, np.uint16)).save(tmp_path / "rough.png")
    files = {"color": tmp_path / "color.png", "roughness": str(tmp_path / "rough.png")}
    made = core.textured(core.natural_material("rock"), **files, size=5)
    # Half the light is 188 in sRGB.
    assert made.color == pytest.approx((188 / 255, 0, 188 / 255, 1), abs=0.003)
    assert made.roughness == pytest.approx(0.25, abs=0.003)
    assert (made.name, made.textures.size, made.textures.preset) == ("rock", 5, None)
    assert surfaces.surface_of(made.textures).relief.shape == (8, 8, 3)


@pytest.mark.parametrize("green", [0, 255])
def test_normal_maps_of_opengl_and_of_directx_come_out_alike(green):
    made = core.textured(core.Material((1, 1, 1)), normal=bumpy_normals() ^ np.uint8([0, green, 0]))
    assert np.array_equal(pixels_of(made.textures.normal), bumpy_normals())


def test_a_large_image_is_scaled_down():
    stripes = np.tile(np.uint8([0, 200]), (2, 2048))
    small = pixels_of(core.textured(core.Material((1, 1, 1)), roughness=stripes).textures.roughness)
    assert small.shape == (2048, 2048) and (small == 100).all()


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "No image"),
        ({"color": "missing.png"}, "not a file"),
        ({"normal": NOISE[..., 0]}, "is grey"),
        ({"color": NOISE.astype(float)}, "0 to 1"),
        ({"color": np.zeros(4)}, "shape"),
        ({"color": NOISE, "size": 0}, "above 0"),
    ],
)
def test_bad_images_are_refused(keywords, words):
    with pytest.raises(core.QuadTerraError, match=words):
        core.textured(core.Material(), **keywords)


def test_materials_with_other_textures_do_not_merge():
    grass = core.natural_material("grass")
    palette = core.Palette([grass, replace(grass, textures=None), replace(grass, name="lawn")])
    assert palette.merge_similar(0.9)[1].tolist() == [0, 1, 2, 1]


def test_a_world_keeps_the_images_and_names_damage(tmp_path):
    terrain = core.from_heights(np.zeros((9, 9)))
    terrain.palette.push(core.textured(core.Material(), NOISE, size=3))
    core.save_world(terrain, tmp_path)
    core.save_world(core.load(tmp_path), tmp_path)
    palette = core.load(tmp_path).palette
    assert palette == terrain.palette
    image = palette.get(1).textures.color
    assert np.array_equal(pixels_of(image), NOISE)
    (file,) = tmp_path.glob(f"regions/{image.checksum}.*")
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(core.QuadTerraError, match="damaged"):
        image.read()
    # An export's or a sidecar's palette comes without the images.
    assert core.Palette.from_json(palette.to_json()).get(1).textures is None
