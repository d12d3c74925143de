"""Damaged, oversized and misleading files. RASTER_FUZZ sets the tries for each format."""

import contextlib
import errno
import gzip
import io
import os
import struct
import zipfile
import zlib
from types import SimpleNamespace

import numpy as np
import OpenEXR
import pytest
from helpers.capped import capped
from helpers.points import las, scattered
from helpers.rasters import DRIVERS, UTM, geotiff, heights, hills, other_format, pds_label, save
from numpy.testing import assert_array_equal
from PIL import Image
from quadterra.core.formats.sources.heightmaps import write_heightmap
from quadterra.core.sources import load, rasters
from quadterra.core.sources.rasters import drape
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.heights.terrain import HeightTerrain
from quadterra.core.terrain.storage import spill
from rasterio.crs import CRS

LAND = hills(16, 16)
TRIES = int(os.environ.get("RASTER_FUZZ", 12))


def sample(folder, name):
    """Write a file, or the heightmap that it is a sidecar of, and return what to load."""
    path = folder / name
    match name.partition(".")[2]:
        case "tif":
            geotiff(path, LAND, compress="deflate")
        case "tiff":
            geotiff(path, LAND, blockysize=4)
        case "tiles.tif":
            geotiff(path, hills(32, 32), tiled=True, blockxsize=16, blockysize=16)
        case "png" | "jpg":
            Image.fromarray((LAND / 3).astype("u1")).save(path)
        case "asc":
            geotiff(path, LAND, crs=None, driver="AAIGrid", decimal_precision=0)
        case "xyz":
            geotiff(path, LAND, crs=None, driver="XYZ")
        case "csv":
            rows = (f"{y};{x};{z:.2f};ok\n" for (y, x), z in np.ndenumerate(LAND))
            path.write_text("Site\nY (ft);X (ft);Depth;Note\n" + "".join(rows).replace(".", ","))
        case suffix if f".{suffix}" in DRIVERS:
            other_format(path, LAND)
        case "las" | "laz":
            las(path, *scattered(300, 12), crs=UTM)
        case "asc.gz":
            path.write_bytes(gzip.compress(sample(folder, "a.asc").read_bytes()))
        case "npy":
            np.save(path, LAND)
        case "exr":
            OpenEXR.File({"type": OpenEXR.scanlineimage}, {"Y": LAND}).write(str(path))
        case "hgt.zip":
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("N01E001.hgt", bytes(2 * 1201**2))
        case "r16" | "r16.json":
            return write_heightmap(rasters.from_heights(LAND), folder / "a.r16")[0]
        case "png.aux.xml":
            return geotiff(folder / "a.png", LAND.astype("u2"), driver="PNG")
        case _:
            (folder / "a.tfw").write_text("2\n0\n0\n-2\n500\n900\n")
            (folder / "a.prj").write_text(CRS.from_string(UTM).to_wkt())
            return save(folder / "a.tif", LAND)
    return path


WHOLE = ["a.tif", "a.png", "a.jpg", "a.asc", "a.npy", "a.exr", "a.hgt.zip", "a.r16"]
WHOLE += ["a.tiff", "a.tiles.tif", "a.asc.gz", "a.las", "a.laz", *(f"a{end}" for end in DRIVERS)]


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_cut_short_is_refused(tmp_path, name):
    path = sample(tmp_path, name)
    data, whole = path.read_bytes(), heights(load(path))
    # The last bytes of a PNG or a text hold no sample.
    for length in np.linspace(0, len(data) - 24, TRIES).astype(int):
        path.write_bytes(data[:length])
        try:
            found = heights(load(path))
        except QuadTerraError as error:
            assert "a." in str(error)
        else:
            # Some formats end in tables or blanks that no sample depends on.
            assert path.suffix[1:] in ("img", "gpkg", "cub", "grd"), length
            assert_array_equal(found, whole)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "name", [*WHOLE, "a.xyz", "a.csv", "a.r16.json", "a.png.aux.xml", "a.tfw", "a.prj"]
)
def test_corruption_gives_a_terrain_or_our_error(tmp_path, name):
    path = sample(tmp_path, name)
    data = (tmp_path / name).read_bytes()
    random = np.random.default_rng(0)
    for _ in range(TRIES):
        damaged = bytearray(data)
        for _ in range(random.integers(1, 4)):
            place = random.integers(min(len(data), 10 ** random.integers(2, 5)))
            damaged[place] = random.choice([random.integers(256), *b"09-e. \n\0\xff"])
        (tmp_path / name).write_bytes(damaged)
        with contextlib.suppress(QuadTerraError):
            terrain = load(path)
            assert not np.isinf(heights(terrain)).any()
            assert 0 < min(terrain.cell_size) <= max(terrain.cell_size) < np.inf


