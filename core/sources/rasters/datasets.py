"""The one place where GDAL opens a user's file: local, of an allowed format, and on its own."""

import math
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference, crs_text
from ...tree import Rect
from .drivers import SUFFIXES, check_whole, drivers_for, entry_of, header_of
from .foreign import check_not_foreign
from .raster import MAX_SAMPLES_IN_MEMORY, MAX_SIDE, check_size
from .sidecars import Meaning, beside, corner_georeference

UNKNOWN = "of no known format"
MAX_BANDS = 64
MAX_SAMPLES_PER_BYTE = 4096
_CACHE_BYTES = 64 << 20
# Handing smaller blocks to threads takes longer than decoding them.
_THREADED_BLOCK = 1 << 16
# These give a cell's size as if the first row were south, though it is north.
_UNPLACED_DRIVERS = "Terragen", "Leveller", "HF2"
_HEIGHT_NAME = re.compile(r"(?i)elev|height|topo|bathy|orog|^(z|h|alt\w*|d[est]m|band1)$")
_OPTIONS = {
    # GDAL would open an .ovr or .msk beside the file with any driver. We read sidecars ourselves.
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    # That shortcut gives zeros for the missing part of a PNG that was cut short.
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
    # Likewise for uncompressed samples, though it would halve the time.
    "GTIFF_DIRECT_IO": "NO",
    "GDAL_ONE_BIG_READ": "NO",
    # No address has this name, so GDAL's file systems for servers open nothing.
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",
    "GTIFF_REPORT_COMPD_CS": "YES",
}


