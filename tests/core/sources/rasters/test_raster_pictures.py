"""Drapes, material maps, and heightmaps written out again."""

import numpy as np
import OpenEXR
import pytest
import rasterio
from helpers.rasters import UTM, geotiff, heights, hills, north_up
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra.core.formats.sources.heightmaps import SUFFIXES, write_heightmap
from quadterra.core.materials.material import Material
from quadterra.core.sources import load, rasters
from quadterra.core.support.errors import QuadTerraError
from rasterio import Affine
from rasterio.warp import transform

LAND = hills(40, 50)
NOISE = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)


def picture(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def test_the_park_photograph_lands_on_its_heights(data):
    terrain = load(data / "heightmaps/rmnp-dem.tif")
    drape = rasters.Drape(data / "heightmaps/rmnp-rgb.tif", terrain)
    with (
        rasterio.open(data / "heightmaps/rmnp-dem.tif") as dem,
        rasterio.open(data / "heightmaps/rmnp-rgb.tif") as photo,
    ):
        rows, columns = np.arange(250, 100, -1), np.arange(150, 300)
        xs = (~dem.transform @ photo.transform @ (columns + 0.5, 0))[0] - 0.5
        ys = dem.height - 0.5 - (~dem.transform @ photo.transform @ (0, rows + 0.5))[1]
        expected = photo.read().transpose(1, 2, 0)[rows][:, columns]
    window, shown = drape.window(xs, ys), (expected < 255).any(axis=2)
    assert_array_equal(window[shown, :3], expected[shown])
    assert_array_equal(window[..., 3], 255 * shown)
    assert drape.pixel_size == pytest.approx(0.0015 / 0.00275)


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        ("EPSG:4326", north_up(5e-5, 7.725, 45.149)),
        (UTM, Affine.translation(399_600, 4_999_900) @ Affine.rotation(30) @ Affine.scale(4, -4)),
    ],
)
def test_a_drape_in_another_system_or_turned(tmp_path, crs, place):
    rows, columns = np.indices((250, 250), np.uint8)
    path = geotiff(tmp_path / "photo.tif", np.array([columns, rows, rows]), place, crs)
    terrain = load(geotiff(tmp_path / "a.tif", LAND))
    xs, ys = np.linspace(5, 25, 70), np.linspace(10, 30, 60)
    x, y = terrain.georeference.position(*np.meshgrid(xs, ys))
    expected = np.array(~place @ np.array(transform(UTM, crs, x.ravel(), y.ravel()))) - 0.5
    found = rasters.Drape(path, terrain).window(xs, ys).reshape(-1, 4)
    assert_allclose(found[:, :2].T, expected, atol=1.01)


def test_a_stretched_drape(tmp_path):
    terrain = rasters.from_heights(LAND)
    drape = rasters.Drape(picture(tmp_path / "a.png", NOISE), terrain)
    window = drape.window(np.arange(-1, 50), np.arange(40))
    assert_array_equal(window[::-1, 1:, :3], NOISE)
    assert_array_equal(window[0, :2, 3], [0, 255])
    drape = rasters.Drape(picture(tmp_path / "b.png", np.array([[0, 200]], "u1")), terrain)
    assert_array_equal(drape.window(np.linspace(0, 49, 5), [0])[0, :, 0], [0, 0, 100, 200, 200])


def test_a_drape_is_filtered_and_has_no_seams(tmp_path):
    checks = (np.indices((512, 512)).sum(axis=0) % 2 * 200).astype("u1")
    drape = rasters.Drape(picture(tmp_path / "a.png", checks), rasters.from_heights(LAND))
    xs, ys = np.linspace(0, 49, 33), np.linspace(0, 39, 33)
    assert_allclose(drape.window(xs, ys)[..., 0], 100, atol=1)
    drape = rasters.Drape(picture(tmp_path / "b.png", NOISE), rasters.from_heights(LAND))
    assert_array_equal(drape.window(xs[:17], ys)[:, -1], drape.window(xs[16:], ys)[:, 0])


def test_nodata_lends_a_drape_no_colour(tmp_path):
    pixels = np.array([[[200, 40, 0, 255], [0, 0, 255, 0]]], "u1")
    drape = rasters.Drape(picture(tmp_path / "a.png", pixels), rasters.from_heights(LAND))
    assert_allclose(drape.window([24.5], [3])[0, 0], [200, 40, 0, 128], atol=1)


def test_a_drape_from_elsewhere_is_refused(tmp_path):
    photo = geotiff(tmp_path / "photo.tif", NOISE[..., 0], north_up(west=500_000))
    with pytest.raises(QuadTerraError, match="outside the terrain"):
        rasters.Drape(photo, load(geotiff(tmp_path / "a.tif", LAND)))


