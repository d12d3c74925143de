"""How a terrain becomes tiles."""

from dataclasses import dataclass
from pathlib import Path

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class BuildSettings(Settings):
    max_error: float | None = setting(
        None,
        "Keep the finest tiles this close to every sample (default: from the data; 0 for voxels)",
        low=0,
        unit="m",
    )
    max_triangles: int | None = setting(
        None,
        "Give each tile of a heightmap at most this many triangles, in place of an error",
        low=64,
    )
    quality: str = setting(
        "compact",
        "Mesh quickly (draft) or with the fewest triangles (compact)",
        choices=("draft", "compact"),
    )
    tile_size: int | None = setting(
        None,
        "Set the cells along a tile's side (default: from the data)",
        choices=(8, 16, 32, 64, 128, 256, 512, 1024, 2048),
    )
    seams: str = setting(
        "skirt",
        "Close the seams between depths with skirts, or lock all depths to the same borders",
        choices=("skirt", "locked"),
    )
    placement: str | None = setting(
        None,
        "Place tiles on the globe or in a flat frame (default: the globe for 3D Tiles of a"
        " georeferenced terrain)",
        choices=("globe", "local"),
    )
    location: tuple[float, float] | None = setting(
        None,
        "Put the middle of an unreferenced terrain here on the globe, in degrees",
        parts=("LAT", "LON"),
        low=-180,
        high=180,
    )
    geoid_offset: float | None = setting(
        None,
        "Put height 0 this far above the globe's ellipsoid (default: at sea level, by EGM96)",
        unit="m",
    )
    textures: bool = setting(True, "Bake a colour texture and a normal map for each tile")
    drape: Path | None = setting(
        None, "Colour a heightmap with this image, placed by its georeference or stretched over it"
    )
    detail_mask: Path | None = setting(
        None, "Tighten the error where this grey image, stretched over the terrain, is bright"
    )
    detail_ratio: float = setting(
        8.0, "Divide the error by this where the detail mask is white", low=1, high=1000
    )
    drop_cavities: bool = setting(False, "Leave out voxel caves that are sealed on all sides")
    workers: int | None = setting(
        None, "Use this many processes (default: one per core for a large job)", low=1, high=256
    )
    scheduler: str | None = setting(None, "Run the tile jobs on the Dask scheduler at this address")
