"""Brush strokes and holes that ride on whatever lies beneath them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..terrain.stack.fields import Field, nodes_among
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.patches import Effect, Ground, Place, RegionPatch
from ..terrain.storage.regions import square_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Sculpt(TerrainLayer):
    """Hold brush strokes, paint and holes

    The ground becomes `height * keep + add`. So a hill rides on new ground, and a pad stays level.
    """

    icon = "SCULPTMODE_HLT"

    keep: Field = field(default=Field(1), repr=False)
    add: Field = field(default=Field(0), repr=False)
    cover: Field = field(default=Field(0), repr=False)
    """-1 in a hole, and 1 where ground was laid."""
    paint: Mapping[int, Field] = field(default_factory=dict, repr=False)
    """The share of each palette index. What lies beneath shows through the rest."""

    def patches(self, ground: Ground) -> Iterator[RegionPatch]:
        fields = self.keep, self.add, self.cover
        own = {node for field in (*fields, *self.paint.values()) for node in field.entries}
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
                where = place.rect, place.level
                paint = tuple((n, near) for n, f in self.paint.items() if (near := f.over(*where)))
                also = ("materials",) if paint else ()
                yield place.patch(_strokes, paint, *(f.over(*where) for f in fields), also=also)

    def remapped(self, table: np.ndarray) -> Self:
        paint: dict[int, Field] = {}
        for old, share in self.paint.items():
            # The paint of a removed material goes, and shows what lies beneath.
            if (new := int(table[old]) if old < len(table) else old) or not old:
                paint[new] = _added(paint[new], share) if new in paint else share
        return self.replace(paint=dict(sorted(paint.items()))) if self.paint else self


def _added(one: Field, other: Field) -> Field:
    total = Field(0)
    for node in one.entries.keys() | other.entries.keys():
        where = square_of(node), node.level
        is_absent = np.isnan(one.own(*where)) & np.isnan(other.own(*where))
        values = np.where(is_absent, np.nan, one.given(*where) + other.given(*where))
        total = total.written(square_of(node), values, node.level)
    return total


def _strokes(place: Place, paint: tuple[tuple[int, Field], ...], *fields: Field) -> Effect:
    rect, level = place.rect, place.level
    values = [field.given(rect, level) if field else field.default for field in fields]
    stored, where = np.zeros((2, *rect.shape), bool)
    for part, given in zip(fields, values, strict=True):
        if part:
            stored |= ~np.isnan(part.own(rect, level))
            where |= given != part.default
    keep, add, cover = values
    shares = {index: share.given(rect, level) for index, share in paint}
    for share in shares.values():
        where |= share > 0
    cover = cover if fields[2] else None
    return Effect(where | stored, keep, add, cover=cover, paint=shares, refined=stored)
