"""Where a terrain lies on the Earth."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from ..support.errors import QuadTerraError

_WGS84 = 6378137.0, 1 / 298.257223563
# Their units are far from metres on the ground, away from one parallel.
_STRETCHED_PROJECTIONS = "merc", "webmerc", "eqc"


class Georeference(NamedTuple):
    crs: str
    """An authority code such as "EPSG:32632", or WKT; "" if the source has only coordinates."""
    transform: tuple[float, float, float, float, float, float]
    """(a, b, c, d, e, f): sample (i, j) lies at (a i + b j + c, d i + e j + f) in the CRS."""

    @property
    def is_on_earth(self) -> bool:
        """Can PROJ turn it into latitude and longitude on our planet?"""
        if not self.crs:
            return False
        crs = parse_crs(self.crs)
        is_global = crs.is_geographic or crs.is_projected
        return is_global and math.isclose(_ellipsoid(crs)[0], _WGS84[0], rel_tol=0.01)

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
        """The metres between samples along each axis, near sample (i, j)."""
        a, b, _, d, e, _ = self.transform
        east, north = self._unit_size(*self.position(i, j))
        return math.hypot(a * east, d * north), math.hypot(b * east, e * north)

    def _unit_size(self, x: float, y: float) -> tuple[float, float]:
        """The metres that one unit of the CRS spans, east and north."""
        if not self.crs:
            return 1.0, 1.0
        crs = parse_crs(self.crs)
        unit = crs.units_factor[1]
        if crs.is_geographic:
            east, north = _radii(crs, y * unit)
            return east * unit, north * unit
        if self.is_on_earth and crs.to_dict().get("proj") in _STRETCHED_PROJECTIONS:
            from rasterio.warp import transform

            lon, lat, *_ = transform(crs, "EPSG:4326", [x - 1, x + 1, x], [y - 1, y + 1, y])
            east, north = _radii(crs, math.radians(lat[2]))
            across, up = (lon[1] - lon[0]) % 360 / 2, (lat[1] - lat[0]) / 2
            return east * math.radians(across), north * math.radians(up)
        return unit, unit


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


def _radii(crs: Any, latitude: float) -> tuple[float, float]:
    """The metres per radian of longitude and of latitude."""
    radius, flattening = _ellipsoid(crs)
    eccentricity2 = flattening * (2 - flattening)
    w = math.sqrt(1 - eccentricity2 * math.sin(latitude) ** 2)
    return radius * abs(math.cos(latitude)) / w, radius * (1 - eccentricity2) / w**3
