"""Addresses of quadtree nodes. Regions and tiles are addressed the same way."""

from typing import NamedTuple

CHUNK_LEVEL = 4
REGION_LEVEL = 9
REGION_SIZE = 1 << REGION_LEVEL


class Node(NamedTuple):
    """A square that is 2**level units wide, at a signed position counted in its own widths."""

    level: int
    x: int
    y: int

    def at_level(self, level: int) -> "Node":
        """The node at this or a coarser level that contains this one."""
        shift = level - self.level
        return Node(level, self.x >> shift, self.y >> shift)

    def parent(self) -> "Node":
        return self.at_level(self.level + 1)

    def children(self) -> list["Node"]:
        """South-west, north-west, south-east, north-east: the order that QuadLOD uses."""
        return [
            Node(self.level - 1, 2 * self.x + east, 2 * self.y + north)
            for east in (0, 1)
            for north in (0, 1)
        ]

    def moved(self, east: int, north: int) -> "Node":
        return Node(self.level, self.x + east, self.y + north)
