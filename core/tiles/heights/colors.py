"""The colour textures of height tiles, as pure functions of arrays."""

import numpy as np

from ...meshing.heights.textures import relief_colors
from ..content import Baked, Splat
from ..runner import Batch
from .samples import TileSamples
from .shading import texture_of
from .splats import Paint


def color_tiles(*tiles: tuple) -> Batch:
    """Each of `tiles` holds the arguments of `color_tile`."""
    return Batch((), tuple(color_tile(*arguments) for arguments in tiles))


def color_tile(
    samples: TileSamples | None,
    ends: list[float],
    paint: Paint | None,
    image: np.ndarray | None,
) -> Baked:
    # Paint has sharp borders and exact colours, which JPEG would smear.
    suffix = "png" if paint and image is None else "jpg"
    color = texture_of(tile_colors(samples, ends, paint, image), suffix)
    materials, weights = paint.layers(image) if paint else ((), ())
    # One texel will do where nothing varies.
    weights = (own if (own != own[0, 0]).any() else own[:1, :1] for own in weights)
    splat = Splat(materials, tuple(texture_of(own, "png") for own in weights))
    return Baked(images={"color": color}, splat=splat if materials else None)


def tile_colors(
    samples: TileSamples | None,
    ends: list[float],
    paint: Paint | None,
    image: np.ndarray | None,
) -> np.ndarray:
    """An RGBA image, over paint, over the relief's tint. What cannot show may be None."""
    pixels = None
    if samples:
        dx, dy = samples.slopes
        pixels = relief_colors(samples.heights[1:-1, 1:-1], dx * dx + dy * dy, *ends)
    if paint:
        pixels = paint.over(pixels)
    if image is not None and pixels is not None:
        density, alpha = len(image) // len(pixels), image[..., 3:] / np.float32(255)
        under = pixels.repeat(density, axis=0).repeat(density, axis=1)
        pixels = (image[..., :3] * alpha + under * (1 - alpha)).astype(np.uint8)
    elif image is not None:
        pixels = image[..., :3]
    assert pixels is not None
    return pixels
