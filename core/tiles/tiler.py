"""What each kind of terrain has one of: it builds, previews, checks and makes collision."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from ..materials.palette import Palette
from ..meshing.mesh import Mesh
from ..settings import BuildSettings
from ..support.steps import Steps
from ..terrain.base import Terrain
from ..tree import Node, Rect
from .content import GridStandIn
from .globe import Globe
from .grid import Grid
from .runner import Runner

if TYPE_CHECKING:
    from .tileset import Tile, TileSet

MAX_STAND_IN_CELLS = 256
"""Along the side of a grid that stands in for a tile."""

Kind = TypeVar("Kind", bound=Terrain)


@dataclass(eq=False)
class Tiler(ABC, Generic[Kind]):
    """It only reads its terrain."""

    least_data: ClassVar[str]
    """The least that can be meshed, in words."""
    sample_cost: ClassVar[int] = 1
    """The work for a sample or a column, relative to one of heights."""
    has_coarse_stand_ins: ClassVar[bool]
    """Otherwise only tiles of level 0 have one."""

    terrain: Kind
    settings: BuildSettings
    grid: Grid
    automatic: dict[str, Any] = field(default_factory=dict)
    """What is worked out from the data, as JSON values. What it holds already is kept."""
    notices: list[str] = field(default_factory=list)

    @classmethod
    def tile_size(cls, terrain: Kind, settings: BuildSettings, automatic: dict[str, Any]) -> int:
        """The one that suits the data, for settings that give none."""
        return 256

    @abstractmethod
    def build(self, runner: Runner) -> Steps[tuple[dict[Node, "Tile"], float]]:
        """The tiles, not yet linked, and the error that the finest ones keep to."""

    @abstractmethod
    def check(self, tiles: "TileSet") -> Steps[list[str]]:
        """A sentence for each promise that these tiles break, judged by their triangles."""

    @abstractmethod
    def stand_in(self, key: Node) -> Mesh | GridStandIn:
        """A tile as the terrain is now, quickly enough to follow a brush until the next build."""

    @cached_property
    def globe(self) -> Globe | None:
        return Globe.of(self.terrain, self.settings) if self.settings.placement == "globe" else None

    @property
    def transform(self) -> np.ndarray | None:
        """(4, 4) from the tiles' frame to Earth-centred coordinates."""
        return self.globe and self.globe.transform

    @property
    def palette(self) -> Palette:
        """The one that the tiles' materials count in."""
        return self.terrain.palette

    @property
    def vertex_step(self) -> tuple[float, float, float] | None:
        """The metres of which every vertex is a whole multiple, if there are such."""
        return None

    @cached_property
    def needs_places(self) -> bool:
        """Would `check` be unable to tell from a vertex which sample it is?"""
        return False

    def affordable_workers(self, wanted: int) -> int:
        return wanted

    def backlog(self, workers: int) -> int:
        """How many jobs, with their inputs, may wait in memory."""
        return 4 * workers

    def hidden_collision(self, key: Node, passable: np.ndarray) -> Mesh | None:
        """Of a tile of level 0: faces that collide and are not drawn. `passable` is by material."""
        return None

    def slopes(self, key: Node) -> tuple[np.ndarray, np.ndarray] | None:
        """dz/dx and dz/dy across a tile, with row 0 to the south, if its images show relief."""
        return None

    def attachments(self, traits: tuple[str, ...]) -> dict[str, bytes]:
        """By name, the files that go with every export of tiles that have these traits."""
        return {}

    def lattice(self, key: Node) -> tuple[Rect, int]:
        """The samples that stand for a tile seen from above, and their level."""
        level = key.level + ((self.grid.size - 1) // MAX_STAND_IN_CELLS).bit_length()
        square, (*_, east, north) = self.grid.square(key), self.terrain.bounds
        cells = square._replace(x1=min(square.x1, east - 1), y1=min(square.y1, north - 1))
        x0, y0, x1, y1 = cells.at_level(level)
        return Rect(x0, y0, max(x1, x0) + 1, max(y1, y0) + 1), level