def png_claiming(png, side):
    chunk = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]


def tiff_claiming(side, strip, compression=1):
    """Floats, with a first strip of 16 bytes and no other."""
    tags = {256: side, 257: side, 258: 32, 259: compression, 262: 1, 273: 8, 278: strip, 279: 16}
    fields = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in (tags | {339: 3}).items()]
    return b"II*\0\x18\0\0\0" + bytes(16) + b"\t\0" + b"".join(fields) + bytes(4)


def test_small_files_that_claim_huge_grids_are_refused_under_caps(tmp_path):
    """Also those within the limits, which must not be believed before they are read."""
    png, jpg, exr = (sample(tmp_path, f"a.{s}").read_bytes() for s in ("png", "jpg", "exr"))
    npy = io.BytesIO()
    header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(npy, header)
    asc = b"ncols %d\nnrows %d\nxllcorner 0\nyllcorner 0\ncellsize 1\n1 2\n"
    files = {"a.npy": npy.getvalue()}
    for side in 20_000, 60_000:
        files |= {
            f"{side}.png": png_claiming(png, side),
            f"{side}.jpg": jpg.replace(b"\x08\0\x10\0\x10", struct.pack(">BHH", 8, side, side)),
            f"{side}.exr": exr.replace(struct.pack("<2i", 15, 15), struct.pack("<2i", side, side)),
            f"{side}.asc": asc % (side, side),
            f"{side}.tif": tiff_claiming(side, side),
            f"{side}_strips.tif": tiff_claiming(side, 1),
            f"{side}_deflate.tif": tiff_claiming(side, side, compression=8),
        }
    for name in "a.las", "a.laz":
        cloud = sample(tmp_path, name).read_bytes()
        # The counts of records, of extended records and of points.
        for place in 100, 243, 247:
            files[f"{place}{name}"] = cloud[:place] + b"\xff\xff\xff\x7f" + cloud[place + 4 :]
    for side in 20_000, 60_000:
        (tmp_path / f"{side}.hdr").write_text(f"NROWS {side}\nNCOLS {side}\nNBITS 16\n")
        files[f"{side}.bil"] = bytes(1000)
    # So many dimensions crash the netCDF library.
    files["a.nc"] = b"CDF\1" + struct.pack(">3I", 0, 10, 0x39000002) + bytes(2000)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for name, line in zip(files, capped([tmp_path / name for name in files]), strict=True):
        assert name in line


def test_an_erdas_file_does_not_lose_its_coordinates_unnoticed(tmp_path):
    data = (path := sample(tmp_path, "a.img")).read_bytes()
    path.write_bytes(data[: data.rindex(b"Map_Info")])
    with pytest.raises(QuadTerraError, match="cut short"):
        load(path)


def test_an_archive_that_inflates_past_any_tile(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("N01E001.hgt", bytes(30_000_000))
    with pytest.raises(QuadTerraError, match="not a whole SRTM tile"):
        load(tmp_path / "a.zip")


def test_no_file_leads_to_another(tmp_path):
    other = save(tmp_path / "other.tif", np.zeros((16, 16), "u1"))
    vrt = f"""<VRTDataset rasterXSize="16" rasterYSize="16">
        <Metadata><MDI key="INTERNAL_MASK_FLAGS_1">2</MDI></Metadata>
        <VRTRasterBand dataType="Byte" band="1"><SimpleSource>
        <SourceFilename>{other}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"""
    (tmp_path / "a.tif").write_text(vrt)
    geotiff(tmp_path / "b.tif", LAND)
    (tmp_path / "b.tif.msk").write_text(vrt)
    geotiff(
        tmp_path / "c.tif", LAND, then=lambda f: f.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=other)
    )
    for name in "abc":
        with pytest.raises(QuadTerraError, match=f"{name}.tif"):
            load(tmp_path / f"{name}.tif")
    (tmp_path / "e.vrt").write_text(vrt)
    with pytest.raises(QuadTerraError, match=r"virtual raster.*gdal_translate"):
        load(tmp_path / "e.vrt")
    for name in "f.bil.ovr", "g.bil.msk", "h.img.ovr", "i.bt.msk":
        (tmp_path / name).write_text(vrt)
        with pytest.raises(QuadTerraError, match=f"{name} is a GDAL virtual raster"):
            load(other_format(tmp_path / name[:-4], LAND))
    (tmp_path / "system.txt").write_text(CRS.from_string(UTM).to_wkt())
    with pytest.raises(QuadTerraError, match="unknown"):
        load(geotiff(tmp_path / "d.tif", LAND), crs=str(tmp_path / "system.txt"))


