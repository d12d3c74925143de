"""The settings of reading, building and exporting."""

from dataclasses import dataclass

from .base import Option, Settings, setting
from .building import BuildSettings
from .exporting import ExportSettings
from .rasters import RasterSettings
from .voxels import VoxelSettings


@dataclass(frozen=True, kw_only=True)
class ReadSettings(VoxelSettings, RasterSettings):
    """Everything that says how to read a source."""

    dimension: str | None = setting(
        None, "Take this dimension of a saved world, or of a Minecraft world, such as the_nether"
    )


__all__ = ["BuildSettings", "ExportSettings", "Option", "ReadSettings", "Settings", "setting"]
