"""Samples without a height: finding the undeclared ones, and filling them."""

from dataclasses import replace

import numpy as np

from ...settings import RasterSettings
from ...tree import Rect
from .grid import Grid, Samples
from .images import equal

# What programs write for nodata, often without declaring it.
_MARKERS = -9999.0, -32767.0, -32768.0, -99999.0, -999999.0
_ABSURD = 1e20
# A marker is a true depth if the sea floor around it is this near.
_NEAR = 500


def with_voids_found(grid: Grid, settings: RasterSettings) -> Grid:
    def read(rect: Rect) -> Samples:
        samples = grid.read(rect)
        if samples.codes.dtype == np.float16:
            samples = samples._replace(codes=samples.codes.astype(np.float32))
        codes = samples.codes
        if settings.nodata_value is not None:
            value = settings.nodata_value
            value = round((value - grid.offset) / grid.scale, 3) if settings.encoding else value
            samples = samples.without(equal(codes, value))
        if codes.dtype.kind == "u":
            return samples
        low = codes.min()
        if codes.dtype.kind == "f" and not (low > -_ABSURD and codes.max() < _ABSURD):
            samples = samples.without(~(np.abs(codes) < _ABSURD))
        if not low > max(_MARKERS):
            deep = codes <= max(_MARKERS) + _NEAR
            depths = codes[deep if samples.valid is None else deep & samples.valid].astype(float)
            for marker in _MARKERS:
                near = depths[np.abs(depths - marker) < _NEAR]
                if marker in near and np.isin(near, _MARKERS).all():
                    grid.note(f"The undeclared value {marker:g} was taken as nodata.")
                    samples = samples.without(codes == marker)
        return samples

    return replace(grid, read=read)
