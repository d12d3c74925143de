"""Brush strokes and holes that ride on whatever lies beneath them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..terrain.stack.fields import Field, nodes_among
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.patches import Effect, Ground, Place, RegionPatch
from ..terrain.storage.regions import square_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Sculpt(TerrainLayer):
    """Hold brush strokes and holes

    The ground becomes `height * keep + add`. So a hill rides on new ground, and a pad stays level.
    """

    icon = "SCULPTMODE_HLT"

    keep: Field = field(default=Field(1), repr=False)
    add: Field = field(default=Field(0), repr=False)
    cover: Field = field(default=Field(0), repr=False)
    """-1 in a hole, and 1 where ground was laid."""

    def patches(self, ground: Ground) -> Iterator[RegionPatch]:
        fields = self.keep, self.add, self.cover
        own = {node for field in fields for node in field.entries}
        finer = {
            under
            for node in own
            for at in ground.levels
            if at < node.level
            for under in nodes_among(
                ground.nodes, square_of(node).grown(1).at_level(at - node.level), at
            )
        }
        for place in map(ground.place, sorted(own | finer)):
            if not place.rect.is_empty:
                yield place.patch(_strokes, *(f.over(place.rect, place.level) for f in fields))


def _strokes(place: Place, *fields: Field) -> Effect:
    rect, level = place.rect, place.level
    values = [field.given(rect, level) if field else field.default for field in fields]
    stored, where = np.zeros((2, *rect.shape), bool)
    for part, given in zip(fields, values, strict=True):
        if part:
            stored |= ~np.isnan(part.own(rect, level))
            where |= given != part.default
    keep, add, cover = values
    return Effect(where | stored, keep, add, cover=cover if fields[2] else None, refined=stored)
