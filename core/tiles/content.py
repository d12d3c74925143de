"""What a tile holds, as writers and previews get it."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..meshing.heights.skirts import Rim
from ..meshing.mesh import Mesh
from ..meshing.parts import Shading


class Texture(NamedTuple):
    data: bytes
    suffix: str
    """"png" or "jpg"."""


Images = dict[str, Texture]
"""By role: "color" (sRGB) and "normal" (tangent space, as in glTF)."""


class Splat(NamedTuple):
    """Where the ground shader puts each textured material of a tile."""

    materials: tuple[int, ...]
    """Palette indices."""
    weights: tuple[Texture, ...]
    """RGBA with four materials each, laid out as the tile's other images are."""


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles that are drawn alike."""

    shading: Shading
    mesh: Mesh
    """It has normals. Its colours come from the images, `vertex_materials` or the shading."""
    images: Images = field(default_factory=dict)
    places: np.ndarray | None = None
    """(n, 2): each vertex's column and row in the source, where its position does not tell."""

    @property
    def name(self) -> str:
        """No two parts of a tile share one."""
        return self.shading.name


class Collision(NamedTuple):
    """What a player stands on."""

    drawn: dict[str, np.ndarray]
    """By the name of a part, the (m, 3) triangles of it that collide."""
    hidden: Mesh | None
    """The faces that collide and are not drawn, such as the one under a flower."""


@dataclass(frozen=True, eq=False)
class TileContent:
    parts: tuple[Part, ...]
    collision: Collision | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Baked:
    """What a store has under a tile's `textures_key`."""

    images: Images = field(default_factory=dict)
    splat: Splat | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Meshed(Baked):
    """What a store has under a tile's `mesh_key`. A tiler may add fields for its own use."""

    mesh: Mesh
    rims: tuple[Rim, ...] = ()
    """For each side, where a skirt can be hung."""
    places: np.ndarray | None = None
    """(2, n) int32: the source's column and row at each vertex of a height mesh."""


class GridStandIn(NamedTuple):
    """A tile's samples as they are, (rows, columns, 3) each."""

    points: np.ndarray
    """NaN where void."""
    colors: np.ndarray
    """uint8 sRGB"""
    materials: tuple[int, ...] = ()
    weights: tuple[np.ndarray, ...] = ()
    """As in a `Splat`, but pixels."""
