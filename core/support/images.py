"""Pixels to the bytes of an image file."""

import struct
import warnings
import zlib
from typing import Any

import numpy as np

_PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_PNG_AVERAGE_FILTER = 3


def encode_image(pixels: np.ndarray, suffix: str) -> bytes:
    """`pixels` is (rows, columns, bands) with row 0 at the top; `suffix` is "png" or "jpg"."""
    return _png(pixels) if suffix == "png" else _with_gdal(pixels, "JPEG", QUALITY=90)


def encode_webp(pixels: np.ndarray, quality: int | None) -> bytes:
    """`quality` goes up to 100. None loses nothing."""
    if quality is None:
        return _with_gdal(pixels, "WEBP", LOSSLESS="YES", METHOD=2)
    return _with_gdal(pixels, "WEBP", QUALITY=quality, METHOD=2)


def _png(pixels: np.ndarray) -> bytes:
    """GDAL has no choice of filter or strategy. On normal maps it takes 2.5 times as long."""
    height, width, bands = pixels.shape
    rows = (
        pixels.astype(pixels.dtype.newbyteorder(">"), order="C").view(np.uint8).reshape(height, -1)
    )
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    sums, step = np.zeros(rows.shape, np.uint16), bands * pixels.itemsize
    sums[1:] = rows[:-1]
    sums[:, step:] += rows[:, :-step]
    lines[:, 0], lines[:, 1:] = _PNG_AVERAGE_FILTER, rows - (sums >> 1).astype(np.uint8)
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, _PNG_COLOR_TYPES[bands])
    chunks = b"IHDR" + header, b"IDAT" + deflate.compress(lines.data) + deflate.flush(), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _with_gdal(pixels: np.ndarray, driver: str, **options: Any) -> bytes:
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    height, width, bands = pixels.shape
    quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with quiet, MemoryFile() as file:
        with file.open(driver, width, height, bands, dtype=pixels.dtype, **options) as image:
            image.write(pixels.transpose(2, 0, 1))
        return file.read()


def decode_image(data: bytes) -> np.ndarray:
    """(rows, columns, bands) from what this module made."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with quiet, MemoryFile(data) as file, file.open() as image:
        return image.read().transpose(1, 2, 0)
