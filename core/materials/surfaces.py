"""A texture set as the ground shader reads it: four maps packed into two images."""

import zlib
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..support.images import decode_image
from .colors import to_linear
from .patterns.canvas import Canvas
from .patterns.drawings import DRAWINGS
from .textures import TextureSet

HEIGHT_DEVIATION = 0.17
"""Every height map gets this, around 0.5, so that no material wins a blend by its range."""
_LINEAR = to_linear(np.linspace(0, 1, 256))


class PackedTextures(NamedTuple):
    """The images are square uint8, with row 0 at the top."""

    albedo: np.ndarray
    """sRGB colour, and the height as alpha."""
    relief: np.ndarray
    """The normal's x (right) and y (up), and the roughness."""
    mean_color: tuple[float, float, float]
    """In linear light, like the average that a renderer takes from afar."""
    mean_roughness: float


def surface_of(textures: TextureSet) -> PackedTextures:
    return _surface(replace(textures, size=1.0, shuffle=True))


def mean_color(pixels: np.ndarray) -> tuple[float, float, float]:
    """Of uint8 sRGB pixels, in linear light. Never 0, for shaders divide by it."""
    counts = (np.bincount(pixels[..., band].ravel(), minlength=256) for band in range(3))
    red, green, blue = (max(float(n @ _LINEAR / n.sum()), 1e-4) for n in counts)
    return red, green, blue


def resized(pixels: np.ndarray, side: int) -> np.ndarray:
    """A tiling (rows, columns, bands) uint8 image as a square."""
    for _ in range(2):
        if len(pixels) > side:
            starts = np.arange(side + 1, dtype=np.int64) * len(pixels) // side
            sums = np.add.reduceat(pixels, starts[:-1], dtype=np.float32)
            pixels = _codes(sums / np.diff(starts).astype(np.float32)[:, None, None])
        elif len(pixels) < side:
            row, share = np.divmod(
                (np.arange(side, dtype="f4") + 0.5) * len(pixels) / side - 0.5, 1
            )
            near, far = (pixels.take(row.astype(np.intp) + n, 0, mode="wrap") for n in (0, 1))
            pixels = _codes(near + (far.astype(np.float32) - near) * share[:, None, None])
        pixels = pixels.transpose(1, 0, 2)
    return pixels


@lru_cache(maxsize=8)
def _surface(textures: TextureSet) -> PackedTextures:
    maps = _drawn(textures.preset) if textures.preset else {}
    maps |= {name: decode_image(image.read()) for name, image in textures.images.items()}
    side = max(map(len, maps.values()), default=1)
    plain = {"color": (255, 255, 255), "normal": (128, 128, 255), "roughness": (255,)}
    color, normal, roughness = (
        resized(maps[name], side) if name in maps else np.full((side, side, len(v)), v, np.uint8)
        for name, v in plain.items()
    )
    # Without a height map, what is lighter is taken to be higher.
    height = resized(maps["height"], side) if "height" in maps else color[..., 1:2]
    return PackedTextures(
        np.dstack([color, _levelled(height)]),
        np.dstack([normal[..., :2], roughness]),
        mean_color(color),
        max(float(roughness.mean()), 1.0) / 255,
    )


def _drawn(preset: str) -> dict[str, np.ndarray]:
    color, height, roughness = DRAWINGS[preset](Canvas(zlib.crc32(preset.encode())))
    down, right = ((np.roll(height, -1, axis) - np.roll(height, 1, axis)) / 2 for axis in (0, 1))
    scale = 127 / np.sqrt(1 + down * down + right * right)
    return {
        "color": _codes(np.dstack(list(color)), 4),
        "normal": _codes(np.dstack([128 - right * scale, 128 + down * scale]), 4),
        "roughness": _codes(roughness[..., None] * 200, 16),
        "height": _levelled(height[..., None]),
    }


def _levelled(height: np.ndarray) -> np.ndarray:
    height = height.astype(np.float32)
    scale = 255 * HEIGHT_DEVIATION / (height.std() or 1)
    return _codes(128 + (height - height.mean()) * scale, 8)


def _codes(values: np.ndarray, step: int = 1) -> np.ndarray:
    """`step` is a power of two. Steps that nobody sees in the grain halve the files."""
    return (values + np.float32(step / 2)).clip(0, 255).astype(np.uint8) & np.uint8(256 - step)
