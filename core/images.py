"""Pixels to the bytes of an image file."""

import warnings

import numpy as np

_DRIVERS = {"png": ("PNG", {"ZLEVEL": 1}), "jpg": ("JPEG", {"QUALITY": 90})}


def encode_image(pixels: np.ndarray, suffix: str) -> bytes:
    """`pixels` is (rows, columns, bands) with row 0 at the top; `suffix` is "png" or "jpg"."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    driver, options = _DRIVERS[suffix]
    height, width, count = pixels.shape
    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        with MemoryFile() as file:
            with file.open(driver, width, height, count, dtype=pixels.dtype, **options) as image:
                image.write(pixels.transpose(2, 0, 1))
            return file.read()


def decode_image(data: bytes) -> np.ndarray:
    """(rows, columns, bands) from what `encode_image` made."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        with MemoryFile(data) as file, file.open() as image:
            return image.read().transpose(1, 2, 0)
