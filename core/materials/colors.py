"""Materials hold sRGB, as paint programs do. Blender and glTF want linear light."""

import numpy as np
from numpy.typing import ArrayLike


def to_linear(srgb: ArrayLike) -> np.ndarray:
    """Float32, 0 to 1, any shape. Every value is converted: leave alpha out."""
    value = np.asarray(srgb, np.float64)
    curved = ((np.maximum(value, 0) + 0.055) / 1.055) ** 2.4
    return np.where(value <= 0.04045, value / 12.92, curved).astype(np.float32)


def to_srgb(linear: ArrayLike) -> np.ndarray:
    """The inverse of `to_linear`."""
    value = np.asarray(linear, np.float64)
    curved = 1.055 * np.maximum(value, 0) ** (1 / 2.4) - 0.055
    return np.where(value <= 0.0031308, value * 12.92, curved).astype(np.float32)


def from_hex(code: int) -> tuple[float, float, float]:
    """Red, green and blue, 0 to 1, of 0xRRGGBB."""
    return (code >> 16 & 255) / 255, (code >> 8 & 255) / 255, (code & 255) / 255
