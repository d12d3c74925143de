"""OpenEXR through Blender's own loader. The OpenEXR package can crash Blender."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.sources.rasters import exr
from ...core.support.errors import QuadTerraError
from .arrays import pixels_of


def load(path: Path) -> np.ndarray:
    image: Any = bpy.data.images.load(str(path))
    try:
        image.colorspace_settings.is_data = True
        image.alpha_mode = "CHANNEL_PACKED"
        if not all(image.size):
            raise QuadTerraError(
                f"{path.name} is damaged, cut short or has several layers",
                advice="save it as a single layer",
            )
        return pixels_of(image)[::-1]
    finally:
        bpy.data.images.remove(image)


def register() -> None:
    exr.loader = load


def unregister() -> None:
    exr.loader = exr.load_with_openexr
