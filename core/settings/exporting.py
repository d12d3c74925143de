"""How tiles are written."""

from dataclasses import dataclass

from .base import Settings, setting


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    format: str = setting("3dtiles", "Write this format", choices=("3dtiles", "quadlod"))
