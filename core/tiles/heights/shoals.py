"""Where a coarse tile rises through its water, the water is painted on it.

A river is shallower than the error of a far tile, and would come and go as the levels switch.
"""

from dataclasses import replace

import numpy as np

from ...sources.meshes.scan_conversion import outermost
from ...support.images import decode_image
from ...support.steps import finish
from ...terrain.storage.resampling import interpolated
from ..content import Baked
from .shading import texture_of
from .water_parts import WaterFrame, WaterSamples, colors_by_shade


def paint_shoals(
    frame: WaterFrame, water: WaterSamples, baked: Baked, places: np.ndarray, z: np.ndarray
) -> Baked:
    """The ground's triangles are `places` (m, 3, 2) in cells of level 0, and `z` (m, 3)."""
    surface = water.bent(frame)
    corners = np.dstack([*water.indices(places), z])[z.max(axis=1) > np.nanmin(surface)]
    if not len(corners):
        return baked
    is_buried = (finish(outermost(corners, surface.shape, 1)) > surface) & (water.shades > 0)
    if not is_buried.any():
        return baked
    paint = colors_by_shade(water.looks)[water.owner, water.shades].astype(np.float32)
    color = baked.images["color"]
    pixels = decode_image(color.data)[::-1].copy()
    y, x = (
        np.linspace(0, own - 1, count)
        for own, count in zip(surface.shape, pixels.shape, strict=False)
    )
    alpha = interpolated(paint[..., 3] * is_buried / 255, x[None], y[:, None])
    rows, columns = np.nonzero(alpha)
    over, under = (
        paint[np.rint(y).astype(np.int64)[rows], np.rint(x).astype(np.int64)[columns], :3],
        pixels[rows, columns],
    )
    pixels[rows, columns] = np.rint(under + (over - under) * alpha[rows, columns, None])
    return replace(baked, images=baked.images | {"color": texture_of(pixels, color.suffix)})
