"""Where each public name of `core` is defined."""

# ruff: noqa: F401
from . import layers
from .formats import export
from .formats.plot import plot
from .formats.reading.tilesets import read_export
from .formats.sources.heightmaps import write_heightmap
from .formats.sources.voxel_files import write_voxels
from .formats.sources.weight_maps import write_material_weights
from .materials.marks import SectionMarks
from .materials.material import Material
from .materials.natural import natural_material
from .materials.palette import Palette
from .materials.textures import TextureSet
from .meshing.flat import mesh_tree
from .meshing.heights.mesher import mesh_heights
from .meshing.mesh import Mesh
from .meshing.voxels.mesher import mesh_voxels
from .sources import load
from .sources.layering import add_source, regenerate, reload
from .sources.palettes import load_palette
from .sources.rasters import from_heights
from .sources.textures import textured
from .sources.worlds import open_world, save_world
from .support.errors import QuadTerraError
from .terrain.erosion.eroding import erode_heights
from .terrain.fidelity import Fidelity
from .terrain.generator.generating import generate, generate_into
from .terrain.generator.horizon import extend_horizon
from .terrain.generator.landscape import Landscape
from .terrain.heights import edits
from .terrain.heights.rays import cast_ray
from .terrain.heights.rules import Rule
from .terrain.heights.stencil import Stencil
from .terrain.heights.terrain import HeightTerrain
from .terrain.nodes import look_up, write_nodes
from .terrain.queries import nodes_to_generate, nodes_to_render
from .terrain.voxels import edits as voxel_edits
from .terrain.voxels.blocky import Layer, blocky
from .terrain.voxels.marks import cells_with, marks_file
from .terrain.voxels.rays import cast_ray as cast_voxel_ray
from .terrain.voxels.terrain import VoxelTerrain
from .tiles.build import build
from .tiles.choosing import Chooser
from .tiles.tileset import Tile, TileSet
from .tree import Circle, Node, Path, Points, Polygon, QuadTree, Rect
