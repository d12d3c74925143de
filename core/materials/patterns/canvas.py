"""Noise, cells and scattered shapes on a square that wraps around, so all of it tiles."""

from typing import NamedTuple

import numpy as np

SIDE = 1024
Color = tuple[float, float, float]


class NearestPoints(NamedTuple):
    """Of the nearest of some scattered points, in cells (Worley 1996)."""

    number: np.ndarray
    x: np.ndarray
    y: np.ndarray
    edge: np.ndarray
    """How much farther the second nearest is."""


class Canvas:
    """Lengths are in pixels, and row 0 is at the top."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.x = np.arange(SIDE, dtype=np.float32)
        self.y = self.x[:, None]

    def noise(
        self, longest: float, shortest: float, falloff: float = 1.0, stretch: float = 1.0
    ) -> np.ndarray:
        """Waves between two lengths, with a deviation of 1. `stretch` draws them out along x."""
        reach = min(int(1.5 * SIDE / shortest) + 1, SIDE // 2)
        rows = np.arange(-reach, reach, dtype=np.int64)
        waves = np.hypot(np.arange(reach, dtype=np.float32) * stretch, rows[:, None].astype("f4"))
        lengths = SIDE / np.maximum(waves, 0.5)
        band = np.exp(-((lengths / longest) ** 4) - np.minimum(shortest / lengths, 3) ** 4)
        chance = self.random.standard_normal((2 * reach, reach, 2), np.float32).view(np.complex64)
        spectrum = np.zeros((SIDE, reach), np.complex64)
        spectrum[rows] = chance[..., 0] * band * lengths**falloff * (waves > 0)
        noise = np.fft.irfft2(spectrum, (SIDE, SIDE)).astype(np.float32)
        return noise / noise.std()

    def cells(self, columns: int, rows: int, x: np.ndarray, y: np.ndarray) -> NearestPoints:
        """At these (SIDE, SIDE) places, which may be warped."""
        x, y = x * np.float32(columns / SIDE), y * np.float32(rows / SIDE)
        column, row = np.floor(x), np.floor(y)
        home = row.astype(np.int32) % rows * columns + column.astype(np.int32) % columns
        home, x, y = home.astype(np.intp), x - column, y - row
        points = self.random.random((2, rows, columns), np.float32)
        steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
        numbers = np.arange(rows * columns, dtype=np.intp).reshape(rows, columns)
        near = np.stack([np.roll(numbers, (-d, -r), (0, 1)).ravel() for d, r in steps])
        ys, xs = points.reshape(2, -1)[:, near] + np.array(steps, np.float32).T[..., None]
        first, second = np.full((2, SIDE, SIDE), 1 << 30, np.int32)
        for step in range(9):
            # The step rides in the low bits of the squared distance.
            far = (x - xs[step].take(home)) ** 2 + (y - ys[step].take(home)) ** 2
            far = (far * np.float32(1 << 20)).astype(np.int32) << 4 | step
            first, second = np.minimum(first, far), np.minimum(second, np.maximum(first, far))
        chosen = (first & 15) * (rows * columns) + home
        edge = (np.sqrt(second, dtype=np.float32) - np.sqrt(first, dtype=np.float32)) / 4096
        return NearestPoints(near.take(chosen), x - xs.take(chosen), y - ys.take(chosen), edge)

    def each(self, count: int, low: float = 0.0, high: float = 1.0) -> np.ndarray:
        return low + (high - low) * self.random.random(count, np.float32)

    def places(self, count: int, liking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of points that gather where `liking`, a noise, is high."""
        tried = self.random.integers(0, SIDE * SIDE, 3 * count, np.int64)
        scores = liking.take(tried) + self.random.standard_normal(3 * count)
        y, x = np.divmod(tried[np.sort(np.argsort(-scores, kind="stable")[:count])], SIDE)
        return x, y

    def stones(
        self, count: int, radius: float, liking: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The height of angular stones, and a number from 0 to 1 for each; both 0 between them."""
        x, y = (place[:, None, None] for place in self.places(count, liking))
        sizes = radius * (0.35 + 0.65 * self.each(count) ** 2.5)[:, None, None]
        steps = np.arange(-int(radius * 1.3) - 1, int(radius * 1.3) + 2, dtype=np.int64)
        u, v = steps.astype("f4") / sizes, steps[:, None].astype("f4") / sizes
        dome, turn = 1 - (u * u + v * v) / 1.6, self.each(count, 0, 6.3)
        for side in range(5):
            angle = (turn + side * 1.26 + self.each(count, -0.4, 0.4))[:, None, None]
            reach = self.each(count, 0.5, 1.1)[:, None, None]
            dome = np.minimum(dome, 1.7 * (reach - u * np.cos(angle) - v * np.sin(angle)))
        inside = dome > 0
        pixels = wrapped_pixels(x + steps, y + steps[:, None])[inside]
        heights, kinds = np.zeros((2, SIDE * SIDE), np.float32)
        heights[pixels] = (np.maximum(dome, 0) ** 0.7 * sizes)[inside]
        kinds[pixels] = np.broadcast_to(self.each(count)[:, None, None], dome.shape)[inside]
        return heights.reshape(SIDE, SIDE), kinds.reshape(SIDE, SIDE)


def wrapped_pixels(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Flat indices."""
    return (y.astype(np.intp) & SIDE - 1) * SIDE + (x.astype(np.intp) & SIDE - 1)


def blurred(values: np.ndarray, doublings: int) -> np.ndarray:
    """Over about 2 ** `doublings` pixels to each side."""
    for step in (1 << n for n in range(doublings)):
        for axis in 0, 1:
            values = (np.roll(values, step, axis) + np.roll(values, -step, axis) + values) / 3
    return values


def ramp(shares: np.ndarray, *colors: Color) -> np.ndarray:
    """(3, ...) from colours that are spread evenly from 0 to 1."""
    stops, steps = np.linspace(0, 1, len(colors)), np.linspace(0, 1, 256)
    table = np.array([np.interp(steps, stops, band) for band in zip(*colors, strict=True)], "f4")
    return table.take((shares.clip(0, 1) * 255).astype(np.intp), axis=1)


def mixed(under: np.ndarray, over: np.ndarray | Color, share: np.ndarray) -> np.ndarray:
    if isinstance(over, tuple):
        over = np.array(over, np.float32)[:, None, None]
    return under + (over - under) * share.clip(0, 1)
