"""The merged quadtree, node addresses and shapes."""

from .address import CHUNK_LEVEL, REGION_LEVEL, REGION_SIZE, Node
from .quadtree import QuadTree
from .shapes import Circle, Rect, Shape

__all__ = [
    "CHUNK_LEVEL",
    "REGION_LEVEL",
    "REGION_SIZE",
    "Circle",
    "Node",
    "QuadTree",
    "Rect",
    "Shape",
]
