"""A detail mask, from an image or an array, laid over a height terrain."""

from pathlib import Path

import numpy as np

from ...sources.rasters.drape import Drape
from ...support.errors import QuadTerraError
from ...support.steps import Progress, Steps
from ...terrain.base import Terrain
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.regions import square_of


def apply_mask(terrain: Terrain, mask: Path | np.ndarray) -> Steps[None]:
    """Raise the detail where the finest data lies. An array runs from 0 to 1, row 0 north."""
    if not isinstance(terrain, HeightTerrain):
        raise QuadTerraError("A detail mask needs a heightmap")
    if isinstance(mask, Path):
        drape = Drape(mask, terrain)

        def sample(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
            pixels = drape.window(xs, ys)
            return pixels[..., :3].max(axis=2) * (pixels[..., 3] / 255)

    else:
        if mask.ndim != 2 or not mask.size or not 0 <= mask.min() <= mask.max() <= 1:
            raise QuadTerraError("The detail mask is no 2D array of values from 0 to 1")
        x0, y0, x1, y1 = terrain.bounds

        def sample(xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
            rows = ((y1 - 0.5 - ys) * len(mask) / (y1 - y0)).astype(np.intp)
            columns = ((xs + 0.5 - x0) * mask.shape[1] / (x1 - x0)).astype(np.intp)
            return mask[np.ix_(rows, columns)] * 255.0

    nodes = [node for node in terrain.regions if node.level == 0]
    for done, node in enumerate(nodes):
        rect = square_of(node).overlap(terrain.bounds)
        x, y = (np.arange(*rect[n::2], dtype=float) for n in (0, 1))
        detail = sample(x, y)
        painted = terrain.detail_window(rect)
        detail = detail if painted is None else np.maximum(detail, painted)
        terrain.write_detail(rect, detail.round().astype(np.uint8))
        yield Progress("Reading the detail mask", done, len(nodes))
