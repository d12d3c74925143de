"""A further voxel source in a voxel terrain."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...core.errors import QuadTerraError
from ...core.settings import ReadSettings
from ...core.sources import load_steps
from ...core.steps import Progress, Steps
from ...core.terrain.fidelity import Fidelity
from ...core.terrain.regions import square_of
from ...core.terrain.voxels import VoxelTerrain
from ...core.tree import Rect

BLOCK = 64


def layer_voxels(
    terrain: VoxelTerrain, paths: Sequence[Path], settings: ReadSettings, fidelity: Fidelity
) -> Steps[None]:
    """Replace the columns within the source's bounds, except those of a higher fidelity."""
    source = yield from load_steps(paths, settings)
    if not isinstance(source, VoxelTerrain) or not (box := source.occupied()):
        raise QuadTerraError(f"{paths[0].name} holds heights", "voxels to add to voxels")
    table = terrain.palette.merge(source.palette)
    (*_, bottom), (*_, top) = box

    def chunks(rect: Rect) -> Iterator[tuple[np.ndarray, tuple[int, int, int], Fidelity]]:
        for _, _, square in rect.blocks(BLOCK):
            x0, y0, x1, y1 = square.overlap(rect)
            yield table[source.cells((x0, y0, bottom), (x1, y1, top))], (x0, y0, bottom), fidelity

    if any(entry.summary.fidelities[1] > fidelity for entry in source.regions.entries.values()):
        notice = f"{source.name} replaces no final data, such as finished chunks; import it anew."
        terrain.notices = list(dict.fromkeys([*terrain.notices, notice]))
    for done, node in enumerate(source.regions):
        yield Progress("Layering", done, len(source.regions))
        terrain.write_chunks(chunks(square_of(node).overlap(source.bounds)))
