"""The colours and materials of a .vox file."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ...materials.material import Material
from ...materials.palette import Palette
from .binary import Cursor, damaged
from .vox_scene import Attributes, attributes

# Clear glass shows in MagicaVoxel by refraction, which a blended surface does not have.
MIN_OPACITY = 0.2

_OLD_TYPES = {1: b"_metal", 2: b"_glass", 3: b"_emit"}


def palette(chunks: Mapping[bytes, list[Cursor]]) -> tuple[Palette, np.ndarray]:
    """The 255 materials in the order that MagicaVoxel shows, and each stored colour's index."""
    colors = _default_colors()
    for chunk in chunks[b"RGBA"]:
        colors = chunk.array("u1", 4 * 255).reshape(-1, 4)[:, :3].tolist()
    shading = dict(map(_old_shading, chunks[b"MATT"]))
    shading |= {chunk.count(): attributes(chunk) for chunk in chunks[b"MATL"]}
    order = list(range(1, 256))
    for chunk in chunks[b"IMAP"]:
        order = [stored for stored in chunk.take(256) if stored]
        if sorted(order) != list(range(1, 256)):
            raise damaged("the palette's order leaves out a colour")
    indices = np.zeros(256, np.uint16)
    indices[order] = np.arange(1, 256, dtype=np.int64)
    return Palette(_material(colors[n - 1], shading.get(n, {})) for n in order), indices


def _default_colors() -> list[tuple[int, ...]]:
    """The web-safe cube without black, then ramps of red, green, blue and grey."""
    cube = list(itertools.product(range(255, -1, -51), repeat=3))[:-1]
    ramp = [level for level in range(238, 0, -17) if level % 51]
    hues = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)
    return cube + [tuple(level * part for part in hue) for hue in hues for level in ramp]


def _old_shading(chunk: Cursor) -> tuple[int, Attributes]:
    """A MATT chunk in the terms of its successor."""
    number, kind, weight, present = chunk.unpack("<IIfI")
    about = {b"_type": _OLD_TYPES.get(kind, b"_diffuse"), b"_weight": b"%f" % weight}
    for bit, key in enumerate((b"_plastic", b"_rough")):
        if present >> bit & 1:
            about[key] = b"%f" % chunk.unpack("<f")
    return number, about


def _material(color: Sequence[int], about: Attributes) -> Material:
    kind = about.get(b"_type")

    def value(*keys: bytes, default: float = 0, high: float = 1) -> float:
        text = next((about[key] for key in keys if key in about), default)
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise damaged(f"a material's {keys[0].decode()} is no number")
        return min(max(number, 0), high)

    def amount(of: bytes, *keys: bytes) -> float:
        """A file keeps the sliders of every type; only those of the chosen one count."""
        return value(*keys, b"_weight") if kind == of else value(*keys) if kind == b"_blend" else 0

    red, green, blue = (part / 255 for part in color)
    shiny = kind in (b"_metal", b"_glass", b"_blend")
    return Material(
        (red, green, blue, max(1 - amount(b"_glass", b"_trans", b"_alpha"), MIN_OPACITY)),
        roughness=value(b"_rough", default=0.1) if shiny else Material.roughness,
        metalness=amount(b"_metal", b"_metal"),
        emission=amount(b"_emit", b"_emit") * 2 ** value(b"_flux", high=4),
    )
