"""Coordinates, units, voids, crops and terraces."""

import numpy as np
import pytest
import rasterio
import rasterio.warp
from helpers.rasters import UTM, geotiff, heights, hills, north_up, notices, save
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra import core
from quadterra.core.sources import load, rasters
from quadterra.core.support.errors import QuadTerraError
from rasterio import Affine
from rasterio.crs import CRS
from rasterio.warp import transform

LAND = hills(40, 50)
VOID = np.zeros(LAND.shape, bool)
VOID[10:20, 30:45] = VOID[0, 0] = True
HOLED = np.where(VOID, np.nan, LAND)


@pytest.mark.parametrize("degrees", [0, 20, 90, 130, 180, 250])
@pytest.mark.parametrize("mirror", [1, -1])
def test_every_sample_keeps_its_place_and_is_never_mirrored(tmp_path, degrees, mirror):
    place = Affine.translation(4e5, 5e6) @ Affine.rotation(degrees) @ Affine.scale(2, 3 * mirror)
    terrain = load(geotiff(tmp_path / "a.tif", LAND, place))
    j, i = np.indices(terrain.bounds.shape)
    column, row = ~place @ terrain.georeference.position(i, j)
    assert_allclose([column % 1, row % 1], 0.5, atol=1e-6)
    assert_array_equal(terrain.window(terrain.bounds), LAND[row.astype(int), column.astype(int)])
    a, _, _, _, e, _ = terrain.georeference.transform
    assert a > 0 and e > 0
    assert terrain.cell_size == pytest.approx((2, 3) if terrain.bounds.x1 == 50 else (3, 2))


@pytest.mark.parametrize("kind", ["Point", "Area"])
def test_pixel_is_point_or_area(tmp_path, kind):
    path = geotiff(tmp_path / "a.tif", LAND, then=lambda file: file.update_tags(AREA_OR_POINT=kind))
    assert load(path).georeference.position(0, 39) == (400_005, 4_999_995)


@pytest.mark.parametrize(
    ("crs", "place"),
    [
        ("EPSG:4326", north_up(1e-4, 10, 60)),
        ("EPSG:3857", north_up(20, 1e6, 8.4e6)),
        ("EPSG:2263", north_up(10, 1e6, 2e5)),
    ],
)
def test_cells_are_metres_on_the_ground(tmp_path, crs, place):
    x, y = place @ (np.array([25, 26, 25]), np.array([20, 20, 21]))
    points = np.array(transform(crs, "EPSG:4978", x, y, [0, 0, 0])).T
    terrain = load(geotiff(tmp_path / "a.tif", LAND, place, crs))
    assert_allclose(terrain.cell_size, np.linalg.norm(points[1:] - points[0], axis=1), rtol=1e-4)
    assert terrain.georeference.is_on_earth


def test_the_moon_has_its_own_size(tmp_path):
    moon = CRS.from_proj4("+proj=longlat +R=1737400")
    terrain = load(geotiff(tmp_path / "a.tif", LAND, north_up(0.01, 0, 0.2), moon))
    assert terrain.cell_size == pytest.approx([1737400 * np.pi / 18000] * 2)
    assert not terrain.georeference.is_on_earth


@pytest.mark.parametrize(
    ("crs", "unit", "settings", "metres"),
    [
        (UTM, "ft", {}, 0.3048),
        ("EPSG:26910+6360", None, {}, 1200 / 3937),
        ("EPSG:2263", None, {}, 1200 / 3937),
        ("EPSG:2263+5703", None, {}, 1),
        ("EPSG:2263", "metre", {}, 1),
        ("EPSG:32632+5715", None, {}, -1),
        ("EPSG:32632+6358", None, {}, -1200 / 3937),
        ("EPSG:2263", None, {"height_unit": "metres"}, 1),
        (UTM, None, {"height_unit": "us-feet"}, 1200 / 3937),
    ],
)
def test_feet(tmp_path, crs, unit, settings, metres):
    then = unit and (lambda file: file.set_band_unit(1, unit))
    terrain = load(geotiff(tmp_path / "a.tif", LAND, crs=crs, then=then), **settings)
    assert_allclose(heights(terrain), LAND.astype(float) * metres, rtol=2e-7)
    core.write_heightmap(terrain, tmp_path / "b.tif")
    assert_array_equal(heights(load(tmp_path / "b.tif")), heights(terrain))


def test_world_file_and_prj_in_any_case(tmp_path):
    save(tmp_path / "Site.tif", LAND)
    (tmp_path / "SITE.TFW").write_text("2,5\n0\n0\n-5\n1000\n2000\n")
    (tmp_path / "site.PRJ").write_text(CRS.from_string(UTM).to_wkt(version="WKT1_ESRI"))
    terrain = load(tmp_path / "Site.tif")
    assert terrain.georeference == (UTM, (2.5, 0, 1000, 0, 5, 2000 - 39 * 5))
    assert_array_equal(heights(terrain), LAND)
    (tmp_path / "site.PRJ").write_text("Zone 33\n")
    with pytest.raises(QuadTerraError, match="--crs"):
        load(tmp_path / "Site.tif")
    assert load(tmp_path / "Site.tif", crs="epsg:32633").georeference.crs == "EPSG:32633"