def materials(terrain):
    return terrain.material_window(terrain.bounds)[::-1]


def test_an_index_map_follows_the_crop(tmp_path):
    path = picture(tmp_path / "map.png", NOISE[..., 0] % 5)
    terrain = rasters.from_heights(LAND, material_map=path, crop=(10, 0, 30, 9))
    assert_array_equal(materials(terrain), NOISE[30:, 10:31, 0] % 5)
    assert len({material.color for material in terrain.palette}) == 4


@pytest.mark.parametrize(("pixels", "error"), [(NOISE // 64 * 60, 0), (NOISE, 24)])
def test_a_colour_map(tmp_path, pixels, error):
    terrain = rasters.from_heights(LAND, material_map=picture(tmp_path / "map.png", pixels))
    colors = np.rint(terrain.palette.colors[materials(terrain), :3] * 255)
    assert np.abs(colors - pixels).mean() <= error
    assert len(terrain.palette) <= 64


def test_a_colour_map_on_a_given_palette(tmp_path):
    (tmp_path / "p.gpl").write_text("GIMP Palette\n0 0 0 coal\n255 255 255 snow\n")
    path = picture(tmp_path / "map.png", NOISE[..., [0, 0, 0]])
    terrain = rasters.from_heights(LAND, material_map=path, palette=tmp_path / "p.gpl")
    assert_array_equal(materials(terrain), 1 + (NOISE[..., 0] > 127))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("source", ["whole feet", "floats", "flat"])
def test_a_terrain_reads_back_the_same(tmp_path, suffix, source):
    land = {"whole feet": LAND.astype("i2"), "floats": LAND - 600, "flat": 0 * LAND - 3}[source]
    land[3:6, 7] = -9999
    if source == "whole feet":
        terrain = load(geotiff(tmp_path / "in.tif", land, crs="EPSG:2263"))
    else:
        terrain = rasters.from_heights(land, (2, 0.005))
    terrain.palette.set(300, Material((1, 0, 0, 1), "clay", traits=frozenset({"soft"})))
    terrain.write_materials(terrain.bounds, (NOISE[..., 0] > 99) * 300)
    write_heightmap(terrain, tmp_path / f"out/a{suffix}")
    again = load(tmp_path / "out")
    is_coded = suffix in (".png", ".raw", ".r16")
    error = {"floats": np.ptp(LAND) / 65534 / 2, "whole feet": 2e-5, "flat": 0}[source] * 1.01
    assert_allclose(heights(again), heights(terrain), rtol=0, atol=error * is_coded)
    assert again.cell_size == pytest.approx(terrain.cell_size)
    assert again.georeference == terrain.georeference or not terrain.georeference
    assert not again.georeference or bool(again.georeference.crs) == bool(terrain.georeference)
    assert_array_equal(materials(again), materials(terrain))
    assert again.palette == terrain.palette


def test_other_programs_read_what_is_written(tmp_path):
    terrain = load(geotiff(tmp_path / "in.tif", LAND))
    for suffix in ".png", ".raw":
        write_heightmap(terrain, tmp_path / f"a{suffix}", height_range=(0, 1000))
    codes = np.rint(LAND.astype(float) * 65.535)
    assert_array_equal(np.array(Image.open(tmp_path / "a.png")), codes)
    assert_array_equal(np.fromfile(tmp_path / "a.raw", "<u2").reshape(40, 50), codes)
    with rasterio.open(*write_heightmap(terrain, tmp_path / "a.tif")) as file:
        assert (file.crs, file.transform) == (UTM, north_up())
        assert_array_equal(file.read(1), LAND)
    exr = str(write_heightmap(terrain, tmp_path / "a.exr")[0])
    assert_array_equal(OpenEXR.File(exr).channels()["Y"].pixels, LAND)
    bpy = pytest.importorskip("bpy")
    image = bpy.data.images.load(exr)
    image.colorspace_settings.name = "Non-Color"
    assert_array_equal(np.reshape(image.pixels[:], (40, 50, -1))[::-1, :, 0], LAND)
    bpy.data.images.remove(image)


def test_writing_replaces_no_stranger_and_clips_nothing(tmp_path):
    terrain = rasters.from_heights(LAND)
    with pytest.raises(QuadTerraError, match="one that holds"):
        write_heightmap(terrain, tmp_path / "a.png", height_range=(0, 100))
    (tmp_path / "a.png.json").write_text("{}")
    with pytest.raises(QuadTerraError, match="not written by QuadTerra"):
        write_heightmap(terrain, tmp_path / "a.png")
    assert [file.name for file in tmp_path.iterdir()] == ["a.png.json"]
