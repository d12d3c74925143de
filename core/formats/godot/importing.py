"""Files in tiles/, each with the settings that Godot imports it by."""

from ...support.folders import Content
from ...tiles.tileset import Tile
from ..output import TileOutput

MESH_SETTINGS = b"""[remap]

importer="scene"
importer_version=1
type="PackedScene"

[params]

nodes/use_name_suffixes=true
meshes/ensure_tangents=false
meshes/generate_lods=false
meshes/force_disable_compression=true
gltf/embedded_image_handling=3
"""
"""Godot's own levels and compression move borders."""
IMAGE_SETTINGS = b"""[remap]

importer="texture"
type="CompressedTexture2D"

[params]

compress/mode=0
compress/normal_map=2
mipmaps/generate=true
roughness/mode=1
process/fix_alpha_border=false
detect_3d/compress_to=0
"""
"""Block compression would make the texels that neighbours share differ."""
MODEL_IMAGE_SETTINGS = b"""[remap]

importer="texture"
type="CompressedTexture2D"

[params]

mipmaps/generate=true
"""
ARRAY_SETTINGS = b"""[remap]

importer="2d_array_texture"
type="CompressedTexture2DArray"

[params]

compress/mode=0
mipmaps/generate=true
slices/horizontal=1
slices/vertical=%d
"""


def add_imported(
    output: TileOutput, owner: Tile | str, suffix: str, data: Content, settings: bytes
) -> str:
    """Returns the name in tiles/. `owner` is a tile, or the stem of a file that tiles share."""
    if isinstance(owner, str):
        name = output.add_shared(owner, suffix, data)
    else:
        name = output.add(owner, suffix, data)
    output.folder.hand_over(f"tiles/{name}.import", settings)
    return name
