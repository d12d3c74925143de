"""Palettes from Cubos .pal, GIMP .gpl and MagicaVoxel .vox files, and from images."""

import os
import re
from pathlib import Path

import numpy as np

from ..materials.material import EMPTY, Material
from ..materials.palette import MAX_MATERIALS, Palette
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..tree import Rect
from .rasters.datasets import Dataset
from .voxels import vox
from .voxels.binary import reading

MAX_BYTES = 16 << 20
MAX_PIXELS = 1 << 24

_IMAGES = ".png", ".bmp", ".tif", ".tiff", ".webp", ".jpg", ".jpeg"
_MAX_STRIP = 256


@checked
def load_palette(path: str | os.PathLike[str]) -> Palette:
    """The colours of a file, in its order. The first has index 1."""
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path):
        if suffix == ".vox":
            return vox.read_palette(path)
        if suffix in _IMAGES:
            return _from_image(Dataset(path))
        if suffix not in (".pal", ".gpl"):
            raise QuadTerraError("This is no palette", f".pal, .gpl, .vox, {', '.join(_IMAGES)}")
        if path.stat().st_size > MAX_BYTES:
            raise QuadTerraError("The palette is too large", f"at most {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
        if suffix == ".gpl":
            return _from_gimp(data.decode("utf-8-sig", "replace"))
        if data.startswith((b"JASC-PAL", b"RIFF")):
            raise QuadTerraError(
                "This is a paint program's .pal file", "that of Cubos", "save it as .gpl or .png"
            )
        return Palette.from_bytes(data)


def _from_gimp(text: str) -> Palette:
    header, *lines = re.split(r"\r\n?|\n", text)
    if header.strip() != "GIMP Palette":
        raise QuadTerraError(f"The first line is {header[:20]!r}", "'GIMP Palette' in UTF-8")
    palette, channels = Palette(), 3
    for number, line in enumerate(map(str.strip, lines), 2):
        if line.split() == ["Channels:", "RGBA"]:  # Aseprite's extension.
            channels = 4
        elif line and not line.startswith(("#", "Name:", "Columns:", "Channels:")):
            words = line.split(maxsplit=channels)
            codes = [int(word) for word in words[:channels] if re.fullmatch("[0-9]{1,3}", word)]
            if len(codes) != channels or max(codes) > 255:
                raise QuadTerraError(
                    f"Line {number} is {line[:40]!r}", f"{channels} numbers from 0 to 255"
                )
            palette.push(_material([code / 255 for code in codes], "".join(words[channels:])))
    return palette


def _from_image(image: Dataset) -> Palette:
    """A colour table, or a short strip of pixels, as it is; otherwise each visible colour once."""
    if image.colors is not None:
        return Palette(map(_material, (image.colors / 255).tolist()))
    rows, columns = image.shape
    if rows * columns > MAX_PIXELS or image.dtype not in (np.uint8, np.uint16):
        raise QuadTerraError(
            f"The image has {columns:,} × {rows:,} pixels of {image.dtype}",
            f"at most {MAX_PIXELS:,}, of 8 or 16 bits",
        )
    bands = [0, 1, 2] if len(image.roles) > 2 else [0, 0, 0]
    bands += [image.roles.index("alpha")] if "alpha" in image.roles else []
    white = (1 << image.bits) - 1
    pixels = np.full((rows * columns, 4), white, np.uint16)
    codes, _ = image.read(Rect(0, 0, columns, rows), bands)
    pixels[:, : len(bands)] = codes.reshape(len(bands), -1).T
    if rows > 1 or columns > _MAX_STRIP:
        pixels = pixels[pixels[:, 3] > 0]
        pixels = pixels[np.sort(np.unique(pixels.view(np.uint64), return_index=True)[1])]
    if len(pixels) > MAX_MATERIALS:
        raise QuadTerraError(f"The image has {len(pixels):,} colours", f"at most {MAX_MATERIALS:,}")
    return Palette(map(_material, (pixels / white).tolist()))


def _material(color: list[float], name: str = "") -> Material:
    """An invisible colour keeps its place as an empty slot."""
    red, green, blue, alpha, *_ = *color, 1.0
    return Material((red, green, blue, alpha), name) if alpha else EMPTY
