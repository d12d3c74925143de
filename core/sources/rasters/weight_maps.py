"""Materials from images of weights: the channels of a splat map, or a folder of grey masks."""

import re
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...materials.material import Material, made_up
from ...materials.palette import Palette
from ...support.errors import QuadTerraError
from ...terrain.heights.natural_rules import NAMED
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.resampling import interpolated
from ...tree import Rect
from .pictures import Picture
from .raster import MAX_SAMPLES_IN_MEMORY, check_size
from .sidecars import beside, notes

MAX_MASKS = 64
MASK_SUFFIXES = ".png", ".tif", ".tiff", ".jpg", ".jpeg", ".tga", ".bmp", ".webp"
_SLACK = 8
"""Of 255: how far rounding and JPEG take a sum of weights from a whole."""
_CHOOSE = "set material_map_holds to weights or to colors"


class WeightImage(NamedTuple):
    picture: Picture
    planes: dict[int, np.ndarray]
    """uint8 pixels by palette index."""


def holds_weights(picture: Picture, notices: list[str]) -> bool:
    """Is it a splat map, rather than a map of colours? Its channels add up to a whole if so."""
    name, file = picture.file.path.name, picture.file
    if "weights" in notes(file.path):
        return True
    if len(file.roles) < 3 or file.colors is not None:
        return False
    planes = picture.bands(picture.rect)
    step = max(planes.shape[1:]) // 512 + 1
    pixels = planes[:, ::step, ::step].reshape(len(planes), -1).astype(np.int64)
    if not (pixels := pixels[:, pixels.any(axis=0)]).size:
        return False
    is_opaque = len(pixels) == 3 or pixels[3].min() == 255
    channels = pixels[:3] if is_opaque and len(pixels) <= 4 else pixels
    whole = (abs(channels.sum(axis=0, dtype=np.int64) - 255) <= _SLACK).mean()
    whole *= np.count_nonzero(channels.any(axis=1)) > 1
    # A few plain colours, such as red, green and blue, are as well read as colours.
    is_plain = whole >= 0.5 and _is_plain(channels)
    if whole >= 0.95 and not (is_opaque and is_plain):
        notices.append(f"The channels of {name} add up to a whole, so they were read as weights.")
        return True
    if is_opaque:
        return False
    alpha = pixels[3]
    if (whole >= 0.5 and not is_plain) or ((alpha > 0) & (alpha < 128)).mean() > 0.25:
        found = f"The alpha of {name} may be its transparency, or the weight of a fourth material"
        raise QuadTerraError(found, advice=_CHOOSE)
    if not _is_plain(pixels[:3, alpha < 128]):
        notices.append(
            f"{name} has colours where it is transparent, and those got no material."
            " If it is a splat map, set material_map_holds to weights."
        )
    return False


def splat_maps(
    picture: Picture, palette: Palette | None, terrain: HeightTerrain, frame: Rect
) -> tuple[list[WeightImage], Palette]:
    """The channels are the palette's first entries, unless our notes say which they are."""
    path = picture.file.path
    noted, planes = notes(path), list(picture.bands(picture.rect))
    try:
        indices = [int(index) for index in noted.get("weights", ())]
        further = [Path(name).name for name in noted.get("further", ())]
    except (TypeError, ValueError):
        raise QuadTerraError(f"{path.name}.json is damaged") from None
    if not indices and len(planes) in (2, 4) and planes[-1].min() == 255:
        del planes[-1]  # An image editor adds that to any picture.
    indices = indices or list(range(1, len(planes) + 1))
    images = [WeightImage(picture, dict(zip(indices, planes, strict=False)))]
    for number, name in enumerate(further, 1):
        more = _opened(beside(path, name) or path.with_name(name), terrain, frame)
        own = zip(indices[4 * number :], more.bands(more.rect), strict=False)
        images.append(WeightImage(more, dict(own)))
    palette = palette or Palette.from_json(noted.get("palette", []))
    for index in sorted(indices):
        if index > len(palette):
            palette.set(index, made_up(index))
    return images, palette


