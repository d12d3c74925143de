"""How voxel files are read."""

from dataclasses import dataclass

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class VoxelSettings(Settings):
    frame: int = setting(0, "Take this frame of an animated .vox file", low=0)
