"""The tiles that suit a camera, in perspective or not."""

from typing import NamedTuple

import numpy as np

from .choosing import Chooser
from .tileset import Box, Tile

MARGIN = 1.3
"""The frustum is this much wider for culling, so that tiles are there before the view turns."""
_FAR = 1e3
"""In terrain widths: from where an orthographic view is taken to look."""


class View(NamedTuple):
    matrix: np.ndarray
    """(4, 4) from the world to the view, which looks down its -z."""
    projection: np.ndarray
    height: int
    """In pixels."""


def tiles_for_view(
    chooser: Chooser, world: np.ndarray, view: View, error: float, *, boxes: bool, cull: bool
) -> list[Tile]:
    """`world` is the terrain's matrix, and `error` in pixels."""
    if not (found := eye_of(view, world, chooser.tiles.root.box)):
        return [chooser.tiles.root]
    (eye, focal), to_view = found, view.matrix @ world
    x, y, _, w = view.projection @ to_view
    planes = MARGIN * w + np.array([x, -x, y, -y]) if cull else None
    if boxes:  # As exported: they do not depend on the screen.
        return chooser.choose(
            np.linalg.inv(to_view)[:3, 3], error, switch_boxes=True, planes=planes
        )
    return chooser.choose(eye, error, focal=focal, planes=planes)


def eye_of(view: View, world: np.ndarray, box: Box) -> tuple[np.ndarray, float] | None:
    """In the terrain's frame, with the focal length in pixels. None if that frame is flat."""
    to_view = view.matrix @ world
    scales = np.linalg.norm(to_view[:3, :3], axis=0)
    if not abs(np.linalg.det(to_view)) > 0:
        return None
    to_terrain = np.linalg.inv(to_view)
    eye = to_terrain[:3, 3]
    focal = abs(view.projection[1, 1]) * view.height / 2 * scales.max()
    if view.projection[3, 3]:
        # The error's size on screen is the same at any distance, as it nearly is from far away.
        distance = _FAR * box.size.max()
        eye = box.centre + to_terrain[:3, 2] / np.linalg.norm(to_terrain[:3, 2]) * distance
        focal *= distance
    else:
        focal /= scales.min()
    return eye, focal
