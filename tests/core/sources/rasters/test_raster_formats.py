"""Each format, as programs save it."""

import gzip
import json
import shutil
import zipfile

import numpy as np
import OpenEXR
import pytest
from helpers.rasters import geotiff, heights, hills, notices, save
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra.core.settings import ReadSettings
from quadterra.core.sources import load, rasters
from quadterra.core.support.errors import QuadTerraError

LAND = hills(40, 50)
CODES = (LAND * 80).astype(np.uint16)
GREY = (LAND / 3).astype(np.uint8)


def test_real_files_agree_with_the_manifest(data):
    entries = json.loads((data / "manifest.json").read_text())
    entries = [e for e in entries if e["file"].startswith("heightmaps") and "rgb" not in e["file"]]
    assert len(entries) >= 21
    for entry in entries:
        expected, settings = entry["facts"], {}
        if "decoded_metres" in expected:
            expected, settings = expected | expected["decoded_metres"], {"encoding": "terrarium"}
        elif not expected["pixel_size"] and expected["dtype"].startswith("uint"):
            settings = {"height_range": (0, np.iinfo(expected["dtype"]).max)}
        terrain = load(data / entry["file"], **settings)
        facts = terrain.facts()
        for key in "width", "height", "min", "max", "corners":
            assert facts[key] == expected[key], (entry["file"], key)
        assert facts["void_cells"] == expected["nodata_cells"]
        assert (facts["crs"] or None) == expected["crs"]
        assert np.nanmean(heights(terrain), dtype=float) == pytest.approx(
            expected["mean"], abs=1e-4
        )
        if expected["pixel_size"]:
            west, south, _, _ = expected["bounds_wsen"]
            assert terrain.georeference.position(-0.5, -0.5) == pytest.approx((west, south))
            if expected["pixel_unit"] != "degree":
                assert facts["cell_size"] == expected["pixel_size"]


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {"endianness": "big"},
        {"endianness": "big", "tiled": True, "blockxsize": 16, "blockysize": 16},
        {"compress": "lzw", "predictor": 2, "tiled": True, "blockxsize": 16, "blockysize": 16},
        {"compress": "zstd", "bigtiff": "yes"},
    ],
)
def test_geotiff_types_and_layouts(tmp_path, dtype, options):
    codes = (LAND / 6).astype(dtype)
    assert_array_equal(
        heights(load(geotiff(tmp_path / "A.TIFF", codes, **options))), codes.astype("f4")
    )


def test_a_raster_of_several_regions_and_a_cog(tmp_path):
    land = hills(700, 1100)
    assert_array_equal(heights(load(geotiff(tmp_path / "a.cog", land, driver="COG"))), land)


def test_scale_and_offset(tmp_path):
    def coded(file):
        file.scales, file.offsets = [0.25], [-100]

    terrain = load(geotiff(tmp_path / "a.tif", CODES, then=coded), exaggeration=2)
    assert_array_equal(heights(terrain), (CODES * 0.25 - 100) * 2)
    assert terrain.height_step == 0.5


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_grey_in_any_mode_and_without_gamma(tmp_path, mode):
    image = Image.fromarray(GREY).convert(mode)
    if mode == "P":
        image = Image.fromarray(255 - GREY).convert("P")
        image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(tmp_path / "a.png")
    png = (tmp_path / "a.png").read_bytes()
    gamma = b"\0\0\0\4gAMA\0\0\xb1\x8f\x0b\xfc\x61\x05"
    (tmp_path / "a.png").write_bytes(png[:33] + gamma + png[33:])
    assert_array_equal(heights(load(tmp_path / "a.png", height_range=(-10, 500))), GREY * 2.0 - 10)


def test_the_full_code_range_maps_onto_the_height_range(tmp_path):
    ends = np.array([[0, 1], [1, 0]])
    for bits, dtype in (1, "u1"), (4, "u1"), (12, "u2"), (16, "u2"):
        path = save(tmp_path / f"{bits}.tif", (ends * (2**bits - 1)).astype(dtype), nbits=bits)
        assert_array_equal(heights(load(path, height_range=(-3, 8848))), ends * 8851 - 3)


def test_signed_raw_maps_its_full_range_too(tmp_path):
    np.array([-32768, 32767, 0, -32768], "<i2").tofile(tmp_path / "a.raw")
    terrain = load(
        tmp_path / "a.raw", raw_type="int16", byte_order="little", height_range=(0, 65535)
    )
    assert_array_equal(heights(terrain), [[0, 65535], [32768, 0]])


