"""How heightmaps are read."""

from dataclasses import dataclass
from pathlib import Path

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RasterSettings(Settings):
    cell_size: float | None = setting(
        None, "Set the width of a cell or voxel (default: the file's, or 1)", low=1e-6, unit="m"
    )
    height_range: tuple[float, float] | None = setting(
        None, "Map black and white to these heights", parts=("LOW", "HIGH"), unit="m"
    )
    encoding: str | None = setting(
        None, "Decode heights from an image's colours", choices=("terrain-rgb", "terrarium")
    )
    band: int | None = setting(None, "Take heights from this band or colour channel", low=1)
    variable: str | None = setting(
        None, "Take heights from this variable or table of a netCDF file or a GeoPackage"
    )
    surface: str = setting(
        "ground",
        "Make the ground of a point cloud, or its top with trees and buildings",
        choices=("ground", "top"),
    )
    height_unit: str | None = setting(
        None,
        "Read heights in this unit (default: the file's)",
        choices=("metres", "feet", "us-feet", "decimetres", "centimetres", "millimetres"),
    )
    exaggeration: float = setting(1.0, "Multiply all heights by this", low=1e-6, high=1e6)
    deterrace: bool = setting(False, "Smooth away the steps of an 8-bit or whole-metre source")
    nodata: str = setting(
        "hole",
        "Leave missing samples as holes, fill them smoothly, or give them a constant height",
        choices=("hole", "fill", "constant"),
    )
    nodata_height: float = setting(0.0, "Give missing samples this constant height", unit="m")
    nodata_value: float | None = setting(None, "Treat this value in the file as missing too")
    crop: tuple[float, float, float, float] | None = setting(
        None,
        "Keep the samples within these bounds, in the file's coordinates or else in metres",
        parts=("WEST", "SOUTH", "EAST", "NORTH"),
    )
    crs: str | None = setting(
        None, "Take the file's coordinates to be in this system, such as EPSG:32632"
    )
    material_map: Path | None = setting(
        None, "Take materials from this image of indices, colours or weights, or folder of masks"
    )
    material_map_holds: str | None = setting(
        None,
        "Read the material map as colours, or its channels as weights (default: as it looks)",
        choices=("colors", "weights"),
    )
    material_rules: str | None = setting(
        None,
        'Choose materials by height and slope: "natural", or rules such as "grass, sand below 5,'
        ' snow above 900, rock steeper 35 blend 8"',
    )
    raw_size: tuple[int, int] | None = setting(
        None,
        "Set the samples along a RAW file's sides (default: a square)",
        parts=("WIDTH", "HEIGHT"),
        low=1,
    )
    raw_type: str | None = setting(
        None,
        "Set a RAW file's sample type (default: from its name and size)",
        choices=("uint8", "uint16", "int16", "uint32", "int32", "float32", "float64"),
    )
    byte_order: str | None = setting(
        None, "Set a RAW file's byte order (default: the smoother)", choices=("little", "big")
    )
    row_order: str = setting(
        "north-first",
        "Say which edge comes first in a file without coordinates",
        choices=("north-first", "south-first"),
    )
    tile_order: str | None = setting(
        None,
        "Say at which edge tiles named _x0_y0 start (default: where their edges match)",
        choices=("north-first", "south-first"),
    )
    tile_overlap: int | None = setting(
        None, "Set the rows that neighbouring tiles share (default: 1 if equal, else 0)", low=0
    )
    blocky: bool = setting(False, "Turn the heightmap into voxels of grass, dirt and stone")
    block_height: float | None = setting(
        None, "Make blocky terrain's voxels this high (default: cubes)", low=1e-6, unit="m"
    )
