"""From a blend of materials to a tile's mixed colour, and to the ground shader's images."""

from typing import NamedTuple, Self

import numpy as np

from ...materials.blending import MAX_LAYERS
from ...materials.colors import to_linear, to_srgb
from ...materials.palette import Palette
from ...terrain.storage import blends

_STEPS = 8191
_SRGB = (to_srgb(np.linspace(0, 1, _STEPS + 1)) * 255).round().astype(np.uint8)
_LINEAR = to_linear(np.linspace(0, 1, 256))


class Paint(NamedTuple):
    """The materials of a tile's texels, with row 0 to the south."""

    blend: np.ndarray
    indices: np.ndarray
    """(n,): those in the blend that show, in order."""
    colors: np.ndarray
    """(n, 3) sRGB"""
    textured: np.ndarray
    """(n,) bool"""
    covers_all: bool

    @classmethod
    def of(cls, blend: np.ndarray | None, palette: Palette) -> Self | None:
        """None if no material shows."""
        if blend is None:
            return None
        parts = blends.parts_of(blend)
        present = np.bincount(np.concatenate([np.asarray(own)[w > 0] for own, w in parts])) > 0
        indices = np.flatnonzero(present[: len(palette) + 1])
        if not len(indices := indices[palette.colors[indices, 3] > 0]):
            return None
        textured = np.array([bool(palette.get(index).textures) for index in indices.tolist()])
        covers_all = len(indices) == np.count_nonzero(present)
        return cls(blend, indices, palette.colors[indices, :3], textured, bool(covers_all))

    def over(self, bare: np.ndarray | None) -> np.ndarray:
        """uint8 sRGB, mixed in linear light. `bare` shows where the materials leave room."""
        table = np.zeros((self.indices[-1] + 2, 4), np.float32)
        table[self.indices, :3], table[self.indices, 3] = to_linear(self.colors), 1
        parts = blends.parts_of(self.blend)
        mixed = np.sum([table.take(own, 0, mode="clip") * w[..., None] for own, w in parts], 0)
        light = mixed[..., :3]
        if bare is not None:
            light = light + _LINEAR.take(bare) * (1 - mixed[..., 3:])
        return _SRGB.take((light * _STEPS + 0.5).astype(np.intp), mode="clip")

    def layers(self, image: np.ndarray | None) -> tuple[tuple[int, ...], tuple[np.ndarray, ...]]:
        """The strongest textured materials, and RGBA images of four weights each.

        `image` is RGBA, and hides what it is draped over.
        """
        indices, parts = self.indices[self.textured], blends.parts_of(self.blend)
        if not len(indices):
            return (), ()
        if image is not None:
            step = len(image) // self.blend.shape[1]
            clear = 1 - image[step // 2 :: step, step // 2 :: step, 3] / np.float32(255)
            parts = [(own, weights * clear) for own, weights in parts]
        if len(indices) > MAX_LAYERS:
            sums = [np.bincount(np.ravel(own), w.ravel(), 1 << 16)[indices] for own, w in parts]
            # In the palette's order, tiles with the same materials share a shader.
            indices = np.sort(indices[np.argsort(-np.sum(sums, 0), kind="stable")[:MAX_LAYERS]])
        images = np.zeros(((len(indices) + 3) // 4, *self.blend.shape[1:], 4), np.uint8)
        for number, index in enumerate(indices.tolist()):
            images[number // 4, ..., number % 4] = blends.weight_of(parts, index) * 255 + 0.5
        return (tuple(indices.tolist()), tuple(images)) if images.any() else ((), ())
