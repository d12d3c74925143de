"""Giving a material its tiling images, from files or arrays."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..materials.colors import to_srgb
from ..materials.material import Material
from ..materials.surfaces import mean_color, resized
from ..materials.textures import TextureImage, TextureSet
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.images import encode_image
from ..tree import Rect
from .rasters.datasets import Dataset

MAX_SIDE = 2048
"""Larger images are scaled down to this."""
MAX_PIXELS = 8192 * 8192

Image = str | os.PathLike[str] | np.ndarray | None


@checked
def textured(
    material: Material,
    color: Image = None,
    normal: Image = None,
    roughness: Image = None,
    height: Image = None,
    *,
    size: float | None = None,
) -> Material:
    """The material with these images, each a file or pixels with row 0 at the top.

    `size` is the metres that an image covers. The material's colour and roughness become the
    images' averages; change them afterwards to tint the images.
    """
    given = {"color": color, "normal": normal, "roughness": roughness, "height": height}
    for name, image in given.items():
        if isinstance(image, np.ndarray):
            material = with_image(material, name, image, name)
        elif image is not None:
            material = with_image(material, name, _read(Path(image)), Path(image).name)
    if not material.textures:
        raise QuadTerraError("No image was given", "a colour, normal, roughness or height image")
    sized = material.textures if size is None else replace(material.textures, size=size)
    return replace(material, textures=sized)


def with_image(material: Material, name: str, pixels: np.ndarray, label: str) -> Material:
    """`name` is that of a map. `pixels` are uint8, uint16 or from 0 to 1, and colours are sRGB."""
    pixels = _square(pixels, name, label)
    textures = material.textures or TextureSet()
    if name == "color":
        # A preset's bumps belong to its own colours.
        textures, average = replace(textures, preset=None), to_srgb(mean_color(pixels)).clip(0, 1)
        material = replace(material, color=(*average.tolist(), material.color[3] or 1.0))
    elif name == "roughness":
        material = replace(material, roughness=float(pixels.mean()) / 255)
    elif name == "normal" and _has_green_down(pixels):
        pixels = pixels ^ np.array([0, 255, 0], np.uint8)
    image = TextureImage.of(encode_image(pixels, "png"), label)
    return replace(material, textures=replace(textures, **{name: image}))


def _read(path: Path) -> np.ndarray:
    file = Dataset(path)
    rows, columns = file.shape
    if rows * columns > MAX_PIXELS:
        raise QuadTerraError(f"{path.name} has {columns:,} × {rows:,} pixels", "at most 8,192²")
    codes, _ = file.read(Rect(0, 0, columns, rows), [0, 1, 2] if len(file.roles) > 2 else [0])
    if file.colors is not None:
        return file.colors.take(codes[0], axis=0, mode="clip")
    is_odd = codes.dtype.kind == "u" and file.bits != 8 * codes.itemsize
    return np.moveaxis(codes / np.float32((1 << file.bits) - 1) if is_odd else codes, 0, 2)


def _square(pixels: np.ndarray, name: str, label: str) -> np.ndarray:
    """uint8, with a side that is a power of two, and the bands that this map has."""
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or not pixels.size or pixels.shape[2] > 4:
        raise QuadTerraError(f"{label} has the shape {pixels.shape}", "rows, columns, 1 to 4 bands")
    if name == "normal" and pixels.shape[2] < 3:
        raise QuadTerraError(f"{label} is grey", "a normal map", "give a bump map as the height")
    is_grey = name in ("roughness", "height")
    pixels = pixels[..., [0] if is_grey else [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]]
    if pixels.dtype != np.uint8:
        shades = np.nan_to_num(pixels / np.float32(65535 if pixels.dtype == np.uint16 else 1))
        if name == "height":
            shades = (shades - shades.min()) / (np.ptp(shades) or 1)
        elif np.median(shades[::8, ::8]) > 2:
            raise QuadTerraError(f"{label} holds values up to {shades.max():g}", "uint8, or 0 to 1")
        pixels = np.rint(shades.clip(0, 1) * 255).astype(np.uint8)
    return resized(pixels, min(1 << (max(pixels.shape[:2]) - 1).bit_length(), MAX_SIDE))


def _has_green_down(normals: np.ndarray) -> bool:
    """As DirectX has it. The slopes of a true surface have no curl, which tells them apart."""
    x, y = (normals[..., band].astype(np.float32) for band in (0, 1))
    x_down, y_right = x[2:, 1:-1] - x[:-2, 1:-1], y[1:-1, 2:] - y[1:-1, :-2]
    return float((x_down * y_right).sum()) > 0.1 * float(np.abs(x_down * y_right).sum())
