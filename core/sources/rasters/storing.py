"""Writing a grid into a terrain, sample for sample."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np

from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.spill import Spill
from ...tree import Rect
from .raster import Codes, Raster, shifted


def store(
    terrain: HeightTerrain, grid: Raster, fidelity: Fidelity, shift: tuple[int, int] = (0, 0)
) -> Steps[int]:
    """The grid's own codes are kept, so nothing is lost to rounding. Returns how many it had."""
    strips, spill = list(grid.strips()), Spill()
    counts = []

    def write(strip: Rect, samples: Codes) -> None:
        rect, (codes, valid) = shifted(strip, *shift), samples
        counts.append(codes.size if valid is None else np.count_nonzero(valid))
        terrain.write(
            rect, codes, fidelity=fidelity, valid=valid, scale=grid.scale, offset=grid.offset
        )
        relieve(spill, terrain, rect, 0)

    if not strips:
        return 0
    samples = grid.read(strips[0])
    for done, (strip, following) in enumerate(pairwise(strips)):
        yield Progress("Reading", done, len(strips))
        # One strip is stored while the next is decoded. Blender lets no thread outlive a step.
        with ThreadPoolExecutor(1) as thread:
            writing = thread.submit(write, strip, samples)
            samples = grid.read(following)
            writing.result()
    yield Progress("Reading", len(strips) - 1, len(strips))
    write(strips[-1], samples)
    return sum(counts)


def relieve(spill: Spill, terrain: HeightTerrain, rect: Rect, level: int) -> None:
    spill.relieve(terrain.regions, terrain.regions.touching("heights", rect, level))