def test_an_image_without_a_range_gets_one_that_suits_its_width(tmp_path):
    Image.fromarray(CODES).save(tmp_path / "a.png")
    terrain = load(tmp_path / "a.png", cell_size=16)
    assert_allclose(heights(terrain), CODES / 65535 * 100, rtol=1e-6)
    assert "0 to 100 m" in notices(terrain)


def test_true_heights_ignore_a_range(tmp_path):
    terrain = load(geotiff(tmp_path / "a.tif", LAND), height_range=(0, 9))
    assert_array_equal(heights(terrain), LAND)
    assert "range was not used" in notices(terrain)


def test_floats_that_may_be_shades_are_pointed_out(tmp_path):
    path = save(tmp_path / "a.tif", LAND / 1000)
    assert "--height-range" in notices(load(path))
    assert not load(path, height_range=(0, 1)).notices
    assert not load(save(tmp_path / "b.tif", LAND)).notices


def test_white_is_high_also_where_zero_is_white(tmp_path):
    path = save(tmp_path / "a.tif", 65535 - CODES, photometric="miniswhite")
    assert_array_equal(heights(load(path, height_range=(0, 65535))), CODES)


def test_alpha_that_is_no_mask(tmp_path):
    Image.fromarray(np.dstack([GREY, GREY, GREY, 0 * GREY])).save(tmp_path / "unused.png")
    assert_array_equal(heights(load(tmp_path / "unused.png", height_range=(0, 255))), GREY)
    Image.fromarray(np.dstack([0 * GREY + 255] * 3 + [GREY])).save(tmp_path / "stamp.png")
    with pytest.raises(QuadTerraError, match="--band 4"):
        load(tmp_path / "stamp.png")
    assert_array_equal(heights(load(tmp_path / "stamp.png", band=4, height_range=(0, 255))), GREY)


def test_jpeg(tmp_path):
    Image.fromarray(GREY).convert("RGB").save(tmp_path / "a.JPG", "JPEG", quality=98)
    assert_allclose(heights(load(tmp_path / "a.JPG", height_range=(0, 255))), GREY, atol=3)


def test_a_styled_elevation_model_keeps_its_values(tmp_path):
    def styled(file):
        file.write_colormap(1, {n: (n, 255 - n, 0, 255) for n in range(256)})

    assert_array_equal(heights(load(geotiff(tmp_path / "a.tif", GREY, then=styled))), GREY)
    negative = geotiff(tmp_path / "b.tif", GREY, photometric="miniswhite")
    assert_array_equal(heights(load(negative)), GREY)


@pytest.mark.parametrize(
    ("encoding", "step", "zero"), [("terrain-rgb", 0.1, -10000), ("terrarium", 1 / 256, -32768)]
)
@pytest.mark.parametrize(
    "land", [LAND, 0 * LAND, 0 * LAND + 128.5], ids=["hills", "sea", "greyish"]
)
def test_encodings_are_never_taken_for_grey(tmp_path, encoding, step, zero, land):
    land = land + np.eye(*land.shape)
    code = np.rint((land - zero) / step).astype(int)
    Image.fromarray(np.dstack([code >> 16, code >> 8, code]).astype("u1")).save(tmp_path / "a.png")
    with pytest.raises(QuadTerraError, match=f"use --encoding {encoding}"):
        load(tmp_path / "a.png")
    assert_allclose(heights(load(tmp_path / "a.png", encoding=encoding)), land, atol=step)


def test_one_channel_of_a_colour_image(tmp_path):
    Image.fromarray(np.dstack([0 * GREY + 9, GREY, 0 * GREY])).save(tmp_path / "a.png")
    with pytest.raises(QuadTerraError, match="--band"):
        load(tmp_path / "a.png")
    assert_array_equal(heights(load(tmp_path / "a.png", band=2, height_range=(0, 255))), GREY)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("a.raw", t) for t in ("<u2", ">u2", "<f4", ">f4", "u1")]
    + [("a.R16", ">u2"), ("a.r32", "<f4")],
)
def test_square_raw_is_worked_out(tmp_path, name, dtype):
    codes = (hills(66, 66) * {"u2": 80, "f4": 1, "u1": 0.3}[dtype[-2:]]).astype(dtype)
    codes.tofile(tmp_path / name)
    top = 1 if "f" in dtype else np.iinfo(dtype).max
    assert_array_equal(heights(load(tmp_path / name, height_range=(0, top))), codes)


