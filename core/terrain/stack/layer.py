"""What every kind of layer has. docs/architecture.md tells how to add a kind."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from ...materials.material import Material
from ...materials.palette import Palette
from ...settings.base import Settings, setting
from ...support.errors import QuadTerraError
from ...support.steps import Steps
from ..storage.region import Region
from .fields import Field
from .patches import Ground, RegionPatch, wrapped

if TYPE_CHECKING:
    from ..base import Terrain


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TerrainLayer(Settings):
    """An immutable recipe. A kind is a subclass with `@dataclass(frozen=True, eq=False)`.

    Its docstring's first line is its tooltip. Fields declared with `setting` become its
    properties in Blender; one with the unit "material" is a palette index. Its other fields are
    data: arrays, instances of `Field`, what JSON holds, and dicts and lists of those.
    """

    kinds: ClassVar[dict[str, type["TerrainLayer"]]] = {}
    """Each subclass by its name, except those declared with `abstract=True`."""
    icon: ClassVar[str] = "RENDERLAYERS"
    """One of Blender's."""
    follows: ClassVar[str] = ""
    """What it takes its data from in Blender: "curve", "object" or nothing."""
    terrain_kinds: ClassVar[tuple[str, ...]] = ("heights",)
    shapes_ground: ClassVar[bool] = True
    """If not, it only adds to the tiles, and baking down leaves it in the list."""
    default_material: ClassVar[Material | None] = None
    """What it paints while its setting `material` is None."""
    paintable: ClassVar[tuple[str, ...]] = ("mask",)
    """Its fields that `edits.paint_mask` may paint. The Mask brush paints the first."""

    name: str = setting("", "Name the layer")
    visible: bool = setting(True, "Let the layer take effect")
    opacity: float = setting(1.0, "Fade the layer's effect", low=0, high=1)
    mask: Field = field(default=Field(1), repr=False)
    """Fades it at each sample, from 0 to 1."""
    lineage: object = field(default_factory=object, repr=False)
    """Shared with the layers that are made from this one by `replace`. It is not stored."""

    __eq__, __hash__ = object.__eq__, object.__hash__  # pyright: ignore[reportAssignmentType]

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            cls.kinds[cls.__name__] = cls

    def __new__(cls, *args: Any, **keywords: Any) -> Self:
        for name in keywords.keys() - cls.__dataclass_fields__.keys():
            known = " or ".join(option.name for option in cls.options())
            raise QuadTerraError(f"A {cls.__name__} has no setting {name!r}", known)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        super().__post_init__()
        arrays: list[Region] = []
        for name, value in self.data.items():
            object.__setattr__(self, name, _frozen(value, arrays))
        object.__setattr__(self, "_arrays", arrays)
        if not isinstance(self.mask, Field):
            raise QuadTerraError(f"The mask is a {type(self.mask).__name__}", "a Field")

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self.settings, **self.data), ()

    @property
    def title(self) -> str:
        return self.name or type(self).__name__

    @property
    def settings(self) -> dict[str, Any]:
        return {option.name: getattr(self, option.name) for option in self.options()}

    @property
    def data(self) -> dict[str, Any]:
        names = (f.name for f in fields(self) if not f.metadata and f.name != "lineage")
        return {name: getattr(self, name) for name in names}

    def replace(self, **changes: Any) -> Self:
        """The layer with other settings or data, to be assigned in this one's place."""
        return replace(self, **changes)

    def material_in(self, palette: Palette) -> int:
        """The index that it paints. The palette gets its default material if need be."""
        index, default = getattr(self, "material", 0), self.default_material
        if index is None and default:
            named = (n for n, entry in enumerate(palette, 1) if entry.name.lower() == default.name)
            return next(named, 0) or palette.push(default)
        return index or 0

    def patches(self, ground: Ground) -> Iterable[RegionPatch]:
        """What it does to the ground: at most one patch for each region that it reaches."""
        return ()

    def shown_maps(self) -> Mapping[str, Field]:
        """What it gives to `terrain.map_window`, by name."""
        return {}

    def is_stale(self, beneath: "Terrain") -> bool:
        """Is a result that it stores missing, or made from other ground or settings?"""
        return False

    def refreshed(self, beneath: "Terrain") -> Steps[Self]:
        """The layer with its stored result made anew."""
        yield from ()
        return self

    def baked(self, beneath: "Terrain") -> "TerrainLayer | None":
        """What stays in the list once its patches are part of the base."""
        return None if self.shapes_ground else self

    def remapped(self, table: np.ndarray) -> Self:
        """With each palette index i turned into table[i]."""
        indices = {o.name: getattr(self, o.name) for o in self.options() if o.unit == "material"}
        changes = {n: int(table[i]) for n, i in indices.items() if i and i < len(table)}
        return self.replace(**changes) if changes else self


def _frozen(value: Any, arrays: list[Region]) -> Any:
    """With arrays that nobody can change. `arrays` gets their regions, to keep them alive."""
    if isinstance(value, np.ndarray):
        arrays.append(wrapped(value))
        return arrays[-1].arrays["values"]
    if isinstance(value, Mapping):
        return {name: _frozen(part, arrays) for name, part in value.items()}
    if type(value) in (list, tuple):
        return tuple(_frozen(part, arrays) for part in value)
    return value
