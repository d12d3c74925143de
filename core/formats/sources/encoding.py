"""Heights as the bytes of a file: 16-bit codes, or floats."""

import math
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...support.images import encode_image

WHITE = 0xFFFF


def coded(
    heights: np.ndarray, height_range: tuple[float, float] | None, source_step: float
) -> tuple[np.ndarray, dict[str, Any]]:
    """uint16, and the notes that undo it. If there are holes, code 0 is kept for them."""
    void = np.isnan(heights)
    first = int(void.any())
    lowest, highest = (
        (0.0, 0.0) if void.all() else (float(np.nanmin(heights)), float(np.nanmax(heights)))
    )
    if height_range:
        low, high = map(float, height_range)
        step = (high - low) / WHITE
        if not (0 < step < math.inf and low - step / 2 <= lowest and highest <= high + step / 2):
            raise QuadTerraError(
                f"The height range is {low:g} to {high:g}",
                f"one that holds {lowest:g} to {highest:g}",
            )
    else:
        step = (highest - lowest) / (WHITE - first) or 1 / WHITE
        if source_step > 0.9999 * step:
            # A whole number of codes to each of the source's, so that unedited heights are exact.
            step = source_step / max(math.floor(source_step / step + 1e-3), 1)
        low = lowest - first * step
        high = low + WHITE * step
    codes = np.empty(heights.shape, "<u2")
    for rows in np.array_split(
        np.arange(len(heights), dtype=np.int64), heights.size // (1 << 20) + 1
    ):
        scaled = np.clip(np.rint((heights[rows].astype(float) - low) / step), first, WHITE)
        codes[rows] = np.where(void[rows], 0, scaled)
    return codes, {"height_range": (low, high)} | ({"nodata": 0} if first else {})


def exr(heights: np.ndarray, channel: bytes = b"Y") -> bytes:
    """One float channel in plain scan lines. The OpenEXR package is not there inside Blender."""
    rows, columns = heights.shape
    window = struct.pack("<4i", 0, 0, columns - 1, rows - 1)
    attributes = {
        b"channels\0chlist": channel + b"\0" + struct.pack("<4i", 2, 0, 1, 1) + b"\0",
        b"compression\0compression": b"\0",
        b"dataWindow\0box2i": window,
        b"displayWindow\0box2i": window,
        b"lineOrder\0lineOrder": b"\0",
        b"pixelAspectRatio\0float": struct.pack("<f", 1),
        b"screenWindowCenter\0v2f": struct.pack("<2f", 0, 0),
        b"screenWindowWidth\0float": struct.pack("<f", 1),
    }
    header = b"\x76\x2f\x31\x01\x02\0\0\0"
    for name, value in attributes.items():
        header += name + struct.pack("<xi", len(value)) + value
    header += b"\0"
    lines = np.empty(rows, [("y", "<i4"), ("size", "<i4"), ("pixels", "<f4", (columns,))])
    lines["y"], lines["size"], lines["pixels"] = (
        np.arange(rows, dtype=np.int64),
        4 * columns,
        heights,
    )
    offsets = len(header) + 8 * rows + lines.itemsize * np.arange(rows, dtype=np.int64)
    return header + offsets.astype("<u8").tobytes() + lines.tobytes()


ENCODERS: dict[str, Callable[[np.ndarray], bytes]] = {
    ".png": lambda codes: encode_image(codes[..., None], "png"),
    ".raw": np.ndarray.tobytes,
    ".r16": np.ndarray.tobytes,
    ".r32": lambda heights: heights.astype("<f4", copy=False).tobytes(),
    ".exr": exr,
}
