"""The first view and the sun of a VRML or X3D scene."""

import math
from typing import NamedTuple

import numpy as np

from ...support.images import decode_image, encode_image
from ...tiles.content import Texture
from ...tiles.tileset import Box

SUN = 0.6, 0.48, -0.64
"""The way the light goes, with z up."""
SUNLIGHT, AMBIENT = 0.8, 0.4
SKY = 0.55, 0.7, 0.9
TILT = math.radians(35)


class Overview(NamedTuple):
    """From the south, looking down by `TILT` on all of a box."""

    position: tuple[float, float, float]
    """With y up."""
    speed: float
    avatar_size: tuple[float, float, float]
    """Its first member sets the near clipping plane."""
    visibility_limit: float

    @classmethod
    def of(cls, box: Box) -> "Overview":
        across = math.hypot(*box.size)
        x, y, z = box.centre + 1.1 * across * np.array([0, -math.cos(TILT), math.sin(TILT)])
        return cls((x, z, -y), across / 20, (across / 2000, 1.6, 0.75), across * 100)


def sunlit(color: Texture, dx: np.ndarray, dy: np.ndarray) -> Texture:
    """A colour texture with these slopes lit into it, for want of a normal map."""
    facing = (dx * SUN[0] + dy * SUN[1] - SUN[2]) / np.sqrt(dx * dx + dy * dy + 1)
    light = np.minimum(AMBIENT + SUNLIGHT * np.maximum(facing, 0), 1)
    pixels = decode_image(color.data)
    light = _stretched(_stretched(light[::-1], pixels.shape[0]).T, pixels.shape[1]).T
    bands = (pixels.transpose(2, 0, 1) * light + np.float32(0.5)).astype(np.uint8)
    return Texture(encode_image(bands.transpose(1, 2, 0), color.suffix), color.suffix)


def _stretched(rows: np.ndarray, count: int) -> np.ndarray:
    """As a graphics card would stretch it to this many rows."""
    if count == len(rows):
        return rows
    places = ((np.arange(count, dtype=float) + 0.5) * len(rows) / count - 0.5).clip(
        0, len(rows) - 1
    )
    before = places.astype(np.intp).clip(max=len(rows) - 2)
    share = (places - before).astype(np.float32)[:, None]
    return rows[before] * (1 - share) + rows[before + 1] * share
