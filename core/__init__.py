"""QuadTerra without Blender. See docs/python.md."""

# ruff: noqa: F403, F405
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *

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
    "export",
    "extend_horizon",
    "from_heights",
    "generate",
    "generate_into",
    "load",
    "load_palette",
    "look_up",
    "marks_file",
    "mesh_heights",
    "mesh_tree",
    "mesh_voxels",
    "nodes_to_generate",
    "nodes_to_render",
    "open_world",
    "plot",
    "save_world",
    "voxel_edits",
    "write_heightmap",
    "write_nodes",
    "write_voxels",
]


class _Core(ModuleType):
    """Imports its names when one is first used, so that `--help` and workers start quickly."""

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api", __name__), name)

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the package `export` would hide the function.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *__all__]


sys.modules[__name__].__class__ = _Core
