"""Writing a grid into a terrain, sample for sample."""

from ...steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights import HeightTerrain
from ...tree import Rect
from ..spill import Spill
from .grid import Grid, shifted


def store(
    terrain: HeightTerrain, grid: Grid, fidelity: Fidelity, shift: tuple[int, int] = (0, 0)
) -> Steps[None]:
    """The grid's own codes are kept, so nothing is lost to rounding."""
    strips, spill = list(grid.strips()), Spill()
    for done, strip in enumerate(strips):
        yield Progress("Reading", done, len(strips))
        codes, valid = grid.read(strip)
        rect = shifted(strip, *shift)
        terrain.write(
            rect, codes, fidelity=fidelity, valid=valid, scale=grid.scale, offset=grid.offset
        )
        relieve(spill, terrain, rect, 0)


def relieve(spill: Spill, terrain: HeightTerrain, rect: Rect, level: int) -> None:
    spill.relieve(terrain.regions, terrain.regions.touching("heights", rect, level))
