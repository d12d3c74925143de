"""Heightmaps: rasters, images, arrays and gridded text."""

from .files import SUFFIXES, takes
from .reading import read

__all__ = ["SUFFIXES", "read", "takes"]
