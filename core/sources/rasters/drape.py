"""Sampling an image that is draped over a terrain."""

import math
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...terrain.base import Terrain
from ...terrain.storage.resampling import interpolated
from ...terrain.storage.spill import no_scratch
from ...tree import Rect
from .pictures import Picture
from .raster import MAX_SAMPLES, check_size

_RESIDENT_PIXELS = 1 << 26
_STRIP_PIXELS = 1 << 21
# A pixel is one uint32. Two of its channels at a time have room there to be multiplied by 256.
_LANES = np.uint32(0x00FF00FF)


class Drape:
    """An image, aligned by its georeference or else stretched over the terrain."""

    def __init__(self, path: str | os.PathLike[str], terrain: Terrain) -> None:
        picture = Picture(Path(path), terrain)
        self._alignment, self._rect = picture.alignment, picture.rect
        check_size(Path(path).name, self._rect.shape, MAX_SAMPLES)
        self._density = self._alignment.spacing(terrain.bounds)
        self.pixel_size: float = 1 / max(self._density)
        """The terrain's cells in one pixel, along the axis with the finer pixels."""
        pixels = _allocated(self._rect.shape)
        x0, y0, x1, _ = self._rect
        for rows in _strips(pixels.shape):
            colors = picture.colors(Rect(x0, y0 + rows.start, x1, y0 + rows.stop))
            pixels[rows] = _premultiplied(colors).view(np.uint32)[..., 0]
        picture.file.close()
        self._pyramid = [pixels]

    def window(self, xs: ArrayLike, ys: ArrayLike) -> np.ndarray:
        """(len(ys), len(xs), 4) uint8 at evenly spaced, fractional samples of the terrain.

        Alpha is 0 outside the image and on its nodata.
        """
        xs, ys = np.asarray(xs, float), np.asarray(ys, float)
        u, v = self._alignment.lattice(xs, ys)
        # From here on, positions count from the image's outer corner.
        u, v = u - (self._rect.x0 - 0.5), v - (self._rect.y0 - 0.5)
        level = self._level(xs, ys)
        pixels = interpolated(self._mipmap(level), u / 2**level - 0.5, v / 2**level - 0.5, _mixed)
        for along, length in zip((v, u), self._rect.shape, strict=True):
            if not (inside := np.abs(along - length / 2) <= length / 2 + 1e-6).all():
                pixels *= inside
        colors = pixels.view(np.uint8).reshape(len(ys), len(xs), 4)
        partial = colors[..., 3] - np.uint8(1) < 254
        if partial.any():
            mixed = colors[partial].astype(np.uint16)
            alpha = mixed[:, 3:]
            mixed[:, :3] = np.minimum((mixed[:, :3] * 255 + alpha // 2) // alpha, 255)
            colors[partial] = mixed
        return colors

    def _level(self, xs: np.ndarray, ys: np.ndarray) -> int:
        """It follows from the spacing alone, so that neighbouring windows agree."""
        steps = [
            abs(along[-1] - along[0]) / (len(along) - 1) * density
            for along, density in zip((xs, ys), self._density, strict=True)
            if len(along) > 1
        ]
        step = math.prod(steps) ** (1 / len(steps)) if steps else 1
        return min(int(math.log2(max(step, 1)) + 0.3), max(self._rect.shape).bit_length())

    def _mipmap(self, level: int) -> np.ndarray:
        while len(self._pyramid) <= level:
            fine = self._pyramid[-1]
            coarse = _allocated(((len(fine) + 1) // 2, (fine.shape[1] + 1) // 2))
            for rows in _strips(coarse.shape):
                part = fine[2 * rows.start : 2 * rows.stop]
                part = np.pad(part, [(0, length % 2) for length in part.shape], "edge")
                part = _mixed(part[::2], part[1::2], 0.5, 0x007F007F)
                coarse[rows] = _mixed(part[:, ::2], part[:, 1::2], 0.5)
            self._pyramid.append(coarse)
        return self._pyramid[level]


def _mixed(
    one: np.ndarray, other: np.ndarray, share: np.ndarray | float, rounding: int = 0x00800080
) -> np.ndarray:
    weight = np.asarray(share * 256 + 0.5).astype(np.uint32)
    rest, half = np.uint32(256) - weight, np.uint32(rounding)
    even = (one & _LANES) * rest + (other & _LANES) * weight + half
    odd = (one >> 8 & _LANES) * rest + (other >> 8 & _LANES) * weight + half
    return even >> 8 & _LANES | odd & ~_LANES


def _premultiplied(colors: np.ndarray) -> np.ndarray:
    """So that filtering draws no colour from what is invisible."""
    sheer = colors[..., 3] < 255
    if sheer.any():
        found = colors[sheer].astype(np.uint16)
        found[:, :3] = (found[:, :3] * found[:, 3:] + 127) // 255
        colors[sheer] = found
    return colors


def _allocated(shape: tuple[int, int]) -> np.ndarray:
    """A large image lives in a scratch file, from which the system pages in what is used."""
    if shape[0] * shape[1] <= _RESIDENT_PIXELS:
        return np.empty(shape, np.uint32)
    # A mapped file that meets a full disk ends the process.
    if (size := 4 * shape[0] * shape[1]) > shutil.disk_usage(tempfile.gettempdir()).free:
        raise no_scratch(f"it needs {size >> 20:,} MB")
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.uint32, "w+", shape=shape))


def _strips(shape: tuple[int, ...]) -> list[slice]:
    rows = max(_STRIP_PIXELS // shape[1], 1)
    return [slice(start, min(start + rows, shape[0])) for start in range(0, shape[0], rows)]
