"""The result of a build. Preview and export see only this, whatever the kind of terrain."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..materials.palette import Palette
from ..meshing.heights.skirts import SIDES, hems, with_skirts
from ..meshing.mesh import Mesh
from ..settings import BuildSettings
from ..terrain.base import Terrain
from ..tree import Node
from .store import Store

Point = tuple[float, float, float]


class Box(NamedTuple):
    """Along the axes, in metres."""

    low: Point
    high: Point

    @classmethod
    def around(cls, points: np.ndarray) -> "Box":
        """`points` is (n, 3)."""
        low, high = ([float(end(axis)) for axis in points.T] for end in (np.min, np.max))
        return cls((low[0], low[1], low[2]), (high[0], high[1], high[2]))

    @property
    def centre(self) -> np.ndarray:
        return np.add(self.low, self.high) / 2

    @property
    def size(self) -> np.ndarray:
        return np.subtract(self.high, self.low)


class Texture(NamedTuple):
    data: bytes
    suffix: str
    """"png" or "jpg"."""


@dataclass(frozen=True)
class Tile:
    key: Node
    box: Box
    """Holds the tile's geometry, skirts included, and that of all its descendants."""
    error: float
    """A measured bound in metres, never below a child's."""
    triangle_count: int
    mesh_key: str
    """Names the tile's arrays in the store."""
    textures_key: str | None = None
    children: tuple[Node, ...] = ()
    traits: tuple[str, ...] = ()
    skirts: tuple[float, ...] = ()
    """How deep a height tile's skirt hangs on each side."""
    leans: tuple[float, ...] = ()
    """On the globe, how far each skirt's hem reaches out under the neighbour."""

    @property
    def label(self) -> str:
        """Level, x and y, for the names of files and objects."""
        return "_".join(map(str, self.key))


@dataclass(frozen=True, eq=False)
class TileSet:
    """A tree of tiles. Meshes and textures are fetched from the store when asked for."""

    tiles: Mapping[Node, Tile]
    store: Store
    name: str
    kind: str
    palette: Palette
    settings: BuildSettings
    """As given: None stays None."""
    max_error: float
    """What the finest tiles keep to."""
    origin: tuple[float, float]
    """Where tile (0, 0) of every level begins, in the terrain's flat frame."""
    span: tuple[float, float]
    """The size of a tile of level 0, in metres."""
    transform: np.ndarray | None = None
    """(4, 4) from the tiles' frame to Earth-centred coordinates; None unless on the globe."""
    terrain: Terrain | None = None
    """The terrain as it was built, for an export that needs other settings."""
    computed: Counter[str] = field(default_factory=Counter)
    """How many jobs of each kind the build ran, and did not find in the store."""

    def __iter__(self) -> Iterator[Tile]:
        """Parents before their children."""
        return (self.tiles[key] for key in sorted(self.tiles, key=lambda k: (-k.level, k.y, k.x)))

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def root(self) -> Tile:
        return self.tiles[self._root_key]

    @property
    def depth_count(self) -> int:
        return 1 + max(map(self.depth, self.tiles.values()))

    def depth(self, tile: Tile) -> int:
        return self._root_key.level - tile.key.level

    def children(self, tile: Tile) -> list[Tile]:
        return [self.tiles[key] for key in tile.children]

    def at_depth(self, depth: int) -> list[Tile]:
        """The whole terrain at one depth: its tiles, and coarser ones that have no children."""
        return [
            tile
            for tile in self
            if self.depth(tile) == depth or (self.depth(tile) < depth and not tile.children)
        ]

    def leaves(self) -> list[Tile]:
        return [tile for tile in self if not tile.children]

    def square(self, key: Node) -> tuple[float, float, float, float]:
        """A tile's whole square in the flat frame, filled or not: west, south, east, north."""
        width, height = (length * (1 << key.level) for length in self.span)
        west, south = self.origin[0] + key.x * width, self.origin[1] + key.y * height
        return west, south, west + width, south + height

    def mesh(self, tile: Tile) -> Mesh:
        arrays = self.store[tile.mesh_key]
        mesh = replace(Mesh.from_arrays(arrays), error=tile.error)
        return with_skirts(mesh, hems(arrays, tile.skirts, tile.leans))

    def textures(self, tile: Tile) -> dict[str, Texture]:
        """The tile's images, of "color" (sRGB) and "normal" (tangent space, as in glTF)."""
        if not tile.textures_key:
            return {}
        return {
            name.split(".")[0]: Texture(arrays[name].tobytes(), name.split(".")[1])
            for arrays in (self.store[tile.textures_key], self.store[tile.mesh_key])
            for name in arrays
            if "." in name
        }

    @cached_property
    def _root_key(self) -> Node:
        return max(self.tiles)


def nested(tiles: Mapping[Node, Tile]) -> dict[Node, Tile]:
    """Link tiles to their children, and widen each one's box, error and traits to hold theirs."""
    linked: dict[Node, Tile] = {}
    for key in sorted(tiles):
        children = [linked[child] for child in key.children() if child in linked]
        family = [tiles[key], *children]
        linked[key] = replace(
            tiles[key],
            box=Box.around(np.concatenate([member.box for member in family])),
            error=max(member.error for member in family),
            children=tuple(child.key for child in children),
            traits=tuple(sorted({trait for member in family for trait in member.traits})),
        )
    return linked


def facing(keys: Collection[Node]) -> Iterator[tuple[Node, int, Node]]:
    """(tile, side, coarser tile) for each pair of different levels that can share that side."""
    for key in keys:
        for side, step in SIDES.items():
            ours, theirs = key.parent(), key.moved(*step).parent()
            while ours != theirs and ours in keys:
                if theirs in keys:
                    yield key, side, theirs
                ours, theirs = ours.parent(), theirs.parent()
