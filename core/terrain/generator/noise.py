"""Seeded noise. It uses only exactly rounded arithmetic, so it is the same on every machine."""

from collections.abc import Iterator

import numpy as np

_PERIOD = 256


def smoothstep(t: np.ndarray) -> np.ndarray:
    t = np.clip(t, 0, 1)
    return t * t * (3 - 2 * t)


def white(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """From 0 up to 1, unrelated between whole coordinates."""
    return (_hashed(x, y, seed) >> 8).astype(np.float32) / np.float32(1 << 24)


def _hashed(x: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    x, y = (n.astype(np.int64).astype(np.uint32) for n in (x, y))
    bits = x * np.uint32(0x9E3779B1) + y * np.uint32(0x85EBCA77)
    bits ^= np.uint32(seed * 0x27D4EB2F % (1 << 32))
    for shift, odd in (16, 0x7FEB352D), (15, 0x846CA68B):
        bits ^= bits >> shift
        bits *= np.uint32(odd)
    return bits ^ bits >> 16


class Noise:
    """Smooth random fields. Each `layer` is unrelated to the others, and turned against them."""

    def __init__(self, seed: int) -> None:
        x = np.arange(_PERIOD + 1, dtype=np.int64)[None] % _PERIOD
        y = np.arange(_PERIOD + 1, dtype=np.int64)[:, None] % _PERIOD
        self._east, self._north = (white(x, y, 2 * seed + n).ravel() * 2 - 1 for n in (0, 1))

    def smooth(self, x: np.ndarray, y: np.ndarray, layer: int) -> np.ndarray:
        """Gradient noise (Perlin, 1985) of wavelength about 2, mostly within -1 to 1."""
        total = np.zeros(x.shape, np.float32)
        for index, dx, dy, weight in _corners(*_turned(x, y, layer), layer):
            total += weight * (self._east.take(index) * dx + self._north.take(index) * dy)
        return total * 2

    def fractal(self, x: np.ndarray, y: np.ndarray, layer: int, octaves: int) -> np.ndarray:
        total = self.smooth(x, y, layer)
        for n in range(1, octaves):
            total += self.smooth(x * 2**n, y * 2**n, layer + n) / 2**n
        return total

    def stripes(
        self, x: np.ndarray, y: np.ndarray, east: np.ndarray, north: np.ndarray, layer: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The cosine and sine of waves that travel along a direction which varies with the place.

        This is phasor noise (Tricard and others, 2019).
        """
        cosine, sine = np.zeros((2, *x.shape), np.float32)
        for index, dx, dy, weight in _corners(x, y, layer):
            turns = dx * east + dy * north + self._east.take(index)
            cosine += weight * _sine(turns + 0.25)
            sine += weight * _sine(turns)
        length = np.maximum(np.sqrt(cosine * cosine + sine * sine), 0.5)
        return cosine / length, sine / length


def _turned(x: np.ndarray, y: np.ndarray, layer: int) -> tuple[np.ndarray, np.ndarray]:
    t = layer * 0.618 % 1
    cos, sin = (1 - t * t) / (1 + t * t), 2 * t / (1 + t * t)
    return cos * x - sin * y, sin * x + cos * y


def _corners(x: np.ndarray, y: np.ndarray, layer: int) -> Iterator[tuple[np.ndarray, ...]]:
    """The four lattice points around each point: (table index, offset east, north, weight)."""
    x, y = x + 37.31 * layer, y + 91.73 * layer
    column, row = np.floor(x), np.floor(y)
    dx, dy = (x - column).astype(np.float32), (y - row).astype(np.float32)
    column, row = (n.astype(np.intp) & _PERIOD - 1 for n in (column, row))
    first = row * (_PERIOD + 1) + column
    east, north = (t * t * t * (t * (6 * t - 15) + 10) for t in (dx, dy))
    west, south = 1 - east, 1 - north
    yield first, dx, dy, west * south
    yield first + 1, dx - 1, dy, east * south
    yield first + _PERIOD + 1, dx, dy - 1, west * north
    yield first + _PERIOD + 2, dx - 1, dy - 1, east * north


def _sine(turns: np.ndarray) -> np.ndarray:
    """Two parabolas in the place of a sine."""
    turns = turns - np.rint(turns)
    return 16 * turns * (0.5 - abs(turns))
