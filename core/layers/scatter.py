"""Trees, rocks and the like, spread over the ground. `tiles/scatter` places them."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..materials.palette import Palette
from ..settings.base import setting
from ..support.errors import QuadTerraError
from ..terrain.base import Terrain
from ..terrain.stack.fields import Field
from ..terrain.stack.layer import TerrainLayer
from ..terrain.stack.maps import EROSION_MAPS
from .models import SceneModel, model_data

_LISTS = "materials", "avoid_materials"
_LENGTH: dict[str, Any] = {"low": 0, "high": 1e5, "unit": "m"}
_ANGLE: dict[str, Any] = {"low": 0, "high": 90, "unit": "deg"}


@dataclass(frozen=True, eq=False)
class Scatter(TerrainLayer):
    """Spread an object or a collection over the ground"""

    icon = "OUTLINER_OB_POINTCLOUD"
    follows = "model"
    terrain_kinds = ("heights", "voxels")
    shapes_ground = False

    name: str = setting("", "Name the layer")
    density: float = setting(0.01, "Place this many on a square metre", low=0, high=1e4)
    _: KW_ONLY
    model: SceneModel | Sequence[SceneModel | Mapping[str, Any]] | None = field(
        default=None, repr=False
    )
    """One, or several to choose from at random. They are kept as data: see `models`."""
    salt: int | None = field(default=None, repr=False)
    """From its first name, so that two scatters with one seed do not share their places."""
    spacing: float = setting(0.0, "Keep them at least this far apart", **_LENGTH)
    seed: int = setting(0, "Choose other places", low=0, high=2**31 - 1)
    only_painted: bool = setting(False, "Start with bare ground, and paint where they go")
    materials: str = setting("", "Keep to these materials: names or numbers, with commas")
    avoid_materials: str = setting("", "Keep off these materials: names or numbers, with commas")
    min_height: float | None = setting(None, "Keep above this height", unit="m")
    max_height: float | None = setting(None, "Keep below this height", unit="m")
    height_blend: float = setting(0.0, "Thin them out this far inside those heights", **_LENGTH)
    min_slope: float = setting(0.0, "Keep to ground at least this steep", **_ANGLE)
    max_slope: float = setting(90.0, "Keep to ground at most this steep", **_ANGLE)
    slope_blend: float = setting(0.0, "Thin them out this far inside those slopes", **_ANGLE)
    map: str = setting("none", "Follow one of erosion's maps", choices=("none", *EROSION_MAPS))
    min_map: float = setting(0.0, "Keep to where the map has at least this", low=0, high=1)
    max_map: float = setting(1.0, "Keep to where the map has at most this", low=0, high=1)
    avoid_roads: bool = setting(True, "Keep off roads and river beds")
    avoid_water: bool = setting(True, "Keep out of water")
    clearance: float = setting(
        1.0, "Keep this far from roads, water and holes", low=0, high=100, unit="m"
    )
    area: tuple[float, float, float, float] | None = setting(
        None,
        "Cover this rectangle, and not the terrain without its horizon",
        low=-1e9,
        high=1e9,
        parts=("WEST", "SOUTH", "EAST", "NORTH"),
        unit="m",
    )
    min_scale: float = setting(0.8, "Scale each by at least this", low=1e-4, high=1e4)
    max_scale: float = setting(1.2, "Scale each by at most this", low=1e-4, high=1e4)
    turn: float = setting(360.0, "Turn each at random within this", low=0, high=360, unit="deg")
    lean: float = setting(0.0, "Tilt each at random by up to this", **_ANGLE)
    align: float = setting(0.0, "Stand them upright at 0, square to the ground at 1", low=0, high=1)
    sink: float = setting(0.0, "Push them this far into the ground", low=-1e4, high=1e4, unit="m")
    full_distance: float | None = setting(
        None, "Show all of them within this distance, and fewer beyond", low=1, high=1e9, unit="m"
    )

    def __post_init__(self) -> None:
        given = () if self.model is None else self.model
        models = given if isinstance(given, list | tuple) else [given]
        settled: dict[str, Any] = {
            "model": [model_data(model) for model in models],
            "salt": zlib.crc32(str(self.name).encode()) if self.salt is None else self.salt,
            **{name: _listed(getattr(self, name)) for name in _LISTS},
        }
        if self.only_painted and isinstance(self.mask, Field):
            settled["mask"] = Field(0, self.mask.entries)
        vars(self).update(settled)
        super().__post_init__()

    @cached_property
    def models(self) -> tuple[SceneModel, ...]:
        return tuple(map(SceneModel.from_data, self.data["model"]))

    def replace(self, **changes: Any) -> Self:
        if self.only_painted and not changes.get("only_painted", True):
            changes.setdefault("mask", Field(1, self.mask.entries))
        return super().replace(**changes)

    def indices(self, listed: str, palette: Palette) -> list[int]:
        """The palette entries that one of its lists of materials names."""
        found = []
        for word in _words(listed):
            named = _named(word, palette)
            if not named and word != "0":  # That is what a removed entry becomes.
                names = ", ".join([material.name for material in palette if material.name][:12])
                expected = f"a name or a number from the palette ({names or 'it has no names'})"
                raise QuadTerraError(f"{self.title} names the material {word!r}", expected)
            found += named
        return found

    def remapped(self, table: np.ndarray) -> Self:
        def mapped(word: str) -> str:
            return str(table[int(word)]) if word.isdecimal() and int(word) < len(table) else word

        return self._reworded(mapped)

    def outliving(self, old: Palette, new: Palette) -> Self:
        """With the numbers in `old` for those of its materials' names that `new` lacks."""
        return self._reworded(lambda w: w if _named(w, new) else _listed(_named(w, old)) or w)

    def _reworded(self, mapped: Callable[[str], str]) -> Self:
        lists = {name: list(map(mapped, _words(getattr(self, name)))) for name in _LISTS}
        return self.replace(**lists) if any(lists.values()) else self


def keep_materials(terrain: Terrain, palette: Palette) -> None:
    """Before the terrain gets this palette, in which entries are renamed, merged or removed."""
    for index, layer in enumerate(terrain.layers):
        if isinstance(layer, Scatter):
            terrain.layers[index] = layer.outliving(terrain.palette, palette)


def _named(word: str, palette: Palette) -> list[int]:
    entries = enumerate(palette, 1)
    return [n for n, material in entries if word.lower() in (material.name.lower(), str(n))]


def _listed(materials: Any) -> str:
    materials = "" if materials is None else materials
    is_many = isinstance(materials, list | tuple | np.ndarray)
    return ", ".join(map(str, materials if is_many else [materials]))


def _words(listed: str) -> list[str]:
    return [word.strip() for word in listed.split(",") if word.strip()]
