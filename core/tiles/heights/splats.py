"""From the weights of materials to a tile's mixed colour, and to the ground shader's images."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from ...materials.blending import MAX_LAYERS
from ...materials.colors import to_linear, to_srgb
from ...materials.palette import Palette

_STEPS = 8191
_SRGB = (to_srgb(np.linspace(0, 1, _STEPS + 1)) * 255).round().astype(np.uint8)


class Paint(NamedTuple):
    """The materials of a tile's texels, with row 0 to the south."""

    indices: tuple[int, ...]
    weights: tuple[np.ndarray, ...]
    """uint8 (rows, columns) for each."""
    colors: np.ndarray
    """(n, 3) sRGB"""
    textured: tuple[bool, ...]

    @classmethod
    def of(cls, weights: Mapping[int, np.ndarray], palette: Palette) -> Self | None:
        """`weights` are from 0 to 1, by palette index. None if no material shows."""
        codes = {
            index: (weights[index] * np.float32(255) + np.float32(0.5)).astype(np.uint8)
            for index in sorted(weights)
            if palette.get(index).color[3]
        }
        if not (indices := tuple(index for index in codes if codes[index].any())):
            return None
        textured = tuple(bool(palette.get(index).textures) for index in indices)
        return cls(
            indices, tuple(map(codes.get, indices)), palette.colors[[*indices], :3], textured
        )  # pyright: ignore

    @property
    def covers_all(self) -> bool:
        """But for the rounding of four weights."""
        return bool(np.sum(self.weights, axis=0, dtype=np.uint16).min() >= 253)

    def over(self, bare: np.ndarray | None) -> np.ndarray:
        """uint8 sRGB, mixed in linear light. `bare` shows where the weights leave room."""
        shape = self.weights[0].shape
        light, total = np.zeros((3, *shape), np.float32), np.zeros(shape, np.float32)
        for weights, color in zip(self.weights, to_linear(self.colors), strict=True):
            total += weights
            light += color[:, None, None] * weights
        if bare is not None:
            rest = np.where(total < 253, 255 - total, 0)
            light += to_linear(np.linspace(0, 1, 256)).take(np.moveaxis(bare, 2, 0)) * rest
            total += rest
        return np.dstack(list(_SRGB.take((light * (_STEPS / total) + 0.5).astype(np.intp))))

    def layers(self, image: np.ndarray | None) -> tuple[tuple[int, ...], tuple[np.ndarray, ...]]:
        """The strongest textured materials, and RGBA images of four weights each.

        `image` is RGBA, and hides what it is draped over.
        """
        chosen = zip(self.indices, self.weights, self.textured, strict=True)
        planes = {index: weights for index, weights, is_textured in chosen if is_textured}
        if image is not None:
            density = len(image) // len(self.weights[0])
            clear = 1 - image[density // 2 :: density, density // 2 :: density, 3] / np.float32(255)
            planes = {index: np.rint(own * clear).astype(np.uint8) for index, own in planes.items()}
        sums = {index: int(own.sum(dtype=np.int64)) for index, own in planes.items()}
        strongest = sorted(filter(sums.get, sums), key=lambda index: -sums[index])[:MAX_LAYERS]
        # In the palette's order, tiles with the same materials share a shader.
        indices = tuple(sorted(strongest))
        images = np.zeros(((len(indices) + 3) // 4, *self.weights[0].shape, 4), np.uint8)
        for number, index in enumerate(indices):
            images[number // 4, ..., number % 4] = planes[index]
        return indices, tuple(images)