def test_the_keywords_that_arcgis_writes_into_a_prj(tmp_path):
    path = geotiff(tmp_path / "a.asc", LAND, crs=None, driver="AAIGrid")
    keywords = "Projection    UTM\nZone          32\nDatum         WGS84\nUnits         METERS\n"
    (tmp_path / "a.prj").write_text(keywords + "Zunits        NO\nParameters\n")
    found = transform(load(path).georeference.crs, UTM, [4e5], [5e6])
    assert_allclose(found, [[4e5], [5e6]], atol=1e-3, rtol=0)


def test_whole_metres_stay_metres_with_a_world_file(tmp_path):
    path = save(tmp_path / "a.tif", LAND.astype("u2"))
    (tmp_path / "a.tfw").write_text("10\n0\n0\n-10\n400000\n5000000\n")
    assert_array_equal(heights(load(path)), LAND.astype("u2"))


def test_metres_that_are_labelled_degrees(tmp_path):
    path = geotiff(tmp_path / "a.tif", LAND, crs="EPSG:4326")
    with pytest.raises(QuadTerraError, match=r"latitude 4999995.*--crs"):
        load(path)
    assert load(path, crs=UTM).cell_size == (10, 10)


def test_an_aux_xml_speaks_of_each_band_and_yields_to_the_user(tmp_path):
    path = geotiff(tmp_path / "a.tif", np.array([LAND, LAND]))
    band = '<PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand>'
    (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset><SRS>mine</SRS>{band}</PAMDataset>")
    with pytest.raises(QuadTerraError, match=r"aux\.xml.*--crs"):
        load(path)
    assert_array_equal(heights(load(path, crs=UTM)), 2 * LAND)
    assert_array_equal(heights(load(path, crs=UTM, band=2)), LAND)


def test_what_gdal_keeps_in_an_aux_xml(tmp_path):
    def coded(file):
        file.scales, file.offsets = [0.5], [-7]

    codes = LAND.astype("u2")
    terrain = load(geotiff(tmp_path / "a.png", codes, driver="PNG", then=coded))
    assert terrain.georeference == (UTM, (10, 0, 400_005, 0, 10, 4_999_605))
    assert_array_equal(heights(terrain), codes * 0.5 - 7)


@pytest.mark.parametrize("marker", [-9999, -32768, np.nan, np.inf, -3.4028235e38])
@pytest.mark.parametrize("declared", [True, False])
def test_nodata_is_a_hole(tmp_path, marker, declared):
    land = np.where(VOID, np.float32(marker), LAND)
    path = geotiff(tmp_path / "a.tif", land, nodata=float(land[0, 0]) if declared else None)
    assert_array_equal(heights(load(path)), HOLED)


def test_a_trench_is_not_nodata(tmp_path):
    depths = np.arange(-10_010, -9990, dtype="i2").reshape(4, 5)
    assert_array_equal(heights(load(geotiff(tmp_path / "a.tif", depths))), depths)


@pytest.mark.parametrize("inside", [True, False])
def test_a_mask_is_nodata(tmp_path, inside):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside):
        geotiff(tmp_path / "a.tif", LAND, then=lambda file: file.write_mask(~VOID))
    assert_array_equal(heights(load(tmp_path / "a.tif")), HOLED)


def test_transparent_pixels_are_holes(tmp_path):
    Image.fromarray(np.dstack([LAND / 3, ~VOID * 255]).astype("u1")).save(tmp_path / "a.png")
    assert_array_equal(np.isnan(heights(load(tmp_path / "a.png"))), VOID)


def test_a_collar_of_zeros_is_pointed_out(tmp_path):
    path = geotiff(tmp_path / "a.tif", np.pad(LAND, 2))
    assert "--nodata-value 0" in notices(load(path))
    site = geotiff(tmp_path / "site.tif", LAND, north_up(2, 400_100, 4_999_900))
    assert "--nodata-value 0" in notices(load(site, path))
    assert not load(site, path, nodata_value=0).notices
    assert_array_equal(heights(load(path, nodata_value=0)), np.pad(LAND, 2, constant_values=np.nan))


def test_constant_nodata():
    terrain = rasters.from_heights(HOLED, nodata="constant", nodata_height=-4)
    assert_array_equal(heights(terrain), np.where(VOID, -4, LAND))


def test_filling_continues_a_slope_and_changes_nothing_else():
    y, x = np.mgrid[:300, :600]
    slope, void = (x + 0.5 * y).astype("f4"), np.hypot(x - 480, y - 140) < 90
    found = heights(rasters.from_heights(np.where(void, np.nan, slope), nodata="fill"))
    assert_array_equal(found[~void], slope[~void])
    assert np.abs(found - slope).max() < 4
    assert np.abs(np.diff(found, axis=1) - 1).max() < 0.5


def test_a_wholly_void_raster():
    void = np.full((3, 4), np.nan)
    assert rasters.from_heights(void).facts()["void_cells"] == 12
    assert "Every sample is missing" in notices(rasters.from_heights(void))
    with pytest.raises(QuadTerraError, match="no height"):
        rasters.from_heights(void, nodata="fill")


