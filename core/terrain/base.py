"""What height terrain and voxel terrain have in common."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ..materials.palette import Palette
from ..support.errors import QuadTerraError
from ..tree import Rect
from .georeference import Georeference
from .storage import channels
from .storage.regions import Regions


@dataclass(eq=False, kw_only=True)
class Terrain(ABC):
    """Rectangles count samples at the level that goes with them. Arrays are indexed [y, x]."""

    kind: ClassVar[str]
    """Its name in files and messages, and that of the tree which holds its shape."""

    name: str = "terrain"
    cell_size: tuple[float, float] = (1.0, 1.0)
    """Metres east and north. Sample (i, j) lies at x = i * cell_size[0], y = j * cell_size[1]."""
    bounds: Rect = Rect(0, 0, 0, 0)  # noqa: RUF009 (a tuple)
    """The samples or columns of level 0 that the terrain spans."""
    regions: Regions = field(default_factory=Regions)
    palette: Palette = field(default_factory=Palette)
    georeference: Georeference | None = None
    defaults: dict[str, Any] = field(default_factory=dict)
    """What was noted as it was made, such as how it was read. A build takes nothing from it."""
    notices: list[str] = field(default_factory=list)
    """What the reader assumed, for the user to see."""

    @property
    def leaf_count(self) -> int:
        return sum(entry.leaves.get(self.kind, 0) for entry in self.regions.entries.values())

    @property
    def cell_rect(self) -> Rect:
        """The cells of level 0 that its meshes span."""
        return self.bounds

    def fingerprint(self, rect: Rect, level: int = 0, channel: str | None = None) -> str:
        """Differs whenever a window of these samples may. It is made of regions' checksums.

        `channel` is "materials" or "detail" for those windows, and None for the shape.
        """
        return f"{self.bounds}{self.regions.fingerprint(channel or self.kind, rect, level)}"

    def extend(self, span: Rect) -> None:
        """Widen the bounds to hold these samples or columns."""
        self.bounds = span if self.bounds.is_empty else self.bounds.union(span)

    def copy(self) -> Self:
        """A terrain that later edits to this one leave alone. The regions are shared."""
        return copy.deepcopy(self, {id(self.regions): self.regions.copy()})

    @classmethod
    def check_kind(cls, terrain: object) -> Self:
        """The terrain, unless an operation for this kind cannot take it."""
        if not isinstance(terrain, Terrain):
            raise QuadTerraError(f"A {type(terrain).__name__} was given", "a terrain")
        if not isinstance(terrain, cls):
            raise QuadTerraError(f"{terrain.name} is made of {terrain.kind}", cls.kind)
        return terrain

    @abstractmethod
    def window(self, rect: Rect, level: int = 0) -> np.ndarray:
        """The heights seen from above: float32 metres, NaN where void."""

    @abstractmethod
    def material_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """uint16 palette indices, 0 where there is none; None if the terrain has no materials."""

    def detail_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """uint8, 255 where the error is to be tightest; None if no detail is painted there."""
        return None

    def fidelity_window(self, rect: Rect, level: int = 0) -> np.ndarray:
        """uint8 per node: that of the data it lies in, or else the lowest of its children's."""
        return channels.fidelities(self.regions, rect, level)

    @abstractmethod
    def height_range(self) -> tuple[float, float] | None:
        """The lowest and the highest point, in metres; None if all is void."""

    @abstractmethod
    def remap_materials(self, table: np.ndarray) -> None:
        """Turn each index i into table[i], as after merging or removing palette entries."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `quadterra info` reports."""
