"""QuadTerra without Blender. See docs/python.md."""

from .errors import QuadTerraError
from .export import export
from .export.heightmaps import write_heightmap
from .export.plot import plot
from .export.voxel_files import write_voxels
from .materials.marks import SectionMarks
from .materials.material import Material
from .materials.palette import Palette
from .meshing.blocks import mesh_voxels
from .meshing.flat import mesh_tree
from .meshing.heights import mesh_heights
from .meshing.mesh import Mesh
from .sources import load
from .sources.layering import add_source
from .sources.palettes import load_palette
from .sources.rasters import from_heights
from .sources.worlds import open_world, save_world
from .terrain import edits, voxel_edits
from .terrain.fidelity import Fidelity
from .terrain.generating import generate, generate_into
from .terrain.heights import HeightTerrain
from .terrain.horizon import extend_horizon
from .terrain.landscape import Landscape
from .terrain.nodes import look_up, write_nodes
from .terrain.queries import nodes_to_generate, nodes_to_render
from .terrain.rays import cast_ray
from .terrain.rules import Rule
from .terrain.voxel_blocky import Layer, blocky
from .terrain.voxel_marks import cells_with, marks_file
from .terrain.voxel_rays import cast_ray as cast_voxel_ray
from .terrain.voxels import VoxelTerrain
from .tiles.build import build
from .tiles.choosing import Chooser
from .tiles.tileset import Tile, TileSet
from .tree import Circle, Node, Path, Points, Polygon, QuadTree, Rect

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
