"""Samples without a height: finding the undeclared ones, and filling them."""

from dataclasses import replace

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.spill import Spill
from ...tree import REGION_SIZE, Rect
from .images import equal
from .raster import Codes, Raster
from .smoothing import filled
from .storing import relieve

# What programs write for nodata, often without declaring it.
MARKERS = -9999.0, -32767.0, -32768.0, -99999.0, -999999.0
# Without coordinates, these could be a picture's white or a game's heights.
_SURVEY_MARKERS = -999.0, -1e10, -(2.0**31), 1 - 2.0**31, 9999.0, 32767.0, 65535.0, 1e10
_ABSURD = 1e20
# A marker is a true depth if the sea floor around it is this near.
_NEAR = 500
_COLLAR_DROP = 50


def with_voids_found(grid: Raster, settings: RasterSettings) -> Raster:
    is_survey = grid.georeference and grid.is_elevation and not settings.encoding
    markers = MARKERS + (_SURVEY_MARKERS if is_survey else ())

    def read(rect: Rect) -> Codes:
        samples = grid.read(rect)
        if samples.codes.dtype == np.float16:
            samples = samples._replace(codes=samples.codes.astype(np.float32))
        codes = samples.codes
        if settings.nodata_value is not None:
            value = settings.nodata_value
            value = round((value - grid.offset) / grid.scale, 3) if settings.encoding else value
            samples = samples.without(equal(codes, value))
        if codes.dtype.kind in "ui" and grid.shades and settings.height_range:
            return samples
        low, high = _range(samples)
        if not -_ABSURD < low <= high < _ABSURD:
            samples = samples.without(~(np.abs(codes) < _ABSURD))
            low, high = _range(samples)
        for marker in markers:
            if low <= marker <= high and _stands_alone(marker, samples, markers):
                grid.note(f"The undeclared value {marker:.10g} was taken as nodata.")
                samples = samples.without(equal(codes, marker))
        if is_survey and rect[:2] == (0, 0) and _has_collar(samples, grid):
            advice = "if they are nodata, use --nodata-value 0"
            grid.note(f"Zeros at the edge lie far below the rest; {advice}.")
        return samples

    return replace(grid, read=read)


def _range(samples: Codes) -> tuple[float, float]:
    codes = samples.codes if samples.valid is None else samples.codes[samples.valid]
    return (float(codes.min()), float(codes.max())) if codes.size else (0.0, 0.0)


def _has_collar(samples: Codes, grid: Raster) -> bool:
    """Warping leaves zeros round a raster. They may as well be sea, so the user must say."""
    corner = samples.viewed(lambda array: array[:REGION_SIZE, :REGION_SIZE]).floats()
    land = corner[np.abs(corner) > 0] if corner[0, 0] == 0 else corner[:0]
    return bool(land.size and np.abs(land * grid.scale).min() > _COLLAR_DROP)


def _stands_alone(marker: float, samples: Codes, markers: tuple[float, ...]) -> bool:
    """Does the value occur, and no true height anywhere near it?"""
    codes, valid = samples
    found = equal(codes, marker)
    if not (found if valid is None else found & valid).any():
        return False
    codes = (codes if valid is None else codes[valid]).astype(float)
    reach = max(_NEAR, marker / 2)
    near = codes[(codes > marker - reach) & (codes < marker + reach)]
    return bool(np.isin(near, markers).all())


def close_voids(
    terrain: HeightTerrain, rect: Rect, level: int, settings: RasterSettings, fidelity: Fidelity
) -> Steps[None]:
    """Give the voids among these samples the heights that the settings ask for."""
    if settings.nodata == "hole":
        return
    parts = [rect] if settings.nodata == "fill" else rect.parts(REGION_SIZE)
    spill = Spill()
    for done, part in enumerate(parts):
        yield Progress("Filling voids", done, len(parts))
        heights = terrain.window(part, level)
        void = np.isnan(heights)
        if not void.any():
            continue
        if settings.nodata == "constant":
            heights[:] = settings.nodata_height * settings.exaggeration
        elif void.all():
            raise QuadTerraError("There is no height to fill from", advice="use --nodata constant")
        bounds = terrain.bounds
        terrain.write(part, filled(heights), level=level, fidelity=fidelity, valid=void)
        terrain.bounds = bounds
        relieve(spill, terrain, part, level)
