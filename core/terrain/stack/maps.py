"""What layers say about the ground besides its height, for rules and scatter to read."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import Rect
from .fields import Field, nodes_among, shapers
from .layer import TerrainLayer
from .patches import token_checksum

EROSION_MAPS = "flow", "wear", "deposit"


def strongest_map(layers: Sequence[TerrainLayer], name: str, rect: Rect, level: int) -> np.ndarray:
    if name not in EROSION_MAPS:
        raise QuadTerraError(f"There is no map {name!r}", " or ".join(EROSION_MAPS))
    values = np.zeros(rect.shape, np.float32)
    for shown, mask, opacity in _shown(layers, name):
        faded = shown.window(rect, level) * mask.window(rect, level) * opacity
        np.maximum(values, faded, out=values)
    return values


def map_fingerprint(layers: Sequence[TerrainLayer], name: str, rect: Rect, level: int) -> str:
    under = partial(field_token, rect=rect, level=level)
    return token_checksum(tuple((under(a), under(b), c) for a, b, c in _shown(layers, name)))


def field_token(field: Field, rect: Rect, level: int) -> tuple[object, ...]:
    """Stands for a window of it."""
    reach = {at: shapers(rect.grown(1), at - level) for at in field.levels}
    nodes = [node for at in reach for node in nodes_among(field.entries, reach[at], at)]
    return field.default, *((node, field.entries[node]) for node in nodes)


def _shown(layers: Sequence[TerrainLayer], name: str) -> Iterator[tuple[Field, Field, float]]:
    for layer in layers:
        if layer.visible and (shown := layer.shown_maps().get(name)):
            yield shown, layer.mask, layer.opacity
