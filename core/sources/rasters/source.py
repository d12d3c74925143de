"""All that one import reads: its files, joined, in metres and cropped."""

import math
from collections.abc import Sequence
from pathlib import Path

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference
from ...tree import Rect
from .alignment import UNPLACED, Alignment, samples_within
from .mosaics import mosaics
from .raster import MAX_SAMPLES, MAX_SAMPLES_IN_MEMORY, Raster, check_size, shifted
from .units import cell_size_of


class RasterSource:
    def __init__(
        self, files: Sequence[Raster], settings: RasterSettings, material_map: Path | None = None
    ) -> None:
        self._files = files
        self.material_map = material_map
        """The one that was written with the heightmap."""
        joined = mosaics(files, settings)
        kept = [(grid, _cropped(grid, joined[0], settings)) for grid in joined]
        kept = [(grid, rect) for grid, rect in kept if not rect.is_empty]
        if not kept:
            place = _coordinates(joined[0], settings)
            hull = Alignment(place, UNPLACED).hull(joined[0].rect)
            bounds = " ".join(f"{end:.10g}" for end in hull)
            raise QuadTerraError(f"The crop misses {joined[0].name}", f"a part of {bounds}")
        self.grids = [grid.cut(rect) for grid, rect in kept]
        """One for each resolution, the finest first."""
        for grid in self.grids:
            # The space between the files of a mosaic costs nothing, unless it is to be filled.
            held = sum(math.prod(part.shape) for part in grid.parts)
            if not 0 < held <= MAX_SAMPLES or settings.nodata != "hole":
                check_size(grid.name, grid.shape, MAX_SAMPLES, "use --crop")
            if settings.nodata == "fill":
                advice = "use --crop, or --nodata constant"
                check_size("The area to fill", grid.shape, MAX_SAMPLES_IN_MEMORY, advice)
        grid, rect = kept[0]
        self.frame = shifted(grid.rect, -rect.x0, -rect.y0)
        """The finest grid before it was cropped, in its samples after."""

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for file in self._files for notice in file.notices))


def _cropped(grid: Raster, finest: Raster, settings: RasterSettings) -> Rect:
    if not settings.crop:
        return grid.rect
    west, south, east, north = settings.crop
    if not (0 < east - west < 1e15 and 0 < north - south < 1e15):
        raise QuadTerraError(
            f"The crop is {west:g} {south:g} {east:g} {north:g}", "WEST SOUTH EAST NORTH"
        )
    crs = _coordinates(finest, settings).crs
    box = Georeference(crs, (east - west, 0, west, 0, north - south, south))
    hull = Alignment(box, _coordinates(grid, settings)).hull(Rect(0, 0, 2, 2))
    return samples_within(*hull).overlap(grid.rect)


def _coordinates(grid: Raster, settings: RasterSettings) -> Georeference:
    """The file's, or else metres from its south-west sample."""
    if grid.georeference:
        return grid.georeference
    east, north = cell_size_of(grid, settings)
    return Georeference("", (east, 0, 0, 0, north, 0))
