"""How voxel files are read."""

from dataclasses import dataclass
from pathlib import Path

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class VoxelSettings(Settings):
    frame: int = setting(0, "Take this frame of an animated .vox file", low=0)
    palette: Path | None = setting(
        None, "Colour material indices from this .pal, .gpl, .vox or image file"
    )
    similarity: float = setting(
        1.0, "Merge voxel materials whose colours are at least this similar", low=0, high=1
    )
    draw_small_blocks: bool = setting(
        False, "Draw Minecraft's plants, torches, rails, carpets and thin snow as full cubes"
    )
    crop_height: tuple[int, int] | None = setting(
        None, "Keep a Minecraft world's blocks from this Y to that Y", parts=("LOW", "HIGH")
    )