class Dataset:
    """A raster file's header and windows. It is open only from its first row to its last."""

    def __init__(self, path: Path, variable: str | None = None) -> None:
        """`variable` chooses among the rasters of a netCDF file or a GeoPackage."""
        self.path = path
        self._file: Any = None
        self._options: dict[str, Any] = {**_OPTIONS, "GDAL_CACHEMAX": _CACHE_BYTES}
        if not path.is_file():
            raise QuadTerraError(f"{path} is not a file")
        self._target: Path | str = entry_of(path).absolute()
        self._drivers = drivers_for(self._target)
        if header_of(path):
            self._options["GDAL_DISABLE_READDIR_ON_OPEN"] = "NO"
        self.variables: dict[str, str] = {}
        """GDAL's name for each raster, if the file holds several."""
        self.variable = self._choose(variable)
        with self._opened() as file:
            self.shape: tuple[int, int] = file.shape
            check_whole(path, file)
            self._check_size(file)
            self._tune(file)
            self.driver: str = file.driver
            self.dtype = np.dtype(file.dtypes[0])
            self.roles: list[str] = [role.name for role in file.colorinterp]
            bands = zip(file.nodatavals, file.scales, file.offsets, file.units, strict=True)
            self.meanings = [Meaning(*band[:3], band[3] or "") for band in bands]
            if file.driver == "BT" and not file.units[0]:
                # GDAL passes on the header's vertical scale only if it is a metre or a foot.
                scale = np.fromfile(path, "<f4", 1, offset=62).item()
                self.meanings = [self.meanings[0]._replace(scale=scale)]
            self.bits = int(file.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8 * self.dtype.itemsize))
            self.crs = crs_text(file.crs)
            self.georeference: Georeference | None = None
            self.cell_size: tuple[float, float] | None = None
            if file.driver == "netCDF":
                self._read_conventions(file)
            if file.driver in _UNPLACED_DRIVERS and file.transform.e > 0:
                self.cell_size = file.transform.a, file.transform.e
            elif not file.transform.is_identity:
                self.georeference = corner_georeference(path, self.crs, file.transform[:6])
            self.has_control_points = bool(file.gcps[0])
            self.is_negative = bool(file.get_tag_item("MINISWHITE", "IMAGE_STRUCTURE"))
            self.colors: np.ndarray | None = None
            """(n, 4) uint8, if the samples are indices into a colour table."""
            if self.roles[0] == "palette":
                self.colors = np.array(list(file.colormap(1).values()), np.uint8)
            self._has_mask = [flag.name for flag in file.mask_flag_enums[0]] == ["per_dataset"]
        self.close()
        mask = beside(path, path.name + ".msk")
        self._mask = Dataset(mask) if mask else None
        if self._mask and self._mask.shape != self.shape:
            raise QuadTerraError(f"{path.name}.msk is not of the size of {path.name}")

    def read(self, rect: Rect, bands: Sequence[int]) -> tuple[np.ndarray, np.ndarray | None]:
        """(bands, rows, columns) of bands counted from 0, and where a mask hides them."""
        window = (rect.y0, rect.y1), (rect.x0, rect.x1)
        with self._opened() as file:
            codes = file.read([band + 1 for band in bands], window=window)
            hidden = file.read_masks(1, window=window) == 0 if self._has_mask else None
        if self._mask:
            hidden = self._mask.read(rect, [0])[0][0] == 0
        if rect.y1 == self.shape[0]:
            self.close()
        return codes, hidden

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _choose(self, variable: str | None) -> str | None:
        with self._opened() as file:
            if not file.count:
                targets = [v for k, v in file.tags(ns="SUBDATASETS").items() if k.endswith("NAME")]
                self.variables = {target.rpartition(":")[2]: target for target in targets}
        names = [name for name in self.variables if not name.endswith(("_bnds", "_bounds"))]
        if not names:
            return None
        self.close()
        likely = [name for name in names if _HEIGHT_NAME.search(name)] or names
        # "elevation" goes before "elevation_error".
        shortest = min(likely, key=len)
        variable = variable or (shortest if all(shortest in name for name in likely) else None)
        if variable not in self.variables:
            found = f"{self.path.name} holds the variables {', '.join(names)}"
            raise QuadTerraError(found, advice="choose one with --variable")
        self._target = self.variables[variable]
        return variable

    def _read_conventions(self, file: Any) -> None:
        """Those of climate and forecast data, which GDAL leaves to its caller."""
        if not self.crs and re.search(r"#units': 'degrees?_?(north|N)", str(file.tags())):
            self.crs = "EPSG:4326"
        if file.tags(1).get("positive") == "down":
            self.meanings = [m._replace(scale=-m.scale, offset=-m.offset) for m in self.meanings]

    def _check_alone(self, file: Any) -> None:
        """Before anything is asked that would make GDAL look further."""
        name, folder = self.path.name, self.path.absolute().parent
        if file.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            raise QuadTerraError(f"{name} refers to another file for its overviews")
        if file.driver in ("GTiff", "PNG", "JPEG"):
            return
        # Other drivers open these whatever they are told, so they must pass our checks first.
        for described in dict.fromkeys([self.path, entry_of(self.path)]):
            for ending in ".ovr", ".msk":
                if sidecar := beside(described, described.name + ending):
                    Dataset(sidecar)
        for other in file.files:
            if Path(os.path.normpath(other)).parent != Path(os.path.normpath(folder)):
                raise QuadTerraError(f"{name} refers to a file in another folder")

    def _check_size(self, file: Any) -> None:
        name, (rows, columns) = self.path.name, self.shape
        check_size(name, self.shape, MAX_SIDE**2)
        if not 1 <= file.count <= MAX_BANDS:
            raise QuadTerraError(f"{name} has {file.count} bands", f"1 to {MAX_BANDS}")
        if "complex" in file.dtypes[0]:
            raise QuadTerraError(f"{name} holds complex numbers", "heights or colours")
        size = self.path.stat().st_size
        if rows * columns > max(MAX_SAMPLES_IN_MEMORY, size * MAX_SAMPLES_PER_BYTE):
            raise QuadTerraError(
                f"{name} claims {columns:,} × {rows:,} samples in only {size:,} bytes",
                f"at most {MAX_SAMPLES_PER_BYTE} a byte",
            )
        block = file.block_shapes[0]
        most = MAX_SAMPLES_IN_MEMORY // file.count
        check_size(f"A block of {name}", block, most, "save it in tiles")

    def _tune(self, file: Any) -> None:
        block = math.prod(file.block_shapes[0])
        # A block that the cache cannot hold would be decoded again for every window.
        self._options["GDAL_CACHEMAX"] += block * file.count * np.dtype(file.dtypes[0]).itemsize
        # Asked for its compression, GDAL can loop for ever in a damaged JPEG 2000 file.
        if file.driver == "GTiff" and file.compression and block >= _THREADED_BLOCK:
            self._options["GDAL_NUM_THREADS"] = "ALL_CPUS"

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import rasterio
        from rasterio._err import CPLE_BaseError  # pyright: ignore[reportMissingImports]
        from rasterio.errors import NotGeoreferencedWarning, RasterioError
        from rasterio.io import DatasetReader

        name = self.path.name
        try:
            with (
                warnings.catch_warnings(),
                rasterio.Env(**self._options),
            ):
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                if not self._file:
                    self._file = DatasetReader(self._target, driver=self._drivers)
                    self._check_alone(self._file)
                yield self._file
        except QuadTerraError:
            self.close()
            raise
        except (RasterioError, CPLE_BaseError, ValueError) as error:
            self.close()
            cause = " ".join(str(error.__cause__ or error).split()).rstrip(".")
            raise _refusal(self.path, cause.replace(str(self.path.absolute()), name)) from None


def _refusal(path: Path, cause: str) -> QuadTerraError:
    check_not_foreign(path)
    name, suffix = path.name, path.suffix.lower()
    if "missing codec" in cause or "support is not configured" in cause:
        advice = "save it with deflate or LZW"
        return QuadTerraError(f"{name} is compressed in a way that we do not read", advice=advice)
    if "Path traversal" in cause:
        return QuadTerraError(f"{name} refers to a file in another folder")
    if "not recognized as" not in cause:
        return QuadTerraError(f"{name} is damaged or cut short ({cause})")
    if suffix in (".bil", ".bip", ".bsq", ".flt", ".dem", ".img") and not header_of(path):
        advice = "if it came with a .hdr or .lbl file, put that beside it"
        return QuadTerraError(f"{name} does not say how its samples are laid out", advice=advice)
    if suffix in (".gpkg", ".nc"):
        return QuadTerraError(f"{name} holds no raster", advice="grid its heights in QGIS first")
    hint = "not the kind of file that its name says" if suffix in SUFFIXES else UNKNOWN
    return QuadTerraError(f"{name} is {hint}", advice="save it as a GeoTIFF")
