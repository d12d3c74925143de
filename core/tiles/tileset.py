"""The result of a build. Preview and export see only this, whatever the kind of terrain."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..layers.models import SceneModel
from ..materials.palette import Palette
from ..meshing.heights.skirts import SIDES, hems, with_skirts
from ..meshing.mesh import Mesh
from ..meshing.parts import Shadings
from ..settings import BuildSettings
from ..support.arguments import checked
from ..terrain.base import Terrain
from ..tree import Node
from .collision import Collider
from .content import Baked, Images, Meshed, Part, Splat, TileContent
from .scatter.batches import Stander, step_of
from .scatter.planting import Planting
from .scatter.thinning import InstanceGroup, grouped
from .store import Store, fetch
from .tiler import Tiler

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


@dataclass(frozen=True)
class Tile:
    key: Node
    box: Box
    """Holds the tile's geometry, skirts included, and that of all its descendants."""
    error: float
    """A measured bound in metres, never below a child's."""
    triangle_count: int
    mesh_key: str
    """Names the tile's `Meshed` in the store."""
    textures_key: str | None = None
    children: tuple[Node, ...] = ()
    traits: tuple[str, ...] = ()
    skirts: tuple[float, ...] = ()
    """How deep a height tile's skirt hangs on each side."""
    leans: tuple[float, ...] = ()
    """On the globe, how far each skirt's hem reaches out under the neighbour."""
    part_keys: tuple[str, ...] = ()
    """Each names a further `Part` in the store, such as water."""
    instances_key: str | None = None

    @property
    def store_keys(self) -> list[str]:
        keys = self.mesh_key, self.textures_key, self.instances_key, *self.part_keys
        return [key for key in keys if key]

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
    matrix: np.ndarray | None = None
    """(4, 4) from the terrain's frame to that of flat tiles, if these were moved or scaled."""
    rounding: float = 0.0
    """The metres by which such a move may have blurred their vertices."""
    models: Mapping[str, SceneModel] = field(default_factory=dict)
    """What the tiles' instances show, by name. A scatter that has no model is missing."""
    plantings: tuple[Planting, ...] = ()
    """One for each scatter."""
    automatic: Mapping[str, Any] = field(default_factory=dict)
    """What the build worked out from the data, for a quick rebuild to keep."""
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The settings that read the source."""
    notices: tuple[str, ...] = ()
    detail_mask: np.ndarray | None = None
    """The setting, if it was given as an array."""
    tiler: Tiler | None = None
    """The one that built them. Tiles that were read from a file have none."""
    computed: Counter[str] = field(default_factory=Counter)
    """How many jobs of each kind the build ran, and did not find in the store."""

    def __iter__(self) -> Iterator[Tile]:
        """Parents before their children."""
        return (self.tiles[key] for key in sorted(self.tiles, key=lambda k: (-k.level, k.y, k.x)))

    def __len__(self) -> int:
        return len(self.tiles)

    @property
    def terrain(self) -> Terrain | None:
        """The terrain as it was built."""
        return self.tiler and self.tiler.terrain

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

    def content(self, tile: Tile, *, collision: bool = False) -> TileContent:
        """All that a tile draws but its instances, and on request what collides."""
        images, places = self.textures(tile), self.places(tile) if self._needs_places else None
        parts = [Part(*pair, images, places) for pair in self.shadings.split(self.mesh(tile))]
        for key in tile.part_keys:
            part = fetch(self.store, key, Part)
            parts.append(Part(part.shading, part.mesh, part.images))
        solid = self._collider.collision(tile.key, parts) if collision else None
        return TileContent(tuple(parts), solid)

    def mesh(self, tile: Tile) -> Mesh:
        """The terrain's own surface, in one piece."""
        meshed = fetch(self.store, tile.mesh_key, Meshed)
        mesh = replace(meshed.mesh, error=tile.error)
        return with_skirts(mesh, hems(meshed.rims, tile.skirts, tile.leans))

    def textures(self, tile: Tile) -> Images:
        """The images of `mesh`."""
        keys = (tile.textures_key, tile.mesh_key) if tile.textures_key else ()
        return {n: image for k in keys for n, image in fetch(self.store, k, Baked).images.items()}

    def splat(self, tile: Tile) -> Splat | None:
        """What the ground shader needs, if materials with textures lie on the tile."""
        return fetch(self.store, tile.textures_key, Baked).splat if tile.textures_key else None

    @checked
    def instances(self, tile: Tile) -> dict[str, np.ndarray]:
        """By the name of one of `models`, (n, 4, 4) matrices in the tiles' frame.

        A tile without children has all of a scatter's, and a coarse one those that its distance
        calls for. Any first few are spread evenly.
        """
        key = tile.instances_key
        found = dict(fetch(self.store, key, dict[str, np.ndarray])) if key else {}
        for planting in self.plantings:
            found |= self._stander.instances(self, tile, planting)
        return found

    def instance_groups(self, tile: Tile) -> dict[str, InstanceGroup]:
        """`instances`, with a way to thin them further: flat ground has large tiles."""
        owners = {name: planting for planting in self.plantings for name in planting.names}
        return {
            name: grouped(matrices, step_of(tile, owner), owner.full_distance)
            if (owner := owners.get(name))
            else InstanceGroup(matrices, np.array(Box.around(matrices[:, :3, 3])))
            for name, matrices in self.instances(tile).items()
        }

    @property
    def store_keys(self) -> set[str]:
        places = (key for planting in self.plantings for key in planting.blocks.values())
        return {key for tile in self.tiles.values() for key in tile.store_keys}.union(places)

    def places(self, tile: Tile) -> np.ndarray | None:
        """(n, 2): the source's column and row at each vertex of `mesh`, if they were noted."""
        meshed = fetch(self.store, tile.mesh_key, Meshed)
        if meshed.places is None:
            return None
        carrier = replace(meshed.mesh, uvs=meshed.places.T)
        return with_skirts(carrier, hems(meshed.rims, tile.skirts)).uvs

    def slopes(self, tile: Tile) -> tuple[np.ndarray, np.ndarray] | None:
        """As `Tiler.slopes`, for a format that has no normal maps."""
        return self.tiler and self.tiler.slopes(tile.key)

    def attachments(self) -> dict[str, bytes]:
        """By name, the files that go with every export."""
        return self.tiler.attachments(self.root.traits) if self.tiler else {}

    @property
    def vertex_step(self) -> Point | None:
        """The metres of which every vertex is a whole multiple, if there are such."""
        return self.tiler and self.tiler.vertex_step

    @cached_property
    def shadings(self) -> Shadings:
        return Shadings(self.palette)

    @cached_property
    def _stander(self) -> Stander:
        return Stander()

    @cached_property
    def _collider(self) -> Collider:
        return Collider(self.palette, self.tiler)

    @property
    def _needs_places(self) -> bool:
        return self.tiler.needs_places if self.tiler else self.transform is not None

    @cached_property
    def _root_key(self) -> Node:
        return max(self.tiles)


def nested(tiles: Mapping[Node, Tile]) -> dict[Node, Tile]:
    """Link tiles to their children, and widen each one's box, error and traits to hold theirs."""
    linked: dict[Node, Tile] = {}
    for key in sorted(tiles):
        children = [linked[child] for child in key.children() if child in linked]
        if not children:
            linked[key] = tiles[key]
            continue
        family = [tiles[key], *children]
        low, high = (zip(*ends, strict=True) for ends in zip(*(t.box for t in family), strict=True))
        linked[key] = replace(
            tiles[key],
            box=Box(tuple(map(min, low)), tuple(map(max, high))),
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
