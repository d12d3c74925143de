"""Which cells each tile key stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..tree import Node, Rect


@dataclass(frozen=True)
class Grid:
    size: int
    """Cells along a tile's side, at the tile's own level."""
    anchor: tuple[int, int]
    """The cell at which tile (0, 0) of every level begins."""
    cells: Rect
    """The terrain's cells of level 0. A height terrain has one more sample than cells."""
    root: Node

    @classmethod
    def of(cls, cells: Rect, size: int, kept: Sequence[int] | None = None) -> "Grid":
        """An anchor that is `kept` moves only when the terrain has grown past it."""
        x0, y0, _, _ = cells
        level = 0
        while True:
            # On the root's lattice of samples, so that all levels read the regions' own samples.
            step = 2 << level
            anchor = x0 - x0 % step, y0 - y0 % step
            if kept and kept[0] <= x0 and kept[1] <= y0 and not (kept[0] | kept[1]) % step:
                anchor = kept[0], kept[1]
            root = Node(level, (x0 - anchor[0]) // size >> level, (y0 - anchor[1]) // size >> level)
            grid = cls(size, anchor, cells, root)
            if grid.square(root).overlap(cells) == cells:
                return grid
            level += 1

    def square(self, key: Node) -> Rect:
        """A tile's whole square, in cells of level 0."""
        width = self.size << key.level
        x, y = self.anchor[0] + key.x * width, self.anchor[1] + key.y * width
        return Rect(x, y, x + width, y + width)

    def holds(self, key: Node) -> bool:
        """Does the tile have any of the terrain's cells?"""
        return not self.square(key).overlap(self.cells).is_empty

    def keys(self, level: int, cells: Rect | None = None) -> list[Node]:
        """The tiles of a level that have some of these cells, or of the terrain's."""
        x0, y0, x1, y1 = cells or self.cells
        east, north = self.anchor
        shifted = Rect(x0 - east, y0 - north, x1 - east, y1 - north)
        blocks = () if shifted.is_empty else shifted.blocks(self.size << level)
        return [Node(level, x, y) for x, y, _ in blocks]
