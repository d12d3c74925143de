"""The colour textures of height tiles, as pure functions of arrays."""

import numpy as np

from ...meshing.heights.textures import relief_colors
from ..content import Baked
from ..runner import Batch
from .samples import TileSamples
from .shading import texture_of


def color_tiles(*tiles: tuple) -> Batch:
    """Each of `tiles` holds the arguments of `color_tile`."""
    return Batch((), tuple(color_tile(*arguments) for arguments in tiles))


def color_tile(
    samples: TileSamples | None,
    ends: list[float],
    paint: np.ndarray | None,
    image: np.ndarray | None,
) -> Baked:
    # Paint has sharp borders and exact colours, which JPEG would smear.
    is_sharp = image is None and paint is not None and paint[..., 3].any()
    pixels = tile_colors(samples, ends, paint, image)
    return Baked(images={"color": texture_of(pixels, "png" if is_sharp else "jpg")})


def tile_colors(
    samples: TileSamples | None,
    ends: list[float],
    paint: np.ndarray | None,
    image: np.ndarray | None,
) -> np.ndarray:
    """An RGBA image, over RGBA paint, over the relief's tint. What cannot show may be None."""
    pixels = None if paint is None else paint[..., :3]
    if samples:
        dx, dy = samples.slopes
        tint = relief_colors(samples.heights[1:-1, 1:-1], dx * dx + dy * dy, *ends)
        pixels = tint if paint is None else np.where(paint[..., 3:], paint[..., :3], tint)
    if image is not None and pixels is not None:
        density, alpha = len(image) // len(pixels), image[..., 3:] / np.float32(255)
        under = pixels.repeat(density, axis=0).repeat(density, axis=1)
        pixels = (image[..., :3] * alpha + under * (1 - alpha)).astype(np.uint8)
    elif image is not None:
        pixels = image[..., :3]
    assert pixels is not None
    return pixels
