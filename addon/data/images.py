"""Blender's images as sources."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.materials.colors import to_srgb
from ...core.sources import rasters
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ..jobs import tasks
from .arrays import pixels_of

BAND_PIXELS = 1 << 18
_SUFFIXES = {"OPEN_EXR": ".exr", "TIFF": ".tif", "JPEG": ".jpg"}


def image_named(name: str) -> Any:
    if not (image := bpy.data.images.get(name)):
        raise QuadTerraError(f"There is no image named {name!r}", advice="choose one from the list")
    return image


def saved_file(image: Any) -> Path | None:
    """The file that holds an image as it is now, if there is one and it reads as a heightmap."""
    if image.source != "FILE" or image.is_dirty:
        return None
    path = Path(bpy.path.abspath(image.filepath, library=image.library))
    if image.packed_file and all(image.size):  # Blender knows the format once it has the pixels.
        suffix = _SUFFIXES.get(image.file_format, f".{image.file_format.lower()}")
        path = tasks.scratch("images") / f"{bpy.path.clean_name(image.name)}{suffix}"
        path.write_bytes(image.packed_file.data)
    return path if path.is_file() and rasters.takes(path) else None


def shades_of(image: Any) -> Steps[np.ndarray]:
    """(rows, columns) with row 0 to the north: 0 for black, 1 for white, NaN where transparent."""
    # Blender takes the gamma curve out of a 16-bit file, whose codes are the heights.
    is_curved = image.is_float and image.colorspace_settings.name == "sRGB"
    is_curved = is_curved and image.source == "FILE"
    pixels = pixels_in(image)[::-1]
    shades, is_clear = np.empty(pixels.shape[:2], np.float32), np.zeros(pixels.shape[:2], bool)
    for progress, rows in _bands(pixels):
        yield progress
        colors = to_srgb(pixels[rows, :, :3]) if is_curved else pixels[rows, :, :3]
        shades[rows] = sum(np.moveaxis(colors, 2, 0).astype(float)) / colors.shape[2]
        is_clear[rows] = pixels.shape[2] == 4 and pixels[rows, :, 3] == 0
    if not is_clear.all():
        shades[is_clear] = np.nan
    return shades


def colors_of(image: Any) -> Steps[np.ndarray]:
    """int32 [y, x]: 0 where transparent, and else one more than the sRGB colour as 0xRRGGBB."""
    is_linear, pixels = image.is_float, pixels_in(image)
    codes = np.empty(pixels.shape[:2], np.int32)
    for progress, rows in _bands(pixels):
        yield progress
        rgb = np.broadcast_to(pixels[rows, :, :3], (*codes[rows].shape, 3))
        rgb = ((to_srgb(rgb) if is_linear else rgb).clip(0, 1) * 255).round().astype(np.int32)
        codes[rows] = 1 + (rgb[..., 0] << 16 | rgb[..., 1] << 8 | rgb[..., 2])
        codes[rows] *= pixels.shape[2] < 4 or pixels[rows, :, 3] >= 0.5
    return codes


def pixels_in(image: Any) -> np.ndarray:
    if not all(image.size):
        raise QuadTerraError(f"The image {image.name} has no pixels", advice="check its file")
    return pixels_of(image)


def _bands(pixels: np.ndarray) -> Iterator[tuple[Progress, slice]]:
    step = BAND_PIXELS // pixels.shape[1] + 1
    for start in range(0, len(pixels), step):
        yield Progress("Reading pixels", start, len(pixels)), slice(start, start + step)
