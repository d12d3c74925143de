"""The images that a material repeats over the ground."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from ..support.arguments import as_type
from ..support.errors import QuadTerraError

MAPS = "color", "normal", "roughness", "height"
PRESETS = "grass", "rock", "sand", "snow", "dirt", "road"

ReadImage = Callable[[str], bytes]
"""From a checksum to the bytes that it stands for."""


@dataclass(frozen=True)
class TextureImage:
    """A square PNG, which is read only when it is drawn or saved."""

    checksum: str
    name: str = field(compare=False)
    read: Callable[[], bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, png: bytes, name: str) -> Self:
        return cls(hashlib.sha256(png).hexdigest()[:32], name, partial(bytes, png))


@dataclass(frozen=True)
class TextureSet:
    preset: str | None = None
    """One of `PRESETS`, which supplies the maps that have no image."""
    size: float = 2.0
    """The metres that an image covers."""
    shuffle: bool = True
    """Shift the images from patch to patch. That hides the repetition, and breaks up paving."""
    color: TextureImage | None = None
    normal: TextureImage | None = None
    roughness: TextureImage | None = None
    height: TextureImage | None = None

    def __post_init__(self) -> None:
        if self.preset not in (None, *PRESETS):
            raise QuadTerraError(f"There are no textures {self.preset!r}", ", ".join(PRESETS))
        object.__setattr__(self, "size", float(as_type(float, self.size, "The textures' size")))
        object.__setattr__(self, "shuffle", as_type(bool, self.shuffle, "shuffle"))
        if not (self.size > 0 and math.isfinite(self.size)):
            raise QuadTerraError(f"The textures' size is {self.size}", "metres, above 0")
        if not all(isinstance(image, TextureImage) for image in self.images.values()):
            raise QuadTerraError("A texture set was given files or pixels", advice="use textured()")

    @property
    def images(self) -> dict[str, TextureImage]:
        """By the name of their map."""
        return {name: getattr(self, name) for name in MAPS if getattr(self, name) is not None}

    @property
    def pattern(self) -> str:
        """Equal for sets with the same pixels."""
        checksums = [(name, image.checksum) for name, image in self.images.items()]
        return hashlib.sha256(f"{self.preset}{checksums}".encode()).hexdigest()[:16]

    def to_json(self) -> dict[str, Any]:
        images = {name: [image.checksum, image.name] for name, image in self.images.items()}
        return {"preset": self.preset, "size": self.size, "shuffle": self.shuffle, "images": images}

    @classmethod
    def from_json(cls, fields: dict[str, Any], read: ReadImage | None) -> Self | None:
        """Without `read` the images are left out, and None comes back if that leaves nothing."""
        images = {
            name: TextureImage(bytes.fromhex(checksum).hex(), str(label), partial(read, checksum))
            for name, (checksum, label) in fields["images"].items()
            if read
        }
        textures = cls(fields["preset"], fields["size"], fields["shuffle"], **images)
        return textures if images or textures.preset else None
