"""ESRI grids and lists of points, as programs and spreadsheets save them."""

import numpy as np
import pytest
from helpers.rasters import heights, hills, notices
from numpy.testing import assert_allclose, assert_array_equal
from quadterra.core.sources import load
from quadterra.core.sources.rasters import text as text_files
from quadterra.core.support.errors import QuadTerraError

CODES = (hills(40, 50) * 80).astype(np.uint16)
HEIGHTS = np.array([[1.5, 2, 3], [4, np.nan, -6]])
ESRI = "ncols 3\nnrows 2\nxllcorner 95\nyllcorner 195\ncellsize 10\nNODATA_value -99\n"
ESRI += "1.5 2 3\n4 -99 -6\n"
XYZ = "100 210 1.5\n110 210 2\n120 210 3\n100 200 4\n120 200 -6\n"


def listed(titles, row):
    """The points of XYZ in another layout; n numbers them."""
    points = enumerate(map(str.split, XYZ.splitlines()), 1)
    return titles + "\n" + "".join(row.format(n=n, x=x, y=y, z=z) + "\n" for n, (x, y, z) in points)


def loaded(folder, text, name="a.txt"):
    (folder / name).write_bytes(text.encode())
    return load(folder / name)


TEXTS = {
    "plain.asc": ESRI,
    "windows.asc": "\ufeff" + ESRI.upper().replace("\n", "\r\n") + "\r\n",
    "titled.asc": "Survey of 2020\n\n" + ESRI.replace(" ", "\t"),
    "commas.asc": ESRI.replace(".", ","),
    "wrapped.txt": ESRI.replace("2 3\n4", "2\n3 4"),
    "centres.asc": ESRI.replace("corner 95", "center 100").replace("corner 195", "center 200"),
    "nan.asc": ESRI.replace("-99", "nan").replace("cellsize 10", "dx 10\ndy 10"),
    "plain.xyz": XYZ,
    "columns first.xyz": "".join(sorted(XYZ.splitlines(True))),
    "sheet.csv": "Site 4\n\nX;Y;Z\n" + XYZ.replace(" ", ";").replace(".", ",") + "110;200;\n;;\n",
    "commas.xyz": XYZ.replace(".", ","),
    "titles.csv": listed("id,Northing,Easting,Height (m)", '7,"{y}",{x},{z}'),
    "stars.asc": ESRI.replace("-99", "*"),
    "sheet.asc": ESRI.replace(" ", ","),
    "arcgis.csv": listed("OID_,pointid,grid_code,POINT_X,POINT_Y", "{n},{n},{z},{x},{y}"),
    "qgis.csv": listed("X,Y,fid,SAMPLE_1", "{x},{y},{n},{z}"),
    "xarray.csv": listed("band,y,x,spatial_ref,band_data", "1,{y},{x},0,{z}"),
    "pandas.csv": listed(",y,x,dem", "{n},{y},{x},{z}") + "6,200,110,\n",
    "r.xyz": listed('"y" "x" "layer"', '"{n}" {y} {x} {z}'),
    "numbered.csv": listed("n,x,y,z", "{n},{x},{y},{z}"),
    "suffixes.csv": listed("y_m,x_m,z_m", "{y},{x},{z}"),
    "units.csv": listed("northing,easting,altitude\nm,m,m", "{y},{x},{z}"),
    "brackets.xyz": listed("Northing (m) Easting (m) Height (m)", "{y} {x} {z}"),
    "colours.asc": listed("//X Y Z R G B\n5", "{x} {y} {z} 9 9 9"),
    "remarks.csv": listed("x,y,z,remark", "{x},{y},{z},wet; a|b"),
    "commented.xyz": "# 3 2 1\n" + XYZ + "# the end\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(tmp_path, name):
    terrain = loaded(tmp_path, TEXTS[name], name)
    assert_array_equal(heights(terrain), HEIGHTS)
    assert terrain.georeference == ("", (10, 0, 100, 0, 10, 200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ESRI.replace(" -6", ""), "5 values"),
        (ESRI.replace("4 ", "x4 "), "Line 8"),
        (ESRI.replace("cellsize 10\n", ""), "cellsize"),
        (XYZ.replace("100 210", "ca100 210"), "Line 1"),
        (XYZ.replace("-6", "1,006"), "Line 5"),
        (ESRI.replace("1.5", "1,200"), "Line 7.*thousands"),
        (ESRI.replace("r 95", "r 400,095"), "Line 3.*thousands"),
        (XYZ.replace("1.5", "1,200").replace(" ", "\t"), "Line 1.*thousands"),
        (listed("x,y,z", "{x},{y},{z}").replace("-6", "1,006.5"), "Line 6"),
        (listed("x,y,slope,dem", "{x},{y},{n},{z}"), "no column titled z"),
        (listed("", "{n},{y},{x},{z},GND"), "5 columns"),
        ("1 2 3 4\n" * 4, "ESRI header"),
        (XYZ.encode("utf-16").decode("latin-1"), "UTF-8"),
        (XYZ + "120 200 7\n", "two heights"),
        ("".join(f"{n} {n * n % 17} {n % 5}\n" for n in range(30)), "only numbers the points"),
    ],
)
def test_text_that_is_wrong_names_the_cause(tmp_path, text, message):
    with pytest.raises(QuadTerraError, match=message):
        loaded(tmp_path, text)


