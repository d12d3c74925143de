"""What the writers of all formats share."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..meshing.parts import Shadings
from ..settings import ExportSettings
from ..support.folders import Content, Folder, chunks_of
from ..support.steps import Progress
from ..tiles.grid import Grid
from ..tiles.tileset import Tile, TileSet
from ..tree import Node

PALETTE = "palette.json"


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

    @cached_property
    def grid(self) -> Grid:
        """For going back to the terrain, which the tiles must have."""
        tiles, size = self.tiles, self.tiles.settings.tile_size
        assert tiles.terrain
        x, y = (
            round(n / cell) for n, cell in zip(tiles.origin, tiles.terrain.cell_size, strict=True)
        )
        return Grid(size, (x, y), Grid.of(tiles.terrain.copy(), size).cells, tiles.root.key)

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

    def about(self) -> dict[str, Any]:
        """What reading the export back needs to know, beyond its tiles."""
        tiles = self.tiles
        unstored = {"workers", "scheduler", "placement"}
        return {
            "name": tiles.name,
            "kind": tiles.kind,
            "max_error": tiles.max_error,
            "origin": tiles.origin,
            "span": tiles.span,
            "building": {n: v for n, v in tiles.settings.changed().items() if n not in unstored},
            "reading": tiles.terrain.defaults.get("reading", {}) if tiles.terrain else {},
        }


def facts(tile: Tile) -> dict[str, Any]:
    """What reading a tile back needs to know, beyond its box, error and mesh."""
    traits = {"traits": tile.traits} if tile.traits else {}
    return {"key": tile.key, "triangles": tile.triangle_count, **traits}


def printable(text: str) -> str:
    """Without the characters that XML, UTF-8 or an engine's strings cannot hold."""
    return re.sub("[\0-\b\v-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
