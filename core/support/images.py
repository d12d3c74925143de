"""Pixels to the bytes of an image file."""

import struct
import warnings
import zlib

import numpy as np

_PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_PNG_UP_FILTER = 2


def encode_image(pixels: np.ndarray, suffix: str) -> bytes:
    """`pixels` is (rows, columns, bands) with row 0 at the top; `suffix` is "png" or "jpg"."""
    return _png(pixels) if suffix == "png" else _jpeg(pixels)


def _png(pixels: np.ndarray) -> bytes:
    """GDAL has no choice of filter or strategy. On normal maps it takes 2.5 times as long."""
    height, width, bands = pixels.shape
    rows = (
        pixels.astype(pixels.dtype.newbyteorder(">"), order="C").view(np.uint8).reshape(height, -1)
    )
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:], lines[1:, 1:] = _PNG_UP_FILTER, rows[0], rows[1:] - rows[:-1]
    deflate = zlib.compressobj(1, strategy=zlib.Z_RLE)
    header = struct.pack(">IIBB3x", width, height, 8 * pixels.itemsize, _PNG_COLOR_TYPES[bands])
    chunks = b"IHDR" + header, b"IDAT" + deflate.compress(lines.data) + deflate.flush(), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _jpeg(pixels: np.ndarray) -> bytes:
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    height, width, bands = pixels.shape
    quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with quiet, MemoryFile() as file:
        with file.open("JPEG", width, height, bands, dtype=pixels.dtype, QUALITY=90) as image:
            image.write(pixels.transpose(2, 0, 1))
        return file.read()


def decode_image(data: bytes) -> np.ndarray:
    """(rows, columns, bands) from what `encode_image` made."""
    from rasterio.errors import NotGeoreferencedWarning
    from rasterio.io import MemoryFile

    quiet = warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning)
    with quiet, MemoryFile(data) as file, file.open() as image:
        return image.read().transpose(1, 2, 0)
