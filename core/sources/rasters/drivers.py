"""Which of GDAL's drivers may open a file, and what they do not check for themselves."""

import math
import re
import struct
from pathlib import Path
from typing import Any

from ...support.errors import QuadTerraError
from .netcdf import classic_size
from .sidecars import beside

PICTURES = ["PNG", "JPEG", "WEBP", "BMP", "GIF", "PNM", "TGA"]
IMAGE_SUFFIXES = ".tif", ".tiff", ".cog", ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".jp2"
SUFFIXES = (*IMAGE_SUFFIXES, ".dem", ".dt0", ".dt1", ".dt2", ".bt", ".img", ".bil", ".bip", ".bsq")
SUFFIXES += (".flt", ".nc", ".grd", ".gpkg", ".ter", ".hf2", ".sdat", ".rst", ".cub", ".pgm")

# None of these opens a further dataset, as VRT does, or a server, as WMS does.
_PLAIN = ["GTiff", *PICTURES, "JP2OpenJPEG", "HFA", "netCDF", "GPKG", "USGSDEM", "DTED", "BT"]
_PLAIN += ["Terragen", "Leveller", "HF2", "GSAG", "GSBG", "GS7BG", "SAGA", "RST", "RRASTER", "ZMap"]
_PLAIN += ["GXF", "SIGDEM", "NWT_GRD", "PCRaster", "JDEM", "ACE2", "GTX", "BYN", "ISG", "PDS4"]
WITH_HEADER = ["EHdr", "ENVI", "GenBin"]
"""For bare samples with a .hdr file, which GDAL finds only if it may look through the folder."""
# These would, if their label told them to.
_LABELLED = ["PDS", "ISIS2", "ISIS3", "VICAR"]
_LABEL = re.compile(rb"PDS_VERSION_ID|ODL_VERSION_ID|IsisCube|\^QUBE|LBLSIZE")
_LABEL_END = re.compile(rb"\r\n(END|End)\r\n|\n(END|End)\n|\0")
_POINTER = re.compile(rb"(?i)compressed_file|\^core|\.\.[/\\]")
_LABEL_BYTES = 4 << 20
_ERDAS_ENTRY_BYTES = 124


def header_of(path: Path) -> Path | None:
    is_image = path.suffix.lower() in IMAGE_SUFFIXES
    return None if is_image else beside(path, path.stem + ".hdr", path.name + ".hdr")


def entry_of(path: Path) -> Path:
    """What GDAL must be given: for a planetary image, the label beside it."""
    is_bare = path.suffix.lower() == ".img" and not header_of(path)
    label = is_bare and beside(path, path.stem + ".lbl", path.stem + ".xml")
    return label if label and re.search(rb"PDS_VERSION_ID|pds4", _head(label, 1024)) else path


def drivers_for(path: Path) -> list[str]:
    if _head(path, 3) == b"CDF":
        _check_size(path, classic_size(path))
    drivers = _PLAIN + (WITH_HEADER if header_of(path) else [])
    if path.suffix.lower() in IMAGE_SUFFIXES or not _LABEL.search(_head(path, 1024)):
        return drivers
    label = _LABEL_END.split(_head(path, _LABEL_BYTES), maxsplit=1)[0]
    # A hyphen joins a word across lines.
    if len(label) == _LABEL_BYTES or _POINTER.search(re.sub(rb"-\s+", b"", label)):
        raise QuadTerraError(
            f"{path.name} is a label that points at another raster", advice="give that file itself"
        )
    return drivers + _LABELLED


def check_whole(path: Path, file: Any) -> None:
    """These drivers pass over what is missing from a file that was cut short."""
    if file.driver == "HFA":
        _check_size(path, _erdas_size(path))
    if file.driver == "ENVI":
        start = int(re.sub(r"\D", "", file.tags(ns="ENVI").get("header_offset", "")) or 0)
        bits = int(re.sub(r"\D", "", file.dtypes[0]))
        _check_size(path, start + math.prod(file.shape) * file.count * bits // 8)


def _erdas_size(path: Path) -> int:
    """Where the last of its tree of entries ends. The coordinates come after the samples."""
    with path.open("rb") as file:

        def numbers(place: int) -> tuple[int, ...]:
            file.seek(place)
            return struct.unpack("<6I", file.read(24).ljust(24, b"\0"))

        waiting, seen, end = [numbers(numbers(16)[0])[2]], {0}, 0
        while waiting:
            if (entry := waiting.pop()) not in seen:
                seen.add(entry)
                following, _, _, child, data, size = numbers(entry)
                waiting += following, child
                end = max(end, entry + _ERDAS_ENTRY_BYTES, data + size)
    return end


def _check_size(path: Path, due: int) -> None:
    if (size := path.stat().st_size) < due:
        raise QuadTerraError(f"{path.name} is cut short at {size:,} bytes", f"{due:,}")


def _head(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
