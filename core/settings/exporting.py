"""How tiles are written."""

from dataclasses import dataclass

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    format: str = setting("3dtiles", "Write this format", choices=("3dtiles", "quadlod"))
    screen_error: float = setting(
        4.0,
        "Switch to finer tiles at this error in pixels, where the format stores distances",
        low=0.1,
        high=1000,
    )
