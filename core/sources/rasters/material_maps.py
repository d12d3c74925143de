"""Materials from an image of palette indices, of colours or of weights."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...materials.material import Material, made_up
from ...materials.palette import MAX_MATERIALS, Palette
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...tree import REGION_SIZE, Rect
from .pictures import Picture
from .raster import MAX_SAMPLES_IN_MEMORY, check_size
from .sidecars import notes
from .weight_maps import WeightImage, holds_weights, masks, splat_maps, weights_at

MAX_EXACT_COLORS = 256
QUANTISED_COLORS = 32


def write_material_map(
    terrain: HeightTerrain,
    path: Path,
    palette: Palette | None,
    frame: Rect,
    areas: list[tuple[Rect, int]],
    fidelity: Fidelity,
    holds: str | None = None,
) -> Steps[None]:
    """Give materials to the (rectangle, level) areas. `holds` is "colors", "weights" or unknown."""
    if path.is_dir():
        images, palette = masks(path, palette, terrain, frame)
        return (yield from _write_weights(terrain, images, palette, areas, fidelity))
    picture = Picture(path, terrain, frame)
    check_size(path.name, picture.rect.shape, MAX_SAMPLES_IN_MEMORY)
    file = picture.file
    if holds == "weights" or (not holds and holds_weights(picture, terrain.notices)):
        images, palette = splat_maps(picture, palette, terrain, frame)
        return (yield from _write_weights(terrain, images, palette, areas, fidelity))
    if len(file.roles) == 1 and file.colors is None and not holds:
        indices, palette = _indices(picture, palette)
    else:
        indices, palette = _quantised(picture.colors(picture.rect), palette)
    file.close()
    indices = np.pad(_adopted(terrain, palette)[indices], 1)
    for progress, part, level, xs, ys in _parts(areas):
        yield progress
        u, v = picture.alignment.lattice(xs, ys)
        rows = _nearest(v - picture.rect.y0, picture.rect.shape[0])
        columns = _nearest(u - picture.rect.x0, picture.rect.shape[1])
        terrain.write_materials(part, indices[rows, columns], level=level, fidelity=fidelity)


def _write_weights(
    terrain: HeightTerrain,
    images: list[WeightImage],
    palette: Palette,
    areas: list[tuple[Rect, int]],
    fidelity: Fidelity,
) -> Steps[None]:
    table = _adopted(terrain, palette)
    for image in images:
        image.picture.file.close()
    for progress, part, level, xs, ys in _parts(areas):
        yield progress
        weights = weights_at(images, table, xs, ys)
        terrain.write_weights(part, weights, level=level, fidelity=fidelity)


def _adopted(terrain: HeightTerrain, palette: Palette) -> np.ndarray:
    """The terrain's index for each of a palette's."""
    if len(terrain.palette):
        return terrain.palette.merge(palette)
    terrain.palette = palette
    return np.arange(MAX_MATERIALS + 1, dtype=np.uint16)


def _parts(
    areas: list[tuple[Rect, int]],
) -> Iterator[tuple[Progress, Rect, int, np.ndarray, np.ndarray]]:
    """Each with its level, and its columns and rows in cells."""
    parts = [(part, level) for rect, level in areas for part in rect.parts(REGION_SIZE)]
    for done, (part, level) in enumerate(parts):
        xs, ys = (np.arange(part[n], part[n + 2], dtype=np.int64) * 2.0**level for n in (0, 1))
        yield Progress("Reading materials", done, len(parts)), part, level, xs, ys


def _nearest(places: np.ndarray, length: int) -> np.ndarray:
    """Counted from 1; 0 is outside."""
    inside = np.abs(places - (length - 1) / 2) <= length / 2 + 1e-6
    return (np.clip(places + 0.5, 0, length - 1).astype(np.intp) + 1) * inside


def _indices(picture: Picture, palette: Palette | None) -> tuple[np.ndarray, Palette]:
    path, nodata = picture.file.path, picture.nodata
    (codes,), hidden = picture.file.read(picture.rect, [0])
    codes[(codes == nodata) | (codes != codes) | (False if hidden is None else hidden)] = 0
    if not 0 <= codes.min() <= codes.max() <= MAX_MATERIALS or (codes != codes // 1).any():
        raise QuadTerraError(f"{path.name} is no material map", f"indices 0 to {MAX_MATERIALS:,}")
    indices = codes.astype(np.uint16)
    palette = palette or Palette.from_json(notes(path).get("palette", []))
    used = np.flatnonzero(np.bincount(indices.ravel()))
    for index in used[used > len(palette)].tolist():
        palette.set(index, made_up(index))
    return indices, palette


def _quantised(colors: np.ndarray, palette: Palette | None) -> tuple[np.ndarray, Palette]:
    """Transparent pixels have no material. Without a palette, a few colours stay exact."""
    shown = colors[..., 3] >= 128
    codes = colors.view("<u4")[..., 0] & np.uint32(0xFFFFFF)
    counts = np.bincount(codes[shown], minlength=1)
    used = np.flatnonzero(counts)
    distinct = used.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    table = np.zeros(len(counts), np.uint16)
    if palette:
        table[used] = palette.nearest(distinct)
        return table.take(codes, mode="clip") * shown, palette
    boxes = [np.array([n]) for n in range(min(len(used), MAX_EXACT_COLORS))]
    if len(used) > MAX_EXACT_COLORS:
        boxes = _median_cut(distinct, counts[used])
    palette = Palette()
    for box in boxes:
        red, green, blue = np.rint(np.average(distinct[box], 0, counts[used[box]])).tolist()
        name = f"#{int(red):02x}{int(green):02x}{int(blue):02x}"
        table[used[box]] = palette.push(Material((red / 255, green / 255, blue / 255, 1), name))
    return table.take(codes, mode="clip") * shown, palette


def _median_cut(colors: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Heckbert, "Color image quantization" (1982), cutting where the squared error is largest."""

    def measured(box: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """(error, the box, which of it lies above its mean in its widest channel)."""
        offsets = colors[box] - np.average(colors[box], 0, counts[box])
        errors = (offsets**2 * counts[box, None]).sum(axis=0)
        return errors.max(), box, offsets[:, errors.argmax()] > 0

    boxes = [measured(np.arange(len(colors), dtype=np.int64))]
    while len(boxes) < QUANTISED_COLORS:
        _, box, above = boxes.pop(max(range(len(boxes)), key=lambda n: boxes[n][0]))
        boxes += measured(box[~above]), measured(box[above])
    return [box for _, box, _ in boxes]
