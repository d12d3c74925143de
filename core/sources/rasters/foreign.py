"""Formats that we know of and do not read, each with a way to convert it."""

import re
from pathlib import Path

from ...support.errors import QuadTerraError

_GDAL = "save it as a GeoTIFF, in QGIS or with gdal_translate"
_POINTS = "save it as LAS or LAZ, in CloudCompare or with pdal translate"
_EXPORT = "export a 16-bit PNG, an EXR or a RAW file from that program"
_MESH = "import it into Blender, and use Terrain from Object"
# How the file begins, the endings of its name, what it is, and what to do.
_FORMATS = [
    (
        rb".*<(VRTDataset|GDALTileIndexDataset)",
        "",
        "a GDAL virtual raster (VRT), which points at other files",
        f"give those files, or {_GDAL}",
    ),
    (rb".*<(GDAL_WM|WCS_GDAL|WMS_Cap)", "", "the address of a map service", _GDAL),
    (rb"\x0e\x03\x13\x01", "", "an HDF4 file", _GDAL),
    (rb"GRIB", "", "a GRIB file", _GDAL),
    (rb"PCIDSK", "", "a PCIDSK file", _GDAL),
    (rb"NITF0", "", "a NITF file", _GDAL),
    (rb"msid", ".sid", "a MrSID image", _GDAL),
    (b"", ".ecw .ers", "an ER Mapper raster", _GDAL),
    (b"", ".adf .e00", "a part of an ArcInfo grid", _GDAL),
    (b"", ".bag .h5 .hdf5", "an HDF5 or BAG file", _GDAL),
    (b"", ".mbtiles .pmtiles", "a set of map tiles", _GDAL),
    (rb"ASTM-E57", "", "an E57 point cloud", _POINTS),
    (b"", ".pcd .ptx .zlas", "a point cloud of another kind than LAS", _POINTS),
    (rb"ply\s", "", "a PLY mesh or point cloud", f"{_MESH}, or {_POINTS}"),
    (b"", ".obj .stl .fbx .glb .gltf", "a mesh", _MESH),
    (
        b"",
        ".shp .dxf .dwg .geojson .kml",
        "a vector drawing",
        "interpolate its heights to a GeoTIFF in QGIS",
    ),
    (rb"8BPS", "", "a Photoshop document", _EXPORT),
    (rb"gimp xcf", "", "a GIMP document", _EXPORT),
    (rb"#\?(RADIANCE|RGBE)|DDS ", "", "a Radiance or DDS image", "save it as an EXR"),
    (b"", ".hdr .sgrd .rdc .prj .tfw", "only a description of another file", "give that file"),
    (b"", ".tmd .tor .terrain .tgd", "a terrain program's own file", _EXPORT),
    (rb"7z\xbc\xaf|Rar!|BZh\d|\xfd7zXZ", ".tar .tgz", "an archive", "unpack it first"),
]


def check_not_foreign(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(1024)
    for start, endings, what, advice in _FORMATS:
        if (start and re.match(start, head, re.DOTALL)) or path.suffix.lower() in endings.split():
            raise QuadTerraError(f"{path.name} is {what}", advice=advice)