@pytest.mark.parametrize("order", "<>")
def test_raw_on_both_sides_of_sea_level_is_signed(tmp_path, order):
    coast = (hills(66, 66) - 500).astype(order + "i2")
    coast.tofile(tmp_path / "a.raw")
    assert_array_equal(heights(load(tmp_path / "a.raw")), coast)
    mask = ((coast > 0) * 65535).astype(order + "u2")
    mask.tofile(tmp_path / "a.raw")
    assert_array_equal(heights(load(tmp_path / "a.raw", height_range=(0, 65535))), mask)


def test_raw_options(tmp_path):
    codes = (LAND - 600).astype(">i2")
    codes[::-1].tofile(tmp_path / "a.raw")
    with pytest.raises(QuadTerraError, match="--raw-size"):
        load(tmp_path / "a.raw")
    layout = {"raw_size": (50, 40), "raw_type": "int16", "byte_order": "big"}
    assert_array_equal(heights(load(tmp_path / "a.raw", row_order="south-first", **layout)), codes)


@pytest.mark.parametrize(("rows", "columns"), [(64, 256), (256, 64), (96, 216)])
def test_raw_that_only_has_the_size_of_a_square(tmp_path, rows, columns):
    (hills(rows, columns) * 70).astype("<u2").tofile(tmp_path / "a.raw")
    with pytest.raises(QuadTerraError, match=f"--raw-size {columns} {rows}"):
        load(tmp_path / "a.raw")


@pytest.mark.parametrize("names", ["Y", "R", "RGB", "RGBA", "YA", ["height.V"]])
@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_exr(tmp_path, names, dtype):
    shades = (LAND / 1000).astype(dtype)
    channels = {name: np.ones_like(shades) if name == "A" else shades for name in names}
    OpenEXR.File({"type": OpenEXR.scanlineimage}, channels).write(str(tmp_path / "a.exr"))
    assert_array_equal(heights(load(tmp_path / "a.exr")), shades)
    mapped = heights(load(tmp_path / "a.exr", height_range=(-10, 54)))
    assert_allclose(mapped, shades.astype(float) * 64 - 10, atol=1e-5)


@pytest.mark.parametrize("array", [LAND, np.asfortranarray(LAND), LAND.astype(">f8"), CODES])
def test_arrays_are_metres(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert_array_equal(heights(load(tmp_path / "a.npy")), array)
    terrain = rasters.from_heights(array, (2, 3), name="mine", exaggeration=2)
    assert_array_equal(heights(terrain), array * 2.0)
    assert (terrain.name, terrain.cell_size) == ("mine", (2, 3))


def test_srtm_under_the_names_that_it_comes_with(tmp_path):
    codes = (np.add.outer(np.arange(1201), np.arange(1201) // 2) - 5).astype(">i2")
    codes.tofile(tmp_path / "s01w073 (1).HGT")
    (tmp_path / "S01W073.hgt.gz").write_bytes(gzip.compress(codes.tobytes(), 1))
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr("tiles/S01W073.hgt", codes.tobytes())
    for path in list(tmp_path.iterdir()):
        terrain = load(path)
        assert_array_equal(heights(terrain), codes)
        assert terrain.georeference.position(0, 0) == pytest.approx((-73, -1))
    with pytest.raises(QuadTerraError, match="where it lies"):
        load(shutil.copy(tmp_path / "s01w073 (1).HGT", tmp_path / "alps.hgt"))


def test_describe(tmp_path):
    found = rasters.describe([geotiff(tmp_path / "a.tif", LAND)], ReadSettings(exaggeration=2))
    assert (found["width"], found["height"], found["cell_size"]) == (50, 40, [10, 10])
    assert (found["min"], found["max"]) == (2 * LAND.min(), 2 * LAND.max())
    assert found["is_metres"] and found["is_exact"]
    Image.fromarray(GREY).save(tmp_path / "a.png")
    assert not rasters.describe([tmp_path / "a.png"])["is_metres"]


@pytest.mark.parametrize("scale", [0, 1, 0.3048, 0.5])
def test_binary_terrain_has_a_vertical_scale(tmp_path, scale):
    path = geotiff(tmp_path / "a.bt", LAND, driver="BT")
    data = path.read_bytes()
    path.write_bytes(data[:62] + np.array(scale, "<f4").tobytes() + data[66:])
    assert_allclose(heights(load(path)), LAND * (scale or 1), rtol=1e-6)
