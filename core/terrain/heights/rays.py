"""Where a ray meets a height terrain, for putting a brush under the pointer."""

import numpy as np

from ...support.arguments import Vector, checked
from ...tree import Rect
from ..storage.resampling import interpolated
from .terrain import HeightTerrain

_STRIDE = 128


@checked
def cast_ray(
    terrain: HeightTerrain, origin: Vector, direction: Vector
) -> tuple[float, float, float] | None:
    """The first point, in metres, where a ray passes down through the ground; None for a miss."""
    if (heights := terrain.height_range()) is None:
        return None
    scale = np.array([*terrain.cell_size, 1.0])
    start, heading = origin / scale, direction / scale
    x0, y0, x1, y1 = terrain.bounds
    box = np.array([[x0, y0, heights[0] - 1], [x1 - 1, y1 - 1, heights[1] + 1]])
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = np.sort((box + np.array([[-1e-9], [1e-9]]) - start) / heading, axis=0)
    near, far = max(ends[0].max(), 0), ends[1].min()
    speed = max(abs(heading[:2]).max(), 1e-30)
    if not np.isfinite(near + far):
        return None
    while near < far:
        # Each stretch is walked in half samples of the finest data under it.
        level = max(terrain.regions.levels("heights"))
        while True:
            stop = min(near + (_STRIDE << level) / speed, far)
            corners = start[:2] + np.outer([near, stop], heading[:2])
            finest = terrain.finest_level(Rect.around(corners))
            if finest is None or finest >= level:
                break
            level -= 1
        if finest is not None:
            rect = Rect.around(corners / (1 << level))
            window, hit = terrain.window(rect, level), None
            times = np.linspace(near, stop, 2 * _STRIDE + 1)
            for _ in range(3):
                x, y, z = (start + np.outer(times, heading)).T
                x, y = x.clip(x0, x1 - 1) / (1 << level), y.clip(y0, y1 - 1) / (1 << level)
                above = z - interpolated(window, x - rect.x0, y - rect.y0)
                crossings = np.flatnonzero((above[:-1] >= 0) & (above[1:] <= 0))
                if not len(crossings):
                    break
                times = np.linspace(times[crossings[0]], times[crossings[0] + 1], len(times))
                hit = times.mean()
            if hit is not None:
                return tuple(((start + hit * heading) * scale).tolist())
        near = stop if stop > near else far
    return None
