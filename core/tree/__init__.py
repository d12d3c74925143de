"""The merged quadtree, node addresses and shapes."""

from .address import CHUNK_LEVEL, REGION_LEVEL, REGION_SIZE, Node
from .quadtree import QuadTree
from .shapes import Circle, Path, Points, Polygon, Rect, Shape

__all__ = [
    "CHUNK_LEVEL",
    "REGION_LEVEL",
    "REGION_SIZE",
    "Circle",
    "Node",
    "Path",
    "Points",
    "Polygon",
    "QuadTree",
    "Rect",
    "Shape",
]
