"""How tiles are written."""

from dataclasses import dataclass

from ..support.errors import QuadTerraError
from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    format: str = setting(
        "3dtiles", "Write this format", choices=("3dtiles", "quadlod", "x3d", "godot", "fbx", "glb")
    )
    screen_error: float = setting(
        4.0,
        "Switch to finer tiles at this error in pixels, where the format stores distances",
        low=0.1,
        high=1000,
    )
    compress: bool = setting(
        False, "Make 3D Tiles or a .glb several times smaller, for viewers that read Draco and WebP"
    )
    quantize: bool = setting(
        False, "Store the vertices of 3D Tiles or a .glb in fewer bytes, without moving any"
    )
    depth: int | None = setting(
        None, "Put this depth into a .glb, where 0 is the coarsest (default: the finest)", low=0
    )
    viewpoint: tuple[float, float, float] | None = setting(
        None,
        "Put the tiles for a viewer at this place into a .glb",
        parts=("X", "Y", "Z"),
        unit="m",
    )
    engine: str = setting(
        "unity",
        "Give FBX the axes, unit and LOD groups of this engine",
        choices=("unity", "unreal"),
    )
    lods: int = setting(3, "Give each LOD chain in FBX up to this many levels", low=1, high=8)
    collide: str = setting(
        "", "Make these scatters and objects solid in Godot: names with commas, or * for all"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.format == "glb" and self.depth is not None and self.viewpoint:
            raise QuadTerraError("Both depth and viewpoint are given", "one of them")
