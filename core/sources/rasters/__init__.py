"""Heightmaps: rasters, images, arrays and gridded text. See docs/heightmaps.md."""

from . import exr
from .drape import Drape
from .files import SUFFIXES, takes
from .reading import describe, from_heights, layer, read

__all__ = [
    "SUFFIXES",
    "Drape",
    "describe",
    "exr",
    "from_heights",
    "layer",
    "read",
    "takes",
]
