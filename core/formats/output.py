"""What the writers of all formats share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..meshing.parts import GROUND
from ..settings import ExportSettings
from ..support.folders import Content, Folder, chunks_of
from ..support.steps import Progress
from ..tiles.content import Part
from ..tiles.tileset import Tile, TileSet
from ..tree import Node

PALETTE = "palette.json"


@dataclass(eq=False)
class TileOutput:
    """One export under way."""

    tiles: TileSet
    folder: Folder
    settings: ExportSettings
    sizes: Counter[Node] = field(default_factory=Counter)
    """The bytes written for each tile."""

    def children_first(self) -> Iterator[tuple[Tile, Progress]]:
        for done, tile in enumerate(reversed(list(self.tiles)), 1):
            yield tile, Progress("Writing", done, len(self.tiles))

    def add(self, tile: Tile, suffix: str, data: Content) -> str:
        """Write a file into tiles/ and return its name there, which follows from its content."""
        digest = hashlib.sha256()
        for chunk in chunks_of(data):
            digest.update(chunk)
        name = f"{tile.label}.{digest.hexdigest()[:12]}.{suffix}"
        self.folder.add(f"tiles/{name}", data)
        self.sizes[tile.key] += self.folder.sizes[f"tiles/{name}"]
        return name

    def replace(self, tile: Tile, name: str, data: Content) -> None:
        """Write a file under a name that stays, as engines need."""
        self.folder.replace(name, data)
        self.sizes[tile.key] += self.folder.sizes[name]


def image_name(tile: Tile, part: Part, role: str) -> str:
    """For formats whose files keep their names."""
    owner = tile.label if part.name == GROUND.name else f"{tile.label}_{part.name}"
    return f"{owner}_{role}.{part.images[role].suffix}"


def printable(text: str) -> str:
    """Without the characters that XML, UTF-8 or an engine's strings cannot hold."""
    return re.sub("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