@pytest.mark.parametrize(
    "label",
    [
        pds_label(LAND, "../other.img"),
        'PDS_VERSION_ID = PDS3\nOBJECT = COMPRESSED_FILE\nFILE_NAME = "other.tif"\nEND\n',
        "Object = IsisCube\nObject = Core\n^Core = other.tif\nFormat = GeoTIFF\nEnd_Object\nEnd\n",
    ],
    ids=["another folder", "PDS", "ISIS"],
)
def test_no_label_leads_to_another_raster(tmp_path, label):
    (tmp_path / "in").mkdir()
    LAND.tofile(tmp_path / "other.img")
    geotiff(tmp_path / "in/other.tif", LAND)
    (tmp_path / "in/a.lbl").write_text(label)
    with pytest.raises(QuadTerraError, match="points at another raster"):
        load(tmp_path / "in/a.lbl")


def test_samples_in_another_folder_are_not_read(tmp_path):
    (tmp_path / "in").mkdir()
    label = geotiff(tmp_path / "a.xml", LAND, driver="PDS4").read_text()
    assert_array_equal(heights(load(tmp_path / "a.img")), LAND)
    (tmp_path / "in/a.xml").write_text(label.replace(">a.img<", ">../a.img<"))
    with pytest.raises(QuadTerraError, match="another folder"):
        load(tmp_path / "in/a.xml")


@pytest.mark.parametrize("shape", [(2, 2), (2, 40_000), (1030, 2)])
def test_odd_shapes_and_paths(tmp_path, shape):
    folder = tmp_path / ("地形 #1 a!b" if os.name == "nt" else "地形 #1? a!b")
    folder.mkdir()
    land = -hills(*shape)
    assert_array_equal(heights(load(geotiff(folder / "höhe ü.tif", land))), land)


def test_a_single_row_is_no_surface():
    with pytest.raises(QuadTerraError, match="at least 2 × 2"):
        rasters.from_heights(LAND[:1])


def test_a_full_scratch_disk_is_named(monkeypatch):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill, "RESIDENT_BYTES", 0)
    monkeypatch.setattr(spill.tempfile, "TemporaryFile", full)
    with pytest.raises(QuadTerraError, match=r"No space.*TMPDIR"):
        rasters.from_heights(LAND)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: rasters.from_heights(np.broadcast_to(0, (2, 2**20 + 1))), "1,048,576 a side"),
        (lambda _: rasters.from_heights(np.broadcast_to(0, (10**5, 10**5))), "--crop"),
        (lambda _: rasters.from_heights(np.broadcast_to(0, (2**15,) * 2), nodata="fill"), "fill"),
        (lambda _: rasters.from_heights(np.broadcast_to(0, (2**15,) * 2), deterrace=True), "deter"),
        (lambda folder: load(save(folder / "a.tif", np.zeros((65, 2, 2), "u1"))), "65 bands"),
    ],
)
def test_limits_are_met_before_anything_is_stored(tmp_path, monkeypatch, call, message):
    monkeypatch.delattr(HeightTerrain, "write")
    with pytest.raises(QuadTerraError, match=message):
        call(tmp_path)


def test_a_large_drape_asks_for_room_before_it_maps_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(drape, "_RESIDENT_PIXELS", 0)
    monkeypatch.setattr(drape.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(QuadTerraError, match="TMPDIR"):
        rasters.Drape(sample(tmp_path, "a.png"), rasters.from_heights(LAND))


def test_a_system_whose_unit_is_damaged(tmp_path):
    path = sample(tmp_path, "a.prj")
    wkt = (tmp_path / "a.prj").read_text()
    (tmp_path / "a.prj").write_text(wkt.replace('"metre",1', '"metre",-'))
    with pytest.raises(QuadTerraError, match=r"a\.prj"):
        load(path)
