"""Where a new terrain goes in a scene, whose map coordinates are kept as BlenderGIS keeps them."""

import math
from typing import Any

import numpy as np

from ..support.errors import QuadTerraError
from ..support.steps import Progress, Steps
from .base import Terrain
from .georeference import Georeference, parse_crs

SCENE_KEYS = "SRID", "crs x", "crs y", "scale", "longitude", "latitude"
"""The scene's point (x, y) lies at (crs x + x * scale, crs y + y * scale) in the system SRID."""


def place(terrain: Terrain, scene: dict[str, Any]) -> Steps[tuple[np.ndarray, dict[str, Any]]]:
    """The terrain's (4, 4) matrix, and the properties to give to a scene that has these."""
    yield Progress("Placing", 0, 1)
    matrix, place = np.eye(4), terrain.georeference
    low, high = np.reshape(terrain.bounds, (2, 2))
    if not place or not place.is_on_earth:
        if (np.maximum(low, -high) > high - low).any():  # As a far part of a Minecraft world is.
            matrix[:2, 3] = -low * terrain.cell_size
        return matrix, {}

    added = {} if {"SRID", "crs x", "crs y"} <= scene.keys() else _around(terrain, place, scene)
    scene = scene | added
    samples = np.array([low, (high[0], low[1]), (low[0], high[1]), high], float)
    x, y = _transformed(parse_crs(place.crs), _crs(scene["SRID"]), *place.position(*samples.T))
    corners = np.c_[x - scene["crs x"], y - scene["crs y"]] / scene.get("scale", 1)
    fitted = np.linalg.lstsq(np.c_[samples * terrain.cell_size, np.ones(4)], corners, rcond=None)[0]
    matrix[:2, :2], matrix[:2, 3] = fitted[:2].T.round(7), fitted[2].round(3)
    return matrix, added


def _around(terrain: Terrain, place: Georeference, scene: dict[str, Any]) -> dict[str, Any]:
    """Map coordinates whose origin is the terrain's sample (0, 0)."""
    own, (x, y) = parse_crs(place.crs), place.position(0, 0)
    (longitude,), (latitude,) = _transformed(own, parse_crs("EPSG:4326"), [x], [y])
    a, b, _, d, e, _ = place.transform
    steps = np.hypot([a, b], [d, e])
    added = {"longitude": float(longitude), "latitude": float(latitude)}
    if "SRID" in scene:
        name = scene["SRID"]
    elif own.is_geographic:
        # The terrain's flat frame is exactly this projection, away from the equator.
        east, north = terrain.cell_size / (steps * own.units_factor[1])
        parallel = math.degrees(math.acos(min(east / north, 1)))
        name = f"+proj=eqc +lat_ts={parallel:.10f} +lon_0={longitude:.10f} +R={north:.4f}"
    else:
        name = own.to_proj4() if "[" in place.crs else place.crs
        added["scale"] = round(float(steps[0] / terrain.cell_size[0]), 9)
    (x,), (y,) = _transformed(own, _crs(name), [x], [y])
    return added | {"SRID": name, "crs x": float(x), "crs y": float(y)}


def _crs(name: object) -> Any:
    """BlenderGIS allows a bare EPSG number, a code or a PROJ string."""
    from rasterio.crs import CRS

    text = str(name).strip()
    if not text.startswith("+"):
        return parse_crs(f"EPSG:{text}" if text.isdigit() else text)
    try:
        return CRS.from_proj4(text)
    except ValueError:
        raise QuadTerraError(f"The scene's SRID {text[:40]!r} is unknown") from None


def _transformed(source: Any, target: Any, x: Any, y: Any) -> np.ndarray:
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    try:
        points = np.array(transform(source, target, list(x), list(y))[:2])
    except CPLE_BaseError:
        points = np.array(np.nan)
    if not np.isfinite(points).all():
        raise QuadTerraError(
            "The terrain lies outside the scene's coordinate system", advice="use a new scene"
        )
    return points
