"""How terrain is generated."""

from dataclasses import dataclass

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class LandscapeSettings(Settings):
    seed: int = setting(0, "Choose another landscape of the same kind", low=0, high=2**31 - 1)
    preset: str | None = setting(
        None,
        "Make this kind of landscape (default: an island; for a horizon, what suits the site)",
        choices=("island", "continents", "mountains"),
    )
    scale: float | None = setting(
        None,
        "Make mountain ranges about this wide (default: to suit the terrain)",
        low=1e-3,
        high=1e9,
        unit="m",
    )
    relief: float | None = setting(
        None,
        "Make the peaks about this high (default: to suit the terrain)",
        low=1e-3,
        high=1e7,
        unit="m",
    )
    fidelity: str | None = setting(
        None,
        "Make flat biomes, rough heights, the full surface, or that with trees' crowns (default:"
        " surface; for a horizon, rough heights)",
        choices=("biome_only", "biome_only_simulate_height", "surface", "features"),
    )


@dataclass(frozen=True, kw_only=True)
class GenerateSettings(LandscapeSettings):
    size: int = setting(513, "Make this many samples along each side", low=2, high=16385)
    cell_size: float = setting(16.0, "Set the width of a cell", low=1e-6, high=1e6, unit="m")


@dataclass(frozen=True, kw_only=True)
class HorizonSettings(LandscapeSettings):
    horizon: float = setting(
        64_000.0, "Surround the source with land to this distance", low=1e-3, high=1e7, unit="m"
    )
    ring_width: int | None = setting(
        None,
        "Give each ring this many samples before their spacing doubles (default: to suit the site)",
        low=8,
        high=512,
    )
