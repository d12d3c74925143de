"""What height terrain and voxel terrain have in common."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from ..materials.palette import Palette
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..tree import Rect
from .georeference import Georeference
from .origins import MATERIALS_READ, SourceFiles
from .stack.layer import TerrainLayer
from .stack.maps import EROSION_MAPS, map_fingerprint, strongest_map
from .stack.patches import Ground
from .stack.stacking import Stack
from .stack.water import Waters
from .storage import blends, channels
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
    base: Regions = field(default_factory=Regions)
    """What lies beneath the layers. Sources, and edits that name no layer, write here."""
    layers: list[TerrainLayer] = field(default_factory=list)
    """Bottom first."""
    palette: Palette = field(default_factory=Palette)
    georeference: Georeference | None = None
    defaults: dict[str, Any] = field(default_factory=dict)
    """What was noted as it was made, such as how it was read. A build takes nothing from it."""
    notices: list[str] = field(default_factory=list)
    """What the reader assumed, for the user to see."""
    foundation: "Terrain | None" = field(default=None, repr=False)
    """The ground on which the sources were laid, unless the first of them made it."""
    sources: list[SourceFiles] | None = field(default=None, init=False, repr=False)
    """The files of the base; None if it holds more than they and hand edits. It is not stored."""
    _stack: Stack = field(default_factory=Stack, init=False, repr=False)

    @property
    def regions(self) -> Regions:
        """The base with the layers applied. It is only to be read, unless there are none."""
        shapes = [self._checked(layer).shapes_ground for layer in self.layers]
        return self._stack.regions(self) if any(shapes) else self.base

    def ground(self, count: int) -> Ground:
        """What the layer with this index finds beneath it."""
        return self._stack.ground(self, count)

    def beneath(self, count: int) -> Self:
        """A copy with only the lowest so many layers."""
        lower = self.copy()
        del lower.layers[count:]
        return lower

    def rebase(self, other: Self) -> None:
        """Become like another terrain in all but the layers."""
        vars(self).update(vars(other), layers=self.layers, _stack=self._stack)

    def layer_index(self, layer: TerrainLayer | int) -> int:
        """A layer is found also after it was edited or given other settings."""
        if isinstance(layer, TerrainLayer):
            for index in reversed(range(len(self.layers))):
                if self._checked(self.layers[index]).lineage is layer.lineage:
                    return index
            raise QuadTerraError(f"{layer.title} is no layer of {self.name}", advice="add it first")
        if not -len(self.layers) <= layer < len(self.layers):
            raise QuadTerraError(f"{self.name} has {len(self.layers)} layers, and no layer {layer}")
        return layer % len(self.layers)

    def _remap_references(self, table: np.ndarray) -> None:
        """Those of the layers, and of the sources for when they are read again."""
        self.layers[:] = [layer.remapped(table) for layer in self.layers]
        read = self.defaults.get(MATERIALS_READ, {})
        read |= {key: int(table[index]) for key, index in read.items() if index < len(table)}

    def _checked(self, layer: object) -> TerrainLayer:
        name = type(layer).__name__
        if not isinstance(layer, TerrainLayer):
            raise QuadTerraError(f"A layer is a {name}", "one of those in core.layers")
        if self.kind not in layer.terrain_kinds:
            kinds = " or ".join(layer.terrain_kinds)
            raise QuadTerraError(f"{self.name} is made of {self.kind}", f"{kinds} for a {name}")
        return layer

    @property
    def leaf_count(self) -> int:
        return sum(entry.leaves.get(self.kind, 0) for entry in self.regions.entries.values())

    @property
    def cell_rect(self) -> Rect:
        """The cells of level 0 that its meshes span."""
        return self.bounds

    def fingerprint(self, rect: Rect, level: int = 0, channel: str | None = None) -> str:
        """Differs whenever a window of these samples may. It is made of regions' checksums.

        `channel` is "materials", "detail", "water" or a map's name, and None for the shape.
        """
        if channel in EROSION_MAPS:
            return map_fingerprint(self.layers, channel, rect, level)
        if channel == "water":
            return Waters(self).fingerprint(rect, level) + self.fingerprint(rect, level)
        return f"{self.bounds}{self.regions.fingerprint(channel or self.kind, rect, level)}"

    def extend(self, span: Rect) -> None:
        """Widen the bounds to hold these samples or columns."""
        self.bounds = span if self.bounds.is_empty else self.bounds.union(span)

    def copy(self) -> Self:
        """A terrain that later edits to this one leave alone. The regions are shared."""
        _ = self.regions  # Laid once for both, with the materials that the layers bring.
        shared = {id(part): part for part in (self.foundation, *(self.sources or ()))}
        twin = copy.deepcopy(self, shared | {id(self.base): self.base.copy()})
        twin.layers = list(twin.layers)  # A user may have assigned a tuple.
        return twin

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
        """uint16: the strongest palette index, or 0. None if the terrain has no materials."""

    def material_weights(self, rect: Rect, level: int = 0) -> dict[int, np.ndarray]:
        """float32 from 0 to 1, for each palette index that occurs there.

        A sample has four at most. They add up to 1, or to less where the ground is partly bare.
        """
        indices = self.material_window(rect, level)
        return {} if indices is None else blends.weights_of(blends.pure(indices))

    def detail_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """uint8, 255 where the error is to be tightest; None if no detail is painted there."""
        return None

    @checked
    def map_window(self, name: str, rect: Rect, level: int = 0) -> np.ndarray:
        """Erosion's "flow", "wear" or "deposit": float32 from 0 to 1, and 0 where there is none."""
        return strongest_map(self.layers, name, rect, level)

    @checked
    def water_window(self, rect: Rect, level: int = 0) -> np.ndarray | None:
        """The water's surface: float32 metres, NaN where it is dry. None if all is dry."""
        return Waters(self).window(rect, level)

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