def test_crop(tmp_path):
    path = geotiff(tmp_path / "a.tif", LAND)
    terrain = load(path, crop=(400_100, 4_999_700, 400_205, 6e6))
    assert_array_equal(heights(terrain), LAND[:30, 10:21])
    assert terrain.georeference.position(0, 0) == (400_105, 4_999_705)
    with pytest.raises(QuadTerraError, match="400005 4999605 400495 4999995"):
        load(path, crop=(7, 46, 8, 47))
    assert_array_equal(heights(rasters.from_heights(LAND, 2, crop=(4, 0, 10, 2))), LAND[-2:, 2:6])


@pytest.mark.parametrize("relief", [4, 20, 100])
def test_deterracing_nears_the_true_surface_and_keeps_the_codes(relief):
    y, x = np.mgrid[:150, :200]
    true = 120 + relief * np.sin(x / 40) * np.cos(y / 50)
    codes = np.rint(true).astype("u1")
    smooth = heights(rasters.from_heights(codes, deterrace=True))
    assert_array_equal(np.rint(smooth), codes)
    assert (smooth - true).std() < 0.6 * (codes - true).std()
    assert np.diff(smooth - true).std() < 0.25 * np.diff(codes - true).std()


@pytest.mark.parametrize(
    ("dtype", "marker"),
    [("u2", 65535), ("i2", 32767), ("i4", -(2**31)), ("f4", -999), ("f4", 9999), ("f4", -1e10)],
)
def test_a_surveys_undeclared_nodata_is_no_pit_and_no_tower(tmp_path, dtype, marker):
    land = hills(9, 9).astype(dtype)
    land[:2] = marker
    assert load(geotiff(tmp_path / "a.tif", land)).facts()["void_cells"] == 18
    land[2] = marker + (100 if marker < 0 else -100)
    if marker != -1e10:
        assert load(geotiff(tmp_path / "a.tif", land)).facts()["void_cells"] == 0


def test_files_meet_across_the_180th_meridian(tmp_path):
    land = hills(8, 32)
    for name, west, part in ("a.tif", -180, land[:, 16:]), ("b.tif", 179, land[:, :16]):
        geotiff(tmp_path / name, part, north_up(1 / 16, west, -16), "EPSG:4326")
    assert np.array_equal(heights(load(tmp_path)), land)


def test_a_file_that_hides_another_is_refused_but_a_patch_is_not(tmp_path):
    geotiff(tmp_path / "dem.tif", LAND)
    geotiff(tmp_path / "patch.tif", np.where(VOID, LAND + 5, np.nan))
    assert_array_equal(heights(load(tmp_path)), np.where(VOID, LAND + 5, LAND))
    geotiff(tmp_path / "shade.tif", (LAND / 3).astype("u1"))
    with pytest.raises(QuadTerraError, match=r"shade\.tif covers all of dem\.tif"):
        load(tmp_path)


@pytest.mark.parametrize(("dtype", "axis"), [("i2", 0), ("f4", 0), ("f4", 2)])
def test_one_band_with_an_axis_of_its_own_is_heights(tmp_path, dtype, axis):
    land = hills(5, 7).astype(dtype)
    np.save(tmp_path / "a.npy", np.expand_dims(land, axis))
    assert np.array_equal(heights(load(tmp_path / "a.npy")), land)


def test_written_cells_of_millimetres_are_not_read_as_degrees(tmp_path):
    core.write_heightmap(core.from_heights(hills(5, 7), 0.005), tmp_path / "a.tif")
    terrain = load(tmp_path / "a.tif")
    assert (terrain.cell_size, terrain.facts()["crs"]) == ((0.005, 0.005), None)


def test_two_sites_far_apart_cost_only_themselves(tmp_path):
    land = hills(8, 8)
    geotiff(tmp_path / "a.tif", land, north_up(1, 400_000, 5_000_000))
    geotiff(tmp_path / "b.tif", land, north_up(1, 500_000, 5_100_000))
    terrain = load(tmp_path)
    assert_array_equal(terrain.window(core.Rect(100_000, 100_000, 100_008, 100_008))[::-1], land)
    assert len(terrain.regions) == 2


@pytest.mark.parametrize(
    ("crs", "longitude", "latitude", "size"),
    [
        # The parallel's length on the ellipsoid over its length on the map; areas are kept.
        ("EPSG:6933", 10, 60, (57.83, 172.9)),
        ("EPSG:3031", 0, -90, (102.8, 102.8)),
        ("ESRI:54008", 0, 60, (100, 100)),
        ("EPSG:32632", 9, 45, (100, 100)),
    ],
)
def test_any_projection_gets_its_size_on_the_ground(tmp_path, crs, longitude, latitude, size):
    (x,), (y,) = rasterio.warp.transform("EPSG:4326", crs, [longitude], [latitude])
    path = geotiff(tmp_path / "a.tif", hills(4, 4), north_up(100, x - 200, y + 200), crs)
    assert core.load(path).cell_size == pytest.approx(size, rel=2e-4)
