"""A map of materials as a flat mesh, with two triangles for each merged node."""

import numpy as np

from ..materials.colors import from_hex
from ..materials.material import Material
from ..materials.palette import MAX_MATERIALS, Palette
from ..support.errors import QuadTerraError
from ..support.steps import Progress, Steps
from ..terrain.base import Terrain
from ..tree import QuadTree
from .flat import mesh_tree
from .mesh import Mesh

MAX_SIDE = 8192
MAX_SQUARES = 1 << 23


def of_colors(codes: np.ndarray, cell_size: float) -> Steps[tuple[Mesh, Palette]]:
    """From what `images.colors_of` gives, with a palette entry for each colour."""
    yield Progress("Merging cells", 0, 1)
    _check(codes.shape)
    is_used = np.zeros(codes.max() + 1, bool)
    is_used[codes] = True
    colors = np.flatnonzero(is_used[1:])
    if len(colors) > MAX_MATERIALS:
        raise QuadTerraError(f"The image has {len(colors):,} colours", f"at most {MAX_MATERIALS:,}")
    table = np.zeros(len(is_used), np.uint16)
    table[colors + 1] = np.arange(len(colors), dtype=np.int64) + 1
    palette = Palette(Material((*from_hex(code), 1)) for code in colors.tolist())
    return _mesh(table[codes], cell_size), palette


def of_terrain(terrain: Terrain, cell_size: float) -> Steps[tuple[Mesh, Palette]]:
    """As seen from above."""
    yield Progress("Merging cells", 0, 1)
    _check(terrain.bounds.shape)
    if (indices := terrain.material_window(terrain.bounds)) is None:
        raise QuadTerraError(
            "The terrain has no materials", advice="paint some, or choose an image"
        )
    return _mesh(indices, cell_size), terrain.palette


def _mesh(indices: np.ndarray, cell_size: float) -> Mesh:
    if not indices.any():
        raise QuadTerraError("The mesh would be empty", advice="paint something opaque")
    side = 1 << (max(indices.shape) - 1).bit_length()
    tree = QuadTree.from_array(np.pad(indices, [(0, side - length) for length in indices.shape]))
    if tree.leaf_count > MAX_SQUARES:
        found = f"The map has {tree.leaf_count:,} squares"
        raise QuadTerraError(found, f"at most {MAX_SQUARES:,}", "use fewer colours")
    return mesh_tree(tree, cell_size)


def _check(shape: tuple[int, ...]) -> None:
    if max(shape) > MAX_SIDE:
        raise QuadTerraError(f"The map is {max(shape):,} cells across", f"at most {MAX_SIDE:,}")
