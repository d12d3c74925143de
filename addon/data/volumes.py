"""OpenVDB volumes as voxels, through the module that most builds of Blender ship."""

import importlib
import importlib.util
from functools import cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.materials.palette import Palette
from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.terrain.voxels.terrain import VoxelTerrain
from ...core.tree import Rect
from ..jobs.transfer import PackedTerrain, pack
from .geometry import PLAIN

BLOCK = 128
MAX_CELLS = 1 << 33


@cache
def module_name() -> str | None:
    if not bpy.app.binary_path and hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()  # The bpy wheel hides them.
    return next(filter(importlib.util.find_spec, ("openvdb", "pyopenvdb")), None)


def read(path: Path, name: str, threshold: float, folder: Path) -> Steps[PackedTerrain]:
    """A level set is solid inside, and any other grid from `threshold` up."""
    openvdb: Any = importlib.import_module(module_name() or "openvdb")
    try:
        names = [
            g.name for g in openvdb.readAllGridMetadata(str(path)) if g.valueTypeName == "float"
        ]
        if not (chosen := [each for each in names if each == name or not name]):
            raise QuadTerraError(f"{path.name} has no float grid {name!r}", " or ".join(names))
        grid = openvdb.read(str(path), chosen[0])
    except (OSError, RuntimeError, ValueError, LookupError) as error:
        raise QuadTerraError(f"{path.name} cannot be read as OpenVDB ({error})") from None
    (x0, y0, bottom), (x1, y1, top) = grid.evalActiveVoxelBoundingBox()
    rect = Rect(x0, y0, x1 + 1, y1 + 1)
    if (cells := rect.shape[0] * rect.shape[1] * (top + 1 - bottom)) > MAX_CELLS:
        raise QuadTerraError(f"{path.name} spans {cells:,} cells", f"at most {MAX_CELLS:,}")
    east, north, up = grid.transform.voxelSize()
    terrain = VoxelTerrain(
        name=path.stem, cell_size=(east, north), cell_height=up, palette=Palette([PLAIN])
    )
    parts = [] if rect.is_empty else [square.overlap(rect) for _, _, square in rect.blocks(BLOCK)]
    for done, part in enumerate(parts):
        yield Progress("Reading", done, len(parts))
        values = np.zeros((*part.shape[::-1], top + 1 - bottom), np.float32)
        grid.copyToArray(values, ijk=(part.x0, part.y0, bottom))
        solid = values < 0 if grid.metadata.get("class") == "level set" else values >= threshold
        terrain.write(solid.T.astype(np.uint16), (part.x0, part.y0, bottom))
    if not terrain.occupied():
        raise QuadTerraError(f"{path.name} has no cell of {threshold:g} or more")
    return (yield from pack(terrain, folder))
