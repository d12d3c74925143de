"""What the writers of all formats share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ..layers.models import ModelMaterial
from ..settings import ExportSettings
from ..support.folders import Content, Folder, chunks_of
from ..support.steps import Progress
from ..tiles.tileset import Tile, TileSet
from ..tree import Node
from .instancing import Instancer

PALETTE = "palette.json"
PLACES = "instances.csv"
ATTACHMENTS = PALETTE, PLACES, "marks.json", "terrain.json"


@dataclass(eq=False)
class TileOutput:
    """One export under way."""

    tiles: TileSet
    folder: Folder
    settings: ExportSettings
    sizes: Counter[Node] = field(default_factory=Counter)
    """The bytes written for each tile."""
    attached: dict[str, str] = field(default_factory=dict)
    """Where each attachment is, by its fixed name. The entry file must say so."""
    copies: dict[str, bytes | None] = field(default_factory=lambda: dict.fromkeys(ATTACHMENTS))
    _images: dict[tuple[str, bytes], str] = field(default_factory=dict)

    @cached_property
    def instancer(self) -> Instancer:
        return Instancer(self.tiles)

    def children_first(self) -> Iterator[tuple[Tile, Progress]]:
        for done, tile in enumerate(reversed(list(self.tiles)), 1):
            yield tile, Progress("Writing", done, len(self.tiles))

    def add(self, tile: Tile, suffix: str, data: Content) -> str:
        """Write a file of a tile into tiles/, and return its name there."""
        name = self.add_shared(tile.label, suffix, data)
        self.sizes[tile.key] += self.folder.sizes[f"tiles/{name}"]
        return name

    def add_shared(self, stem: str, suffix: str, data: Content) -> str:
        """The name follows from the content, so no file that the old entry names ever changes."""
        digest = hashlib.sha256()
        for chunk in chunks_of(data):
            digest.update(chunk)
        name = f"{stem}.{digest.hexdigest()[:12]}.{suffix}"
        self.folder.add(f"tiles/{name}", data)
        return name

    def add_image(self, material: ModelMaterial, role: str) -> str:
        """One of a model's. Materials that share it share the file."""
        data, suffix = material.images[role], material.suffix(role)
        if (role, data) not in self._images:
            self._images[role, data] = self.add_shared(role, suffix, data)
        return self._images[role, data]

    def attach(self, name: str, data: bytes) -> None:
        """Write a file that users' programs also find under a fixed name, beside the entry."""
        stem, suffix = name.split(".")
        self.attached[name], self.copies[name] = (
            f"tiles/{self.add_shared(stem, suffix, data)}",
            data,
        )


def printable(text: str) -> str:
    """Without the characters that XML, UTF-8 or an engine's strings cannot hold."""
    return re.sub("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
