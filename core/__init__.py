"""QuadTerra without Blender. See docs/python.md."""

from .errors import QuadTerraError
from .export import export
from .export.heightmaps import write_heightmap
from .export.voxel_files import write_voxels
from .materials.material import Material
from .materials.palette import Palette
from .meshing.blocks import mesh_voxels
from .meshing.heights import mesh_heights
from .meshing.mesh import Mesh
from .sources import load
from .sources.palettes import load_palette
from .sources.rasters import from_heights
from .terrain.heights import HeightTerrain
from .terrain.voxels import VoxelTerrain
from .tiles.build import build
from .tiles.choosing import Chooser
from .tiles.tileset import Tile, TileSet
from .tree import Circle, Node, QuadTree, Rect

__all__ = [
    "Chooser",
    "Circle",
    "HeightTerrain",
    "Material",
    "Mesh",
    "Node",
    "Palette",
    "QuadTerraError",
    "QuadTree",
    "Rect",
    "Tile",
    "TileSet",
    "VoxelTerrain",
    "build",
    "export",
    "from_heights",
    "load",
    "load_palette",
    "mesh_heights",
    "mesh_voxels",
    "write_heightmap",
    "write_voxels",
]
