"""The formats of GIS, science and terrain programs, and what is said of those we do not read."""

import gc
import gzip
import sqlite3
import tempfile
from contextlib import closing

import numpy as np
import pytest
import rasterio.shutil
from helpers.rasters import (
    DRIVERS,
    UTM,
    geotiff,
    heights,
    hills,
    north_up,
    notices,
    other_format,
    pds_label,
    save,
    skip_netcdf_under_wine,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra.core import QuadTerraError, load

LAND = np.rint(hills(20, 30))
GREY = (hills(64, 64) / 3).astype(np.uint8)


@pytest.mark.parametrize("ending", DRIVERS)
def test_each_format_plain_and_gzipped(tmp_path, ending):
    path = other_format(tmp_path / f"a{ending}", LAND)
    terrain = load(path)
    assert_allclose(heights(terrain), LAND, atol=0.05)
    if ending not in (".cub", ".vic", ".zmap"):
        assert terrain.cell_size == pytest.approx((10, 10))
    packed = path.with_name(path.name + ".GZ")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    again = load(packed)
    assert_array_equal(heights(again), heights(terrain))
    assert again.georeference == terrain.georeference


def test_what_was_unpacked_is_removed(tmp_path, monkeypatch):
    data = geotiff(tmp_path / "a.tif", LAND).read_bytes()
    (tmp_path / "a.tif.gz").write_bytes(gzip.compress(data))
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    load(tmp_path / "a.tif.gz", crop=(400_000, 4_999_900, 400_100, 5_000_000))
    gc.collect()
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("name", ["a.dem", "a.grd", "a.img", "heights"])
@pytest.mark.parametrize("driver", ["AAIGrid", "GTiff"])
def test_the_content_tells_the_format(tmp_path, name, driver):
    terrain = load(geotiff(tmp_path / name, LAND, driver=driver))
    assert_array_equal(heights(terrain), LAND)
    assert terrain.georeference.position(0, 19) == (400_005, 4_999_995)


def test_a_grass_grid(tmp_path):
    header = "north: 220\nsouth: 200\neast: 130\nwest: 100\nrows: 2\ncols: 3\ntype: int\n"
    (tmp_path / "a.grass").write_text(header + "multiplier: 0.5\n2 * 6\n8 10 12\n")
    terrain = load(tmp_path / "a.grass")
    assert_array_equal(heights(terrain), [[1, np.nan, 3], [4, 5, 6]])
    assert terrain.georeference.transform == (10, 0, 105, 0, 10, 205)


def test_gtopo30(tmp_path):
    LAND.astype(">i2").tofile(tmp_path / "W020N90.DEM")
    (tmp_path / "W020N90.HDR").write_text(
        "BYTEORDER M\nLAYOUT BIL\nNROWS 20\nNCOLS 30\nNBANDS 1\nNBITS 16\nNODATA -9999\n"
        "ULXMAP 10\nULYMAP 45\nXDIM 0.00833333333333\nYDIM 0.00833333333333\n"
    )
    terrain = load(tmp_path)
    assert_array_equal(heights(terrain), LAND)
    assert terrain.georeference.is_on_earth


@pytest.mark.parametrize("name", ["LDEM.LBL", "LDEM.IMG", ""])
def test_radii_of_the_moon_become_heights(tmp_path, name):
    LAND.astype("<f4").tofile(tmp_path / "LDEM.IMG")
    coding = "SCALING_FACTOR = 0.5\nOFFSET = 1737400.\nUNIT = METER"
    (tmp_path / "LDEM.LBL").write_text(pds_label(LAND, "LDEM.IMG", coding))
    terrain = load(tmp_path / name)
    assert_array_equal(heights(terrain), LAND / 2)
    assert terrain.cell_size == pytest.approx((100, 100))


def netcdf(path, names):
    """GDAL numbers the names."""
    skip_netcdf_under_wine()
    bands = np.stack([LAND + n for n in range(len(names))])

    def named(file):
        for band, name in enumerate(names, 1):
            file.update_tags(band, NETCDF_VARNAME=name)

    source = geotiff(
        path.with_suffix(".tif"), bands, north_up(0.5, 10, 50), "EPSG:4326", then=named
    )
    rasterio.shutil.copy(source, path, "netCDF")
    return path


def test_the_obvious_variable_is_taken_and_others_are_named(tmp_path):
    terrain = load(netcdf(tmp_path / "a.nc", ["mask", "elevation", "quality"]))
    assert_array_equal(heights(terrain), LAND + 1)
    assert "--variable" in notices(terrain)
    path = netcdf(tmp_path / "b.nc", ["bed", "surface"])
    for variable in None, "ice":
        with pytest.raises(QuadTerraError, match=r"bed1, surface2.*--variable"):
            load(path, variable=variable)
    assert_array_equal(heights(load(path, variable="surface2")), LAND + 1)


def test_the_tables_of_a_geopackage(tmp_path):
    path = tmp_path / "a.gpkg"
    for n, table in enumerate(["slope", "dtm"]):
        geotiff(path, LAND + n, driver="GPKG", raster_table=table, append_subdataset="yes")
    assert_array_equal(heights(load(path)), LAND + 1)
    assert_array_equal(heights(load(path, variable="slope")), LAND)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("delete from gpkg_contents")
    with pytest.raises(QuadTerraError, match="holds no raster"):
        load(path)
    geotiff(tmp_path / "a.tif", LAND)
    assert_array_equal(heights(load(tmp_path)), LAND)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ecw", b"e\x02" + bytes(99), "ER Mapper.*gdal_translate"),
        ("a.e57", b"ASTM-E57" + bytes(99), "E57.*LAS"),
        ("a.png", b"8BPS" + bytes(99), "Photoshop.*export"),
        ("a.xml", b"<GDAL_WMS></GDAL_WMS>", "map service"),
        ("a.bil", bytes(1200), r"\.hdr"),
        ("a.tif", b"<html>Not found</html>", "not the kind of file"),
        ("a.abc", b"Some words", "no known format"),
    ],
)
def test_only_a_damaged_file_is_called_damaged(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(QuadTerraError, match=message) as refusal:
        load(tmp_path / name)
    assert "damaged" not in str(refusal.value)


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize("layout", ["GA", "GM", "GGG", "GGGA", "GGGM", "planes"])
def test_raw_with_several_channels(tmp_path, dtype, layout):
    white = np.iinfo(dtype).max
    grey = (hills(64, 64) / 800 * white).astype(dtype)
    channels = {"G": grey, "A": np.full_like(grey, white), "M": (GREY > 160) * white}
    pixels = np.stack([grey] * 3) if layout == "planes" else np.dstack([*map(channels.get, layout)])
    pixels.astype(dtype).tofile(tmp_path / "a.raw")
    terrain = load(tmp_path / "a.raw", height_range=(0, white))
    assert_array_equal(heights(terrain), grey)
    assert "channels" in notices(terrain)


def test_raw_in_colour_needs_a_band(tmp_path):
    np.dstack([GREY, GREY.T, 0 * GREY, 0 * GREY + 255]).tofile(tmp_path / "a.raw")
    with pytest.raises(QuadTerraError, match=r"RGBA.*--band"):
        load(tmp_path / "a.raw")
    assert_array_equal(heights(load(tmp_path / "a.raw", band=2, height_range=(0, 255))), GREY.T)


@pytest.mark.parametrize("codes", [GREY, GREY.astype("u2") * 257], ids=["8 bits", "saved as 16"])
def test_steps_that_will_show_are_pointed_out(tmp_path, codes):
    Image.fromarray(codes).save(path := tmp_path / "a.png")
    assert "steps of 3.9 m; --deterrace" in notices(load(path, height_range=(0, 1000)))
    assert not load(path, height_range=(0, 1000), deterrace=True).notices
    assert not load(path, height_range=(0, 10), cell_size=30).notices
    assert not load(
        save(tmp_path / "b.tif", (hills(64, 64) * 80).astype("u2")), height_range=(0, 999)
    ).notices


def test_holes_are_pointed_out(tmp_path):
    path = geotiff(tmp_path / "a.tif", np.where(np.eye(20, 30), np.nan, LAND), crs=UTM)
    assert "20 of 600 samples" in notices(load(path)) and "--nodata fill" in notices(load(path))
    assert not load(path, nodata="fill").notices


@pytest.mark.parametrize("west", [-180, 0])
@pytest.mark.parametrize("crop", [(170, -170), (170, 190), (-190, -170), (-10, 10), (350, 10)])
def test_a_crop_of_the_whole_globe_however_it_is_spelled(tmp_path, west, crop):
    longitudes = np.arange(west + 1, west + 360, 2, dtype="f4") % 360
    path = geotiff(
        tmp_path / "a.tif", np.tile(longitudes, (90, 1)), north_up(2, west, 90), "EPSG:4326"
    )
    terrain = load(path, crop=(crop[0], 0, crop[1], 10))
    expected = np.arange(crop[0] + 1, crop[0] + 20, 2) % 360
    assert_array_equal(heights(terrain), np.tile(expected, (5, 1)))
    assert terrain.georeference.position(0, 0)[0] % 360 == expected[0]


@pytest.mark.parametrize("crop", [(179.75, -179.75), (179.75, 180.25), (-180.25, -179.75)])
def test_a_crop_of_files_that_meet_at_180_degrees(tmp_path, crop):
    land = hills(40, 100)
    for name, west, part in ("a.tif", 179.5, land[:, :50]), ("b.tif", -180, land[:, 50:]):
        geotiff(tmp_path / name, part, north_up(0.01, west, 52), "EPSG:4326")
    assert_array_equal(
        heights(load(tmp_path, crop=(crop[0], 51.7, crop[1], 51.9))), land[10:30, 25:75]
    )


def test_the_shared_samples(data):
    skip_netcdf_under_wine()
    for name in [
        "esri_text.grd",
        "packed.asc.gz",
        "gtopo.DEM",
        "erdas.img",
        "a.bil",
        "c.nc",
        "e.jp2",
        "j.ter",
    ]:
        facts = load(data / "small" / name).facts()
        found = facts["width"], facts["height"], facts["min"], facts["max"], facts["corners"]["NW"]
        assert found == pytest.approx((30, 20, 67, 165, 130), abs=0.01), name