def test_xyz_with_rounded_degrees(tmp_path):
    lines = (f"{7 + x / 3600:.5f} {46 - y / 3600:.5f} {z}\n" for (y, x), z in np.ndenumerate(CODES))
    (tmp_path / "a.xyz").write_text("".join(lines))
    terrain = load(tmp_path / "a.xyz")
    assert_array_equal(heights(terrain), CODES)
    assert terrain.cell_size == pytest.approx((21.52, 30.88), abs=0.05)
    assert "degrees" in notices(terrain)


def test_the_points_numbers_are_never_taken_for_x(tmp_path):
    with pytest.raises(QuadTerraError, match="title the columns"):
        loaded(tmp_path, listed("", "{n} {x} {y} {z}"), "a.xyz")


def test_one_plain_decimal_comma_settles_all_later_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_BATCH_CHARACTERS", 1)
    rows = "0,125 2\n" + "1,250 2\n" * 199
    terrain = loaded(tmp_path, "ncols 2\nnrows 200\nxllcorner 0\nyllcorner 0\ncellsize 1\n" + rows)
    assert heights(terrain)[:, 0].tolist() == [0.125] + [1.25] * 199


@pytest.mark.parametrize(
    ("titles", "cell", "metres"),
    [
        ("x,y,Elevation (ft)", 10, 0.3048),
        ("x_ft,y_ft,z_ft", 3.048, 0.3048),
        ("x,y,z\nm,m,cm", 10, 0.01),
        ("x,y,Depth", 10, -1),
    ],
)
def test_titles_give_the_units(tmp_path, titles, cell, metres):
    terrain = loaded(tmp_path, listed(titles, "{x},{y},{z}"))
    assert_allclose(heights(terrain), HEIGHTS * metres, rtol=1e-6)
    assert terrain.cell_size == pytest.approx((cell, cell))


def test_latitudes_are_degrees_however_far_apart(tmp_path):
    rows = "".join(f"{46 - y / 2},{7 + x / 2},{z}\n" for (y, x), z in np.ndenumerate(HEIGHTS))
    terrain = loaded(tmp_path, "latitude,longitude,altitude\ndegrees_north,degrees_east,m\n" + rows)
    assert_array_equal(heights(terrain), HEIGHTS)
    assert terrain.georeference == ("EPSG:4326", (0.5, 0, 7, 0, 0.5, 45.5))


def test_an_aux_xml_scales_a_grid(tmp_path):
    band = '<PAMRasterBand band="1"><UnitType>ft</UnitType><Scale>2</Scale></PAMRasterBand>'
    (tmp_path / "a.asc.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert_allclose(heights(loaded(tmp_path, ESRI, "a.asc")), HEIGHTS * 0.6096, rtol=1e-6)
