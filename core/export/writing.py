"""What the writers of all formats share."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..folders import Folder
from ..meshing.parts import Shadings
from ..settings import ExportSettings
from ..steps import Progress
from ..tiles.tileset import Tile, TileSet
from ..tree import Node


@dataclass(eq=False)
class Writing:
    """One export under way."""

    tiles: TileSet
    folder: Folder
    settings: ExportSettings
    sizes: Counter[Node] = field(default_factory=Counter)
    """The bytes written for each tile."""

    @cached_property
    def shadings(self) -> Shadings:
        return Shadings(self.tiles.palette)

    def children_first(self) -> Iterator[tuple[Tile, Progress]]:
        for done, tile in enumerate(reversed(list(self.tiles)), 1):
            yield tile, Progress("Writing", done, len(self.tiles))

    def add(self, tile: Tile, suffix: str, data: bytes) -> str:
        """Write a file into tiles/ and return its name there, which follows from its content."""
        name = f"{tile.label}.{hashlib.sha256(data).hexdigest()[:12]}.{suffix}"
        self.folder.add(f"tiles/{name}", data)
        self.sizes[tile.key] += len(data)
        return name

    def about(self) -> dict[str, Any]:
        """What reading the export back needs to know, beyond its tiles."""
        tiles = self.tiles
        unstored = {"workers", "scheduler"}
        return {
            "name": tiles.name,
            "kind": tiles.kind,
            "max_error": tiles.max_error,
            "origin": tiles.origin,
            "span": tiles.span,
            "building": {n: v for n, v in tiles.settings.changed().items() if n not in unstored},
            "reading": tiles.terrain.defaults.get("reading", {}) if tiles.terrain else {},
        }
