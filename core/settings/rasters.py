"""How heightmaps are read."""

from dataclasses import dataclass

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
