"""Blender's images as sources."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import QuadTerraError
from ..core.materials.colors import from_hex, to_srgb
from ..core.materials.material import Material
from ..core.materials.palette import MAX_MATERIALS, Palette
from . import tasks
from .arrays import pixels_of


def image_named(name: str) -> Any:
    image: Any = bpy.data.images.get(name)
    if not image:
        raise QuadTerraError(f"There is no image named {name!r}", advice="choose one from the list")
    if not all(image.size):
        raise QuadTerraError(f"The image {name} has no pixels", advice="check its file")
    return image


def saved_file(image: Any) -> Path | None:
    """The file that holds an image as it is now, if there is one.

    Its codes are the heights. Blender's pixels of a 16-bit file have been through a gamma curve.
    """
    if image.source != "FILE" or image.is_dirty:
        return None
    if not image.packed_file:
        path = Path(bpy.path.abspath(image.filepath, library=image.library))
        return path if path.is_file() else None
    suffixes = {"OPEN_EXR": ".exr", "TIFF": ".tif", "JPEG": ".jpg"}
    suffix = suffixes.get(image.file_format, f".{image.file_format.lower()}")
    path = tasks.scratch("images") / f"{bpy.path.clean_name(image.name)}{suffix}"
    path.write_bytes(image.packed_file.data)
    return path


def shades_of(image: Any) -> np.ndarray:
    """(rows, columns) with row 0 to the north: 0 for black, 1 for white, NaN where transparent."""
    pixels = pixels_of(image)[::-1]
    shades = pixels[..., :3].mean(axis=2, dtype=np.float64).astype(np.float32)
    if image.channels == 4 and pixels[..., 3].any():
        shades[pixels[..., 3] == 0] = np.nan
    return shades


def indices_of(image: Any) -> tuple[np.ndarray, Palette]:
    """[y, x] with a palette entry for each colour; 0 where transparent."""
    pixels = pixels_of(image)
    rgb = pixels[..., :3] if image.channels >= 3 else pixels[..., :1].repeat(3, axis=2)
    codes = ((to_srgb(rgb) if image.is_float else rgb).clip(0, 1) * 255).round().astype(np.int32)
    codes = 1 + (codes[..., 0] << 16 | codes[..., 1] << 8 | codes[..., 2])
    codes *= pixels[..., 3] >= 0.5 if image.channels == 4 else 1
    colors = np.union1d(codes, [0])
    if len(colors) > MAX_MATERIALS:
        raise QuadTerraError(
            f"{image.name} has {len(colors):,} colours", f"under {MAX_MATERIALS:,}"
        )
    palette = Palette(Material((*from_hex(code - 1), 1)) for code in colors[1:].tolist())
    return colors.searchsorted(codes).astype(np.uint16), palette
