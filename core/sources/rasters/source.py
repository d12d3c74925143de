"""All that one import reads: its files, joined, in metres and cropped."""

import math
from collections.abc import Sequence
from pathlib import Path

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference
from ...tree import Rect
from .alignment import UNPLACED, Alignment, samples_within
from .meridian import columns_round, period_of, wrapped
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
        kept = [_cropped(grid, joined[0], settings) for grid in joined]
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


def _cropped(grid: Raster, finest: Raster, settings: RasterSettings) -> tuple[Raster, Rect]:
    """The raster, closed if it goes round the globe, and the samples to keep of it."""
    period = period_of(grid)
    if not settings.crop:
        grid = wrapped(grid, period, 0, period + 1) if period == grid.shape[1] else grid
        return grid, grid.rect
    west, south, east, north = settings.crop
    place = _coordinates(finest, settings)
    # Across the 180th meridian, unless west and east were only swapped.
    turn = columns_round(finest) * place.transform[0]
    if west > east and (east < 0 < west or west - east > turn / 2):
        east += turn
    if not (0 < east - west < 1e15 and 0 < north - south < 1e15):
        raise QuadTerraError(
            f"The crop is {west:g} {south:g} {east:g} {north:g}", "WEST SOUTH EAST NORTH"
        )
    box = Georeference(place.crs, (east - west, 0, west, 0, north - south, south))
    x0, y0, x1, y1 = Alignment(box, _coordinates(grid, settings)).hull(Rect(0, 0, 2, 2))
    # The same meridian has many longitudes. Take those nearest to the raster's.
    turn = period or columns_round(grid)
    shift = turn and turn * round((grid.shape[1] - x0 - x1) / 2 / turn)
    rect = samples_within(x0 + shift, y0, x1 + shift, y1)
    if period and rect.x1 - rect.x0 >= period:
        start = rect.x0 if rect.x1 - rect.x0 <= period + 1 else 0
        rect = rect._replace(x0=start, x1=start + period + 1)
    if period and (rect.x0 < 0 or rect.x1 > grid.shape[1]):
        grid, rect = wrapped(grid, period, rect.x0, rect.x1), shifted(rect, -rect.x0, 0)
    return grid, rect.overlap(grid.rect)


def _coordinates(grid: Raster, settings: RasterSettings) -> Georeference:
    """The file's, or else metres from its south-west sample."""
    if grid.georeference:
        return grid.georeference
    east, north = cell_size_of(grid, settings)
    return Georeference("", (east, 0, 0, 0, north, 0))
