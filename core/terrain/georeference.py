"""Where a terrain lies on the Earth."""

from typing import NamedTuple


class Georeference(NamedTuple):
    crs: str
    """An authority code such as "EPSG:32632", or WKT."""
    transform: tuple[float, float, float, float, float, float]
    """(a, b, c, d, e, f): sample (i, j) lies at (a i + b j + c, d i + e j + f) in the CRS."""
