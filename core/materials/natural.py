"""The materials that come with QuadTerra. Their images are drawn in `patterns/`."""

from ..support.arguments import checked
from ..support.errors import QuadTerraError
from .colors import from_hex
from .material import Material
from .textures import TextureSet

# The average colour, the average roughness, and the metres that an image covers.
_NATURAL = {
    "grass": (0x5F6F3B, 0.92, 2.5),
    "rock": (0x78726A, 0.9, 7.0),
    "sand": (0xC0AE8A, 0.9, 3.0),
    "snow": (0xE8ECF2, 0.6, 5.0),
    "dirt": (0x6F604A, 0.95, 2.5),
    "road": (0x5C5853, 0.85, 3.0),
}


@checked
def natural_material(name: str) -> Material:
    """Grass, rock, sand, snow, dirt or road, with its textures."""
    if name not in _NATURAL:
        raise QuadTerraError(f"There is no natural material {name!r}", ", ".join(_NATURAL))
    color, roughness, size = _NATURAL[name]
    return Material((*from_hex(color), 1.0), name, roughness, textures=TextureSet(name, size))
