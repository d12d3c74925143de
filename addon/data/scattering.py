"""The object or the collection that a scatter follows."""

import math
from typing import Any

import numpy as np

from ...core.layers import Scatter
from ...core.terrain.base import Terrain
from ...core.tiles.runner import digest
from . import sessions
from .models import Member, family_of, model_of

MARK = "quadterra_scatter"
"""On an object that draws a scatter's instances: their name."""
STARTING_PLACES = 2_000_000


def can_be_scattered(obj: Any) -> bool:
    is_drawn_terrain = sessions.is_terrain(obj.parent) and obj.hide_select
    return not (sessions.is_terrain(obj) or is_drawn_terrain or MARK in obj)


def is_model(obj: Any) -> bool:
    return can_be_scattered(obj) and model_of(obj.name, family_of(obj)) is not None


def families(item: Any) -> dict[str, list[Member]]:
    """By name, what each model of a layer's row is made of."""
    if item.collection:
        objects = set(item.collection.all_objects)
        roots = sorted((o for o in objects if o.parent not in objects), key=lambda o: o.name)
    else:
        roots = [item.object] if item.object and item.object.users_collection else []
    return {root.name: family_of(root) for root in roots if can_be_scattered(root)}


def watched(item: Any) -> set[int]:
    """The datablocks whose changes may change its models."""
    objects = [member.obj for members in families(item).values() for member in members]
    materials = [slot.material for obj in objects for slot in obj.material_slots]
    inner = item.collection.children_recursive if item.collection else ()
    blocks = item.object, item.collection, *inner, *objects, *materials
    return {block.session_uid for block in blocks if block}


def changes(_obj: Any, item: Any, layer: Any) -> dict[str, Any]:
    found = (model_of(name, members) for name, members in families(item).items())
    models = [model.to_data() for model in found if model]
    return {"model": models} if models and digest(models) != digest(layer.model) else {}


def new_scatter(terrain: Terrain, source: Any) -> Scatter:
    """Dense enough to be seen, with room for each, and light enough for a large terrain."""
    model = model_of(source.name, family_of(source))
    cells = np.reshape(terrain.defaults.get("site") or terrain.cell_rect, (2, 2))
    area = math.prod((cells[1] - cells[0]) * np.array(terrain.cell_size))
    density = min(0.01, STARTING_PLACES / max(area, 1))
    spacing = model.radius if model else 0.0
    density, spacing = (float(f"{number:.2g}") for number in (density, spacing))
    seed = len(terrain.layers)  # The same object may be scattered twice.
    return Scatter(source.name, density, spacing=spacing, seed=seed, model=model, max_slope=40)