def masks(
    folder: Path, palette: Palette | None, terrain: HeightTerrain, frame: Rect
) -> tuple[list[WeightImage], Palette]:
    """Each file is a material of its name. A palette's entries go by name, or else in order."""
    files = [f for f in sorted(folder.iterdir()) if f.suffix.lower() in MASK_SUFFIXES]
    files = [file for file in files if not file.name.startswith(".")]
    if not 0 < len(files) <= MAX_MASKS:
        found = f"{folder.name} holds {len(files)} images"
        raise QuadTerraError(found, f"1 to {MAX_MASKS} grey masks, one for each material")
    images, palette = [], palette or Palette()
    named = {material.name.lower(): n for n, material in enumerate(palette, 1)}
    in_order = len(palette) * named.keys().isdisjoint(file.stem.lower() for file in files)
    for number, file in enumerate(files, 1):
        picture = _opened(file, terrain, frame)
        colors = picture.colors(picture.rect)
        if (np.ptp(colors[::8, ::8, :3], axis=2) > _SLACK).any():
            raise QuadTerraError(f"{file.name} is in colour", "a grey mask", "move it elsewhere")
        index = number if number <= in_order else named.get(file.stem.lower())
        index = index or palette.push(_material_of(file, len(palette) + 1))
        shown = (colors[..., 0].astype(np.uint16) * colors[..., 3] + 127) // 255
        images.append(WeightImage(picture, {index: shown.astype(np.uint8)}))
    return images, palette


def weights_at(
    images: list[WeightImage], table: np.ndarray, xs: np.ndarray, ys: np.ndarray
) -> dict[int, np.ndarray]:
    """At these columns and rows of the terrain, with each index i turned into table[i]."""
    weights: dict[int, np.ndarray] = {}
    for picture, planes in images:
        u, v = picture.alignment.lattice(xs, ys)
        x0, y0, x1, y1 = picture.rect
        inside = (abs(u + 0.5 - (x0 + x1) / 2) <= (x1 - x0) / 2 + 1e-6) & (
            abs(v + 0.5 - (y0 + y1) / 2) <= (y1 - y0) / 2 + 1e-6
        )
        u, v = np.nan_to_num(u - x0), np.nan_to_num(v - y0)
        for index, plane in planes.items():
            weight = interpolated(plane, u, v, _mixed) * inside / 255
            weights[int(table[index])] = weights.get(int(table[index]), 0) + weight
    total = np.asarray(sum(weights.values()))
    scale = np.where(total >= 1 - _SLACK / 255, total, 1)
    return {index: (weight / scale).clip(0, 1) for index, weight in weights.items() if index}


def _is_plain(pixels: np.ndarray) -> bool:
    """Do these (bands, n) pixels have only a few colours?"""
    return len(np.unique(reduce(lambda code, band: code * 257 + band, pixels))) <= 16


def _mixed(one: np.ndarray, other: np.ndarray, share: np.ndarray) -> np.ndarray:
    share = share.astype(np.float32)
    return one * (1 - share) + other * share


def _opened(path: Path, terrain: HeightTerrain, frame: Rect) -> Picture:
    picture = Picture(path, terrain, frame)
    check_size(path.name, picture.rect.shape, MAX_SAMPLES_IN_MEMORY)
    return picture


def _material_of(file: Path, index: int) -> Material:
    """As our notes have it, or the natural one that the name holds, as "Grass_mask" does."""
    if noted := list(Palette.from_json(notes(file).get("palette", []))):
        return noted[0]
    words = re.findall("[a-z]+", file.stem.lower())
    look = next((NAMED[word] for word in (" ".join(words), *words) if word in NAMED), None)
    return replace(look or made_up(index), name=file.stem)
