"""Material weights as RGBA splat maps, or as a grey mask for each material."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path

import numpy as np

from ...materials.palette import Palette
from ...sources.rasters.raster import MAX_SAMPLES_IN_MEMORY, check_size
from ...sources.rasters.sidecars import notes
from ...sources.rasters.weight_maps import MAX_MASKS
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...support.folders import write_files
from ...support.images import encode_image
from ...support.steps import finish
from ...terrain.base import Terrain
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.stack.refreshing import up_to_date
from ...terrain.storage.regions import check_level
from ...tree import REGION_SIZE, Rect
from .sidecars import not_ours, notes_file

Planes = dict[int, np.ndarray]
"""uint8 [y, x] by palette index, in order. They add up to 255 with that of 0, the bare ground."""


@checked
def write_material_weights(
    terrain: Terrain, path: str | os.PathLike[str], *, level: int = 0
) -> list[Path]:
    """Write splat maps if the name ends in .png, or else a folder of masks. Returns the files."""
    path, terrain = Path(path), HeightTerrain.check_kind(terrain)
    check_level(level)
    rect = terrain.bounds.at_level(level)
    check_size(terrain.name, rect.shape, MAX_SAMPLES_IN_MEMORY, "write it at a higher level")
    terrain = finish(up_to_date(terrain))
    planes = planes_in(terrain, rect, level)
    if not planes.keys() - {0}:
        raise QuadTerraError(f"{terrain.name} has no materials", advice="paint some, or add rules")
    if path.suffix.lower() == ".png":
        files = splat_files(planes, terrain.palette, path)
    elif path.suffix and not path.is_dir():
        raise QuadTerraError(f"{path.name} names no weight map", "a .png file, or a folder")
    else:
        files = _mask_files(planes, terrain.palette, path)
    write_files(files)
    return list(files)


def planes_in(terrain: Terrain, rect: Rect, level: int) -> Planes:
    parts = rect.parts(REGION_SIZE)
    return planes_of(rect, ((part, terrain.material_weights(part, level)) for part in parts))


def planes_of(rect: Rect, parts: Iterable[tuple[Rect, Mapping[int, np.ndarray]]]) -> Planes:
    """From the weights of each part of a rectangle."""
    planes: Planes = {}
    for part, weights in parts:
        total, given = np.zeros((2, *part.shape), np.float32)
        for index in (*weights, 0):
            # The running sum is rounded, so that the whole stays a whole.
            total += weights[index] * 255 if index else 255
            reached = np.rint(total.clip(0, 255))
            if (reached > given).any():
                if index not in planes:
                    planes[index] = np.zeros(rect.shape, np.uint8)
                planes[index][part.within(rect)], given = reached - given, reached
            if len(planes.keys() - {0}) > MAX_MASKS:
                found = f"The terrain shows more than {MAX_MASKS} materials"
                raise QuadTerraError(found, advice="merge similar ones")
    return dict(sorted(planes.items()))


def splat_images(planes: list[np.ndarray]) -> list[bytes]:
    """Four to an image."""
    planes = planes + [np.zeros_like(planes[0])] * (-len(planes) % 4)
    fours = (np.dstack(planes[start : start + 4]) for start in range(0, len(planes), 4))
    return [encode_image(pixels[::-1], "png") for pixels in fours]


def mask_image(plane: np.ndarray) -> bytes:
    return encode_image(plane[::-1, :, None], "png")


def file_names(indices: Iterable[int], palette: Palette, taken: Iterable[str] = ()) -> list[str]:
    """For each material, a word that no other has, and that any system takes as a file's name."""
    names, used = [], set(taken)
    for index in indices:
        name = re.sub(r"\W+", "_", palette.get(index).name if index else "bare").strip("_")[:60]
        if not name or re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name, re.IGNORECASE):
            name = f"material_{index}"
        tries = (f"{name}_{n}" if n > 1 else name for n in count(1))
        names.append(next(name for name in tries if name.lower() not in used))
        used.add(names[-1].lower())
    return names


def splat_files(planes: Planes, palette: Palette, path: Path) -> dict[Path, bytes]:
    """The first is at `path`, and its notes name the others and each channel's material."""
    indices = [index for index in planes if index]
    if max(indices) <= 4:  # Then a channel is that entry of the palette, as when it was read.
        indices = list(range(1, max(indices) + 1))
    none = np.zeros_like(planes[indices[-1]])
    images = splat_images([planes.get(index, none) for index in indices])
    further = [path.with_stem(f"{path.stem}{n + 1}") for n in range(1, len(images))]
    for file in further:
        if file.exists() and file.name not in notes(path).get("further", ()):
            raise not_ours(file)
    noted = {"weights": indices, "further": [f.name for f in further], "palette": palette.to_json()}
    return dict(zip([path, *further], images, strict=True)) | notes_file(path, noted)


def _mask_files(planes: Planes, palette: Palette, folder: Path) -> dict[Path, bytes]:
    indices, files = [index for index in planes if index], {}
    for index, name in zip(indices, file_names(indices, palette), strict=True):
        if (file := folder / f"{name}.png").exists() and not notes(file):
            raise not_ours(file)
        files[file] = mask_image(planes[index])
        files |= notes_file(file, {"palette": Palette([palette.get(index)]).to_json()})
    # A mask of an earlier time would bring back a material that is gone.
    gone = (file for file in folder.glob("*.png") if file not in files and "palette" in notes(file))
    return files | {file: mask_image(np.zeros_like(planes[indices[0]])) for file in gone}
