"""Houses and the like, each in a place of its own. `tiles/objects.py` hands them to the tiles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..support.arguments import as_type
from ..support.errors import QuadTerraError
from ..terrain.stack.layer import TerrainLayer
from .models import SceneModel, model_data


@dataclass(frozen=True, eq=False)
class Objects(TerrainLayer):
    """Keep models at given places, which do not follow the ground"""

    icon = "OBJECT_DATA"
    terrain_kinds = ("heights", "voxels")
    shapes_ground = False
    paintable = ()

    placed: Sequence[tuple[SceneModel | Mapping[str, Any], Any]] = field(default=(), repr=False)
    """Pairs of a model and (n, 4, 4) matrices in the terrain's frame. They are kept as data."""
    notices: Sequence[str] = field(default=(), repr=False)
    """What was left behind when they were taken from a scene."""

    def __post_init__(self) -> None:
        expected = "pairs of a model and its matrices"
        pairs = as_type(Sequence[tuple[Any, Any]], self.placed, "placed", expected)
        vars(self)["placed"] = [_as_data(*pair) for pair in pairs]
        super().__post_init__()

    @cached_property
    def pairs(self) -> list[tuple[SceneModel, np.ndarray]]:
        return [(SceneModel.from_data(data), places) for data, places in self.data["placed"]]


def _as_data(model: Any, places: Any) -> tuple[Mapping[str, Any], np.ndarray]:
    matrices = as_type(np.ndarray, places, "matrices").astype(np.float64)
    if matrices.shape[1:] != (4, 4) or not np.isfinite(matrices).all():
        found = f"An object's matrices have the shape {matrices.shape}"
        raise QuadTerraError(found, "(n, 4, 4) finite numbers")
    return model_data(model), matrices
