"""How a terrain's tree is drawn."""

from dataclasses import dataclass

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PlotSettings(Settings):
    color: str = setting(
        "material",
        "Colour by this; without materials, by height",
        choices=("material", "biome", "height", "level", "fidelity", "trait"),
    )
    trait: str | None = setting(None, "Highlight this trait (default: any)")
    outlines: bool = setting(True, "Outline the nodes that are large enough to see")
    shading: bool = setting(True, "Shade the relief")
    pixels: int = setting(1100, "Make the longer side at most this long", low=16, high=8200)
    viewpoint: tuple[float, float] | None = setting(
        None,
        "Show the nodes chosen for a viewer here, in place of the stored ones",
        parts=("X", "Y"),
        unit="m",
    )
