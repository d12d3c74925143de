"""Section marks: for each chunk and trait, one bit per section that may hold such a material."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..tree import CHUNK_LEVEL, Rect
from .palette import Palette
from .traits import ORIGINAL_TRAITS

Chunk = tuple[int, int]
"""x and y of 16 × 16 columns. A section is 16 cells of a chunk's height."""


class SectionMarks:
    """Marks for the traits that a palette has now. A trait that no chunk has costs nothing."""

    def __init__(self, palette: Palette) -> None:
        self._traits_of = [frozenset[str](), *(material.traits for material in palette)]
        added = frozenset[str]().union(*self._traits_of).difference(ORIGINAL_TRAITS)
        self.traits = (*ORIGINAL_TRAITS, *sorted(added))
        self.floor = 0
        """The section that bit 0 stands for. It sinks when something is noted below it."""
        self._masks: dict[str, dict[Chunk, int]] = {trait: {} for trait in self.traits}
        self._ordered: dict[str, tuple[Chunk, ...]] = {}
        self._materials: dict[str, list[int]] = {}
        for material, traits in enumerate(self._traits_of):
            for trait in traits:
                self._materials.setdefault(trait, []).append(material)

    def traits_of(self, material: int) -> frozenset[str]:
        return self._traits_of[material if 0 <= material < len(self._traits_of) else 0]

    def is_marked(self, material: int) -> bool:
        return bool(self.traits_of(material))

    def materials_with(self, *traits: str) -> np.ndarray:
        """(65536,) bool by material: has it any of these traits?"""
        table = np.zeros(1 << 16, bool)
        for trait in traits:
            table[self._materials.get(trait, [])] = True
        return table

    def suits(self, palette: Palette) -> bool:
        """Does this palette give the same traits to the same materials?"""
        return self._traits_of[1:] == [material.traits for material in palette]

    def note_chunk(self, chunk: Chunk, sections: Mapping[int, Iterable[int]]) -> None:
        """Replace a chunk's marks, from the materials in each of its sections."""
        self._sink(min(sections, default=0))
        masks = dict.fromkeys(self.traits, 0)
        for section, materials in sections.items():
            for trait in frozenset[str]().union(*map(self.traits_of, materials)):
                masks[trait] |= 1 << int(section) - self.floor
        for trait, mask in masks.items():
            self._set(trait, chunk, mask)

    def note_block(self, x: int, y: int, z: int, material: int) -> None:
        """Mark a cell's section. Nothing is cleared: a mark means "maybe"."""
        chunk, section = (int(x) >> CHUNK_LEVEL, int(y) >> CHUNK_LEVEL), int(z) >> CHUNK_LEVEL
        for trait in self.traits_of(material):
            self._mark(trait, chunk, section, section)

    def note_runs(
        self,
        x: np.ndarray,
        y: np.ndarray,
        bottoms: np.ndarray,
        tops: np.ndarray,
        values: np.ndarray,
    ) -> None:
        """As `note_block` for each cell bottom <= z < top of many runs of materials."""
        places = np.stack([x, y, bottoms, tops - 1]) >> CHUNK_LEVEL
        order = np.lexsort(places)
        places, values = places[:, order], values[order]
        for trait in self._materials:
            found = places[:, self.materials_with(trait)[values]]
            differs = np.ones(found.shape[1], bool)
            differs[1:] = (found[:, 1:] != found[:, :-1]).any(axis=0)
            for east, north, first, last in found[:, differs].T.tolist():
                self._mark(trait, (east, north), first, last)

    def forget_chunk(self, chunk: Chunk) -> None:
        self.note_chunk(chunk, {})

    def sections_of(self, chunk: Chunk, trait: str) -> int:
        """Bit n stands for section `floor + n`; 0 for an unmarked chunk."""
        return self._masks.get(trait, {}).get(chunk, 0)

    def ordered_chunks(self, trait: str) -> tuple[Chunk, ...]:
        """By x, then y. They are sorted again only after a chunk gained or lost the trait."""
        if trait not in self._ordered:
            self._ordered[trait] = tuple(sorted(self._masks.get(trait, ())))
        return self._ordered[trait]

    def chunk_count(self, trait: str) -> int:
        return len(self._masks.get(trait, ()))

    def is_empty(self, trait: str) -> bool:
        return not self.chunk_count(trait)

    def traits_in(self, cells: Rect) -> tuple[str, ...]:
        """The traits that these columns may have, sorted."""
        x0, y0, x1, y1 = cells.at_level(CHUNK_LEVEL)

        def has(masks: dict[Chunk, int]) -> bool:
            if len(masks) < (x1 - x0) * (y1 - y0):
                return any(x0 <= x < x1 and y0 <= y < y1 for x, y in masks)
            return any((x, y) in masks for x in range(x0, x1) for y in range(y0, y1))

        return tuple(sorted(trait for trait, masks in self._masks.items() if has(masks)))

    def _mark(self, trait: str, chunk: Chunk, first: int, last: int) -> None:
        self._sink(first)
        bits = (2 << last - self.floor) - (1 << first - self.floor)
        self._set(trait, chunk, self.sections_of(chunk, trait) | bits)

    def _set(self, trait: str, chunk: Chunk, mask: int) -> None:
        masks = self._masks[trait]
        if (chunk in masks) != bool(mask):
            self._ordered.pop(trait, None)
        if mask:
            masks[chunk] = mask
        else:
            masks.pop(chunk, None)

    def _sink(self, section: int) -> None:
        if section < self.floor:
            shift, self.floor = self.floor - int(section), int(section)
            for masks in self._masks.values():
                masks.update({chunk: mask << shift for chunk, mask in masks.items()})
