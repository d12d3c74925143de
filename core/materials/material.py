"""What a voxel or a height sample is made of."""

import colorsys
import math
from collections.abc import Hashable
from dataclasses import dataclass

from ..support.errors import QuadTerraError
from .textures import TextureSet


@dataclass(frozen=True)
class Material:
    color: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """Red, green and blue in sRGB, and opacity; each 0 to 1."""
    name: str = ""
    roughness: float = 0.9
    metalness: float = 0.0
    emission: float = 0.0
    """The light given off is the colour times this."""
    traits: frozenset[str] = frozenset()
    textures: TextureSet | None = None
    """For height terrain. They are tinted so that `color` and `roughness` are their averages."""

    def __post_init__(self) -> None:
        try:
            self._settle()
        except (TypeError, ValueError):
            raise QuadTerraError(f"{self} is no material", "numbers, and text for names") from None

    def _settle(self) -> None:
        """Check the fields, and give them their declared types."""
        color = tuple(map(float, self.color))
        if len(color) == 3:
            color += (1.0,)
        if len(color) != 4 or not all(0 <= part <= 1 for part in color):
            raise QuadTerraError(f"A colour is {color}", "red, green, blue and alpha from 0 to 1")
        object.__setattr__(self, "color", color)
        for name, high in ("roughness", 1), ("metalness", 1), ("emission", math.inf):
            value = float(getattr(self, name))
            if not (0 <= value <= high and math.isfinite(value)):
                raise QuadTerraError(f"A material's {name} is {value}", f"0 to {high}")
            object.__setattr__(self, name, value)
        traits = [self.traits] if isinstance(self.traits, str) else self.traits
        object.__setattr__(self, "traits", frozenset(traits))
        if not all(isinstance(word, str) for word in (self.name, *self.traits)):
            raise TypeError
        if not isinstance(self.textures, TextureSet | None):
            raise QuadTerraError(f"A material's textures are {self.textures!r}", "a TextureSet")

    @property
    def is_transparent(self) -> bool:
        return 0 < self.color[3] < 1

    @property
    def is_empty(self) -> bool:
        return not any(self.color)

    @property
    def finish(self) -> Hashable:
        """What must be equal for two materials to merge."""
        shading = self.roughness, self.metalness, self.emission, self.textures
        return self.is_transparent, *shading, self.traits


EMPTY = Material()


def made_up(index: int) -> Material:
    """For an index without a palette. Steps of the golden ratio keep neighbours apart in hue."""
    hue = (0.3 + (index - 1) * (math.sqrt(5) - 1) / 2) % 1
    return Material((*colorsys.hsv_to_rgb(hue, 0.5, 0.7 + index % 3 / 10), 1), f"Material {index}")
