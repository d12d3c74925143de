"""Where each public name of `core` is defined."""

# ruff: noqa: F401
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
