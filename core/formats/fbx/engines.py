"""What Unity and Unreal expect of a file."""

from typing import NamedTuple

import numpy as np

from ...support.images import decode_image, encode_image


class Engine(NamedTuple):
    up: str
    units_per_metre: int
    group: str
    """Unreal goes by this kind of parent, and Unity by the endings of its children's names."""
    has_green_down: bool


ENGINES = {"unity": Engine("y", 1, "Null", False), "unreal": Engine("z", 100, "LodGroup", True)}


def green_down(normal_map: bytes, suffix: str) -> bytes:
    return encode_image(decode_image(normal_map)[..., :3] ^ np.array([0, 255, 0], np.uint8), suffix)
