"""Where a terrain lies on the Earth, or on another body."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..support.errors import QuadTerraError

_WGS84 = 6378137.0, 1 / 298.257223563
# Surveyors' projections are truer than this, and keep their round cell sizes.
_TRUE_SCALE = 0.005
_ELLIPSOIDAL = r'(?i)AXIS\["ellipsoidal height|VERT_DATUM\["[^"]*",2002|VERT_CS\["[^"]*ellipsoid'


class Georeference(NamedTuple):
    crs: str
    """An authority code such as "EPSG:32632", or WKT; "" if the source has only coordinates."""
    transform: tuple[float, float, float, float, float, float]
    """(a, b, c, d, e, f): sample (i, j) lies at (a i + b j + c, d i + e j + f) in the CRS."""

    @property
    def is_on_globe(self) -> bool:
        """Can PROJ turn it into latitude and longitude, on any planet or moon?"""
        crs = self.crs and parse_crs(self.crs)
        return bool(crs and (crs.is_geographic or crs.is_projected))

    @property
    def is_on_earth(self) -> bool:
        return self.is_on_globe and math.isclose(semi_axes(self.crs)[0], _WGS84[0], rel_tol=0.01)

    @property
    def has_ellipsoidal_heights(self) -> bool:
        """Does the system count heights from the ellipsoid, as satellite receivers do?"""
        return bool(self.crs and re.search(_ELLIPSOIDAL, parse_crs(self.crs).to_wkt()))

    def position(self, i: Any, j: Any) -> tuple[Any, Any]:
        """The coordinates in the CRS of samples, given as numbers or arrays."""
        a, b, c, d, e, f = self.transform
        return a * i + b * j + c, d * i + e * j + f

    def sample(self, x: Any, y: Any) -> tuple[Any, Any]:
        """The fractional samples at coordinates in the CRS."""
        a, b, c, d, e, f = self.transform
        area = a * e - b * d
        return (e * (x - c) - b * (y - f)) / area, (a * (y - f) - d * (x - c)) / area

    def moved(self, i: float, j: float) -> "Georeference":
        """The same lattice, counted from sample (i, j)."""
        a, b, _, d, e, _ = self.transform
        c, f = self.position(i, j)
        return Georeference(self.crs, (a, b, c, d, e, f))

    def cell_size(self, i: float, j: float) -> tuple[float, float]:
        """The metres on the ground between samples along each axis, near sample (i, j)."""
        a, b, _, d, e, _ = self.transform
        crs = parse_crs(self.crs) if self.crs else None
        unit = crs.units_factor[1] if crs else 1.0
        if crs and crs.is_geographic:
            east, north = (unit * r for r in _radii(crs, self.position(i, j)[1] * unit))
            return math.hypot(a * east, d * north), math.hypot(b * east, e * north)
        mapped = math.hypot(a, d) * unit, math.hypot(b, e) * unit
        if not (crs and crs.is_projected):
            return mapped
        # The ground under a metre of the map, along each axis.
        steps = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]]) / np.array(mapped)[:, None] / 2
        try:
            ends = self.surface_points(i + steps[0], j + steps[1])
        except QuadTerraError:
            return mapped
        scales = np.linalg.norm(ends[1::2] - ends[::2], axis=1).round(7)
        east, north = (scales * mapped).tolist()
        return (east, north) if abs(scales - 1).max() > _TRUE_SCALE else mapped

    def degrees(self, i: np.ndarray, j: np.ndarray, datum: str = "") -> list[np.ndarray]:
        """Samples' longitudes and latitudes in a geographic system, or on their own ellipsoid."""
        datum = datum or _degrees_on(*_ellipsoid(parse_crs(self.crs)))
        return reprojected(self.crs, datum, *self.position(i, j))

    def surface_points(self, i: np.ndarray, j: np.ndarray, datum: str = "") -> np.ndarray:
        """(n, 3) metres from the centre of that ellipsoid to samples on it."""
        longitude, latitude = np.radians(self.degrees(i, j, datum))
        level, radii = np.cos(latitude), semi_axes(datum or self.crs)
        up = np.c_[level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude)]
        return up * radii**2 / np.linalg.norm(up * radii, axis=1, keepdims=True)


def reprojected(source: str, target: str, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    import rasterio
    from rasterio._err import CPLE_BaseError  # pyright: ignore[reportMissingImports]
    from rasterio.warp import transform

    try:
        with rasterio.Env():
            moved = np.array(transform(parse_crs(source), parse_crs(target), x.ravel(), y.ravel()))
    except CPLE_BaseError:
        moved = np.array(np.inf)
    if not np.isfinite(moved).all():
        raise QuadTerraError(
            f"Places in {source[:40]} cannot be found in {target[:40]}",
            advice="check the coordinate systems, or crop the source",
        )
    return [along.reshape(x.shape) for along in moved]


def semi_axes(crs: str) -> np.ndarray:
    """Of a system's ellipsoid, along x, y and z."""
    radius, flattening = _ellipsoid(parse_crs(crs))
    return radius * np.array([1, 1, 1 - flattening])


@lru_cache(maxsize=64)
def parse_crs(text: str) -> Any:
    """A rasterio CRS from an authority code or WKT. GDAL's other forms can name files and URLs."""
    import rasterio
    from rasterio.crs import CRS

    try:
        with rasterio.Env():
            if code := re.fullmatch(r"\s*([A-Za-z]\w*):(\d+(?:\+\d+)?|CRS84)\s*", text):
                return CRS.from_user_input(f"{code[1].upper()}:{code[2]}")
            crs = CRS.from_wkt(text.strip())
            crs.to_wkt()  # Some damage shows only now.
            return crs
    except ValueError:
        raise QuadTerraError(
            f"The coordinate system {text[:40]!r} is unknown", "a code such as EPSG:32632, or WKT"
        ) from None


def crs_text(crs: Any) -> str:
    """A rasterio CRS as its code, where one says the same, or else as WKT."""
    return _shortened(crs.to_wkt()) if crs else ""


@lru_cache(maxsize=64)
def _shortened(wkt: str) -> str:
    """Searching PROJ's database takes longer than reading a tile of a mosaic."""
    code = parse_crs(wkt).to_authority(confidence_threshold=100)
    return ":".join(code) if code else wkt


def _ellipsoid(crs: Any) -> tuple[float, float]:
    """(equatorial radius, flattening)."""
    found = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([\d.]+),([\d.]+)', crs.to_wkt())
    if not found:
        return _WGS84
    radius, inverse = float(found[1]), float(found[2])
    return radius, 1 / inverse if inverse else 0.0


def _degrees_on(radius: float, flattening: float) -> str:
    """Latitude and longitude with no datum, which PROJ reaches without shifting anything."""
    return (
        'GEOGCS["degrees",DATUM["unknown",'
        f'SPHEROID["unknown",{radius},{flattening and 1 / flattening}]],'
        'PRIMEM["zero",0],UNIT["degree",0.0174532925199433]]'
    )


def _radii(crs: Any, latitude: float) -> tuple[float, float]:
    """The metres per radian of longitude and of latitude."""
    radius, flattening = _ellipsoid(crs)
    eccentricity2 = flattening * (2 - flattening)
    w = math.sqrt(1 - eccentricity2 * math.sin(latitude) ** 2)
    return radius * abs(math.cos(latitude)) / w, radius * (1 - eccentricity2) / w**3
