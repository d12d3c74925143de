"""LAS and LAZ files, through laspy. The layout is that of the ASPRS LAS specification 1.4."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import crs_text, parse_crs
from ..rasters.foreign import check_not_foreign
from ..rasters.sidecars import prj_beside
from .cloud import GROUND, MAX_POINTS, NOISE, OTHER, PointChunk, PointCloud

# LAZ is decoded on all cores, in pieces of 50,000 points. LAS is quickest within the cache.
_CHUNK_POINTS = {True: 1_000_000, False: 1 << 16}
_MAX_LAZ_PIECE = 1 << 24
_KINDS = np.full(256, OTHER, np.uint8)
# Ground, model key points, water, road surface, and ground beside a breakline.
_KINDS[[2, 8, 9, 11, 20]] = GROUND
_KINDS[[7, 18]] = NOISE
# Before point format 6, the class has five bits of its byte, and the top one means "withheld".
_OLD_KINDS = np.concatenate([np.tile(_KINDS[:32], 4), np.full(128, NOISE, np.uint8)])
_WITHHELD = 4
_WKT, _GEO_KEYS, _GEO_DOUBLES, _GEO_TEXT = 2112, 34735, 34736, 34737
_VERTICAL_UNITS_KEY = 4099
_UNITS = {9001: "metres", 9002: "feet", 9003: "us-feet"}


def open_cloud(path: Path, settings: RasterSettings) -> PointCloud:
    _check_layout(path)
    with _opened(path) as file:
        header = file.header
        _check_points(path, header)
        records = [*header.vlrs, *(header.evlrs or ())]
        records = {
            r.record_id: r.record_data_bytes() for r in records if r.user_id == "LASF_Projection"
        }

    def read(start: int, stop: int) -> Iterator[PointChunk]:
        with _opened(path) as file:
            if start:
                file.seek(start)
            size = _CHUNK_POINTS[header.are_points_compressed]
            for first in range(start, stop, size):
                points = file.read_points(min(size, stop - first)).array
                for part in np.array_split(points, -(-len(points) // _CHUNK_POINTS[False])):
                    yield PointChunk(part["X"], part["Y"], part["Z"], _kinds(part))

    keys = np.frombuffer(records.get(_GEO_KEYS, b""), "<u2").reshape(-1, 4)[1:].tolist()
    unit = next((_UNITS.get(key[3], "") for key in keys if key[0] == _VERTICAL_UNITS_KEY), "")
    return PointCloud(
        name=path.name,
        count=int(header.point_count),
        read=read,
        bounds=(*header.mins[:2].tolist(), *header.maxs[:2].tolist()),
        scales=tuple(header.scales.tolist()),
        offsets=tuple(header.offsets.tolist()),
        crs="" if settings.crs else _crs(path, records),
        unit=unit,
    )


def _kinds(points: np.ndarray) -> np.ndarray:
    if "raw_classification" in (points.dtype.names or ()):
        return _OLD_KINDS.take(points["raw_classification"])
    return _KINDS.take(points["classification"]) * (points["classification_flags"] & _WITHHELD == 0)


def _crs(path: Path, records: dict[int, bytes]) -> str:
    """laspy would need pyproj for this, and knows only systems that have a code."""
    wkt = records.get(_WKT, b"").decode(errors="replace").strip("\0'\" ")
    try:
        return crs_text(parse_crs(wkt)) if wkt else _from_geo_keys(records)
    except QuadTerraError:
        if prj_beside(path):
            return ""
        found = f"{path.name} holds no coordinate system that can be read"
        raise QuadTerraError(found, advice="name the system with --crs") from None


def _from_geo_keys(records: dict[int, bytes]) -> str:
    """They are a GeoTIFF's, so GDAL reads them from a TIFF of one pixel."""
    import rasterio
    from rasterio.io import MemoryFile

    keys = np.frombuffer(records.get(_GEO_KEYS, b""), "<u2").reshape(-1, 4)[1:]
    # Some programs pad the list with zeros, which GDAL refuses.
    if not len(keys := keys[keys[:, 0] > 0]):
        return ""
    records = records | {_GEO_KEYS: struct.pack("<4H", 1, 1, 0, len(keys)) + keys.tobytes()}
    fields = [
        (tag, 3, 1, value)
        for tag, value in {256: 1, 257: 1, 258: 8, 262: 1, 273: 8, 279: 1}.items()
    ]
    data = b""
    for tag, kind, size in (_GEO_KEYS, 3, 2), (_GEO_DOUBLES, 12, 8), (_GEO_TEXT, 2, 1):
        if content := records.get(tag):
            content += bytes(8) if tag == _GEO_TEXT else b""
            fields.append((tag, kind, len(content) // size, 8 + len(data)))
            data += content + bytes(len(content) % 2)
    tiff = struct.pack("<4sI", b"II*\0", 8 + len(data)) + data + struct.pack("<H", len(fields))
    tiff += b"".join(struct.pack("<HHII", *field) for field in fields) + bytes(4)
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.Env(GTIFF_REPORT_COMPD_CS="YES"),
        MemoryFile(tiff) as file,
        file.open(driver="GTiff") as image,
    ):
        return crs_text(image.crs)


def _check_layout(path: Path) -> None:
    """laspy believes the header's counts of records, however large."""
    with path.open("rb") as file:
        header = file.read(375).ljust(375, b"\0")
    if not header.startswith(b"LASF"):
        check_not_foreign(path)
        raise QuadTerraError(f"{path.name} is not a LAS or LAZ file")
    start, records = struct.unpack_from("<2I", header, 96)
    end, extended = struct.unpack_from("<QI", header, 235) if header[25] >= 4 else (0, 0)
    if not 54 * records <= start <= path.stat().st_size >= (extended and end + 60 * extended):
        raise _damaged(path, "its records do not fit into it")


def _check_points(path: Path, header: Any) -> None:
    """Also lazrs allocates what it is told to, and ends the process if it cannot."""
    count, start, size = header.point_count, header.offset_to_point_data, path.stat().st_size
    if count > MAX_POINTS:
        raise QuadTerraError(f"{path.name} claims {count:,} points", f"at most {MAX_POINTS:,}")
    if not (
        np.isfinite(header.offsets).all()
        and (abs(header.scales) > 0).all()
        and abs(header.scales).max() < 1e6
    ):
        raise _damaged(path, "its coordinates have no usable scale")
    if not header.are_points_compressed:
        if start + count * header.point_format.size > size:
            raise _damaged(path, f"it lacks some of its {count:,} points")
        return
    (piece,) = struct.unpack_from("<i", header.vlrs.get("LasZipVlr")[0].record_data, 12)
    with path.open("rb") as file:

        def number(place: int, form: str) -> int:
            file.seek(place)
            return struct.unpack_from(form, file.read(8))[0]

        # A file that was written as a stream says at its end where its table of pieces is.
        table = number(size - 8 if number(start, "<q") == -1 else start, "<q")
        pieces = number(table + 4, "<I") if start < table < size else size
    if piece not in range(-1, _MAX_LAZ_PIECE) or pieces * header.point_format.size > size:
        raise _damaged(path, "its table of chunks is missing")
    if count > pieces * (piece if piece > 0 else _MAX_LAZ_PIECE):
        raise _damaged(path, f"it lacks some of its {count:,} points")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import laspy

    wanted = laspy.DecompressionSelection.base().decompress_z().decompress_classification()
    try:
        with (
            path.open("rb") as source,
            laspy.LasReader(source, decompression_selection=wanted.decompress_flags()) as file,
        ):
            yield file
    except (QuadTerraError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in lazrs is no Exception.
        raise _damaged(path, str(error) or type(error).__name__) from None


def _damaged(path: Path, cause: str) -> QuadTerraError:
    return QuadTerraError(f"{path.name} is damaged or cut short ({cause[:100]})")
