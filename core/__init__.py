"""QuadTerra without Blender. See docs/python.md."""

# ruff: noqa: F403, F405
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .support.proj_data import prefer_bundled_proj_data

if TYPE_CHECKING:
    from .api import *

prefer_bundled_proj_data()  # Before anything can import rasterio.

__all__ = [
    "Chooser",
    "Circle",
    "Fidelity",
    "HeightTerrain",
    "Landscape",
    "Layer",
    "Material",
    "Mesh",
    "Node",
    "Palette",
    "Path",
    "Points",
    "Polygon",
    "QuadTerraError",
    "QuadTree",
    "Rect",
    "Rule",
    "SectionMarks",
    "Stencil",
    "TextureSet",
    "Tile",
    "TileSet",
    "VoxelTerrain",
    "add_source",
    "blocky",
    "build",
    "cast_ray",
    "cast_voxel_ray",
    "cells_with",
    "edits",
    "erode_heights",
    "export",
    "extend_horizon",
    "from_heights",
    "generate",
    "generate_into",
    "layers",
    "load",
    "load_palette",
    "look_up",
    "marks_file",
    "mesh_heights",
    "mesh_tree",
    "mesh_voxels",
    "natural_material",
    "nodes_to_generate",
    "nodes_to_render",
    "open_world",
    "plot",
    "read_export",
    "regenerate",
    "reload",
    "save_world",
    "textured",
    "voxel_edits",
    "write_heightmap",
    "write_material_weights",
    "write_nodes",
    "write_voxels",
]


def __getattr__(name: str) -> Any:
    """Names are imported when one is first used, so that `--help` and workers start quickly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "layers":
        return import_module(".layers", __name__)
    return getattr(import_module(".api", __name__), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


# The manual's `core.export.reading`. A real package of that name would hide the function `export`.
sys.modules[f"{__name__}.export"] = sys.modules[f"{__name__}.export.reading"] = sys.modules[
    __name__
]
