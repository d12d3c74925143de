"""From heightmap files to a terrain."""

from collections.abc import Sequence
from pathlib import Path

from ...settings import RasterSettings
from ...steps import Progress, Steps
from ...terrain.heights import HeightTerrain
from .files import files_of, open_file
from .units import cell_size_of, in_metres


def read(paths: Sequence[Path], settings: RasterSettings) -> Steps[HeightTerrain]:
    grid = in_metres(open_file(files_of(paths)[0], settings), settings)
    terrain = HeightTerrain(
        name=grid.name.split(".")[0],
        cell_size=cell_size_of(grid, settings),
        bounds=grid.rect,
        georeference=grid.georeference,
        height_step=abs(grid.step * grid.scale),
        notices=grid.notices,
    )
    strips = list(grid.strips())
    for done, strip in enumerate(strips):
        yield Progress("Reading", done, len(strips))
        codes, valid = grid.read(strip)
        terrain.write(strip, codes, valid=valid, scale=grid.scale, offset=grid.offset)
    return terrain
