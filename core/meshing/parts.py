"""A mesh as renderers draw it: a few parts, each of one shading, with colours on the vertices."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..materials import matching
from ..materials.palette import Palette
from .mesh import Mesh

BATCH = 8192
"""The triangles done at once, which fit the cache."""
BARE = 150, 146, 134
"""The sRGB colour of ground that has no material."""


class Shading(NamedTuple):
    name: str
    transparent: bool
    roughness: float
    metalness: float
    emission: float
    """The most of any of its materials."""
    is_faceted: bool = True
    """Of blocks, whose faces are flat and face along the axes."""
    color: tuple[float, float, float, float] = (BARE[0] / 255, BARE[1] / 255, BARE[2] / 255, 1.0)
    """sRGB and alpha of a part that has neither an image nor materials."""
    collides: bool = True

    @property
    def is_double_sided(self) -> bool:
        """Blocks meet other depths at T-junctions. A pinhole there must show rock, not sky."""
        return self.is_faceted and not self.transparent


GROUND = Shading("ground", False, 1.0, 0.0, 0.0, is_faceted=False)
WATER = Shading("water", True, 0.1, 0.0, 0.0, False, (0.1, 0.36, 0.44, 0.75), collides=False)


class Shadings:
    """A palette sorted into at most ten shadings, however large it is."""

    def __init__(self, palette: Palette) -> None:
        self.colors = palette.colors.copy()
        """(len + 1, 4) sRGB and alpha by palette index."""
        self.colors[self.colors[:, 3] == 0] = GROUND.color
        finishes = np.array(
            [(1.0, 0, 0), *((m.roughness, m.metalness, m.emission) for m in palette)]
        )
        self.emissions = finishes[:, 2]
        flags = np.c_[palette.transparent, finishes[:, 1] >= 0.5, finishes[:, 0] < 0.5]
        self._groups = np.where(self.emissions > 0, 8, flags @ [1, 2, 4]).astype(np.uint8)
        self._groups[(self.emissions > 0) & palette.transparent] = 9
        self._shadings = {}
        for group in np.unique(self._groups).tolist():
            members = np.flatnonzero(self._groups == group)
            members = members[members > 0] if members.any() else members
            words = ["glowing"] * (group >= 8) + ["glossy"] * (group >> 2 & 1)
            words += ["metal"] * (group >> 1 & 1) + ["transparent" if group & 1 else "opaque"]
            roughness, metalness = finishes[members, :2].mean(axis=0).round(3).tolist()
            emission = float(self.emissions[members].max())
            self._shadings[group] = Shading(
                "_".join(words), bool(group & 1), roughness, metalness, emission
            )

    def indices(self, name: str, colors: np.ndarray) -> np.ndarray:
        """The reverse of `colors`, for (n, 3 or 4) in a part whose shading has this name."""
        groups = [group for group, shading in self._shadings.items() if shading.name == name]
        members = np.flatnonzero(np.isin(self._groups, groups, invert=not groups))
        known = matching.fixed_point(self.colors[members, : colors.shape[1]].T)
        return members[matching.nearest(known, matching.fixed_point(colors.T))].astype(np.uint16)

    def split(self, mesh: Mesh) -> list[tuple[Shading, Mesh]]:
        """Meshes with normals, and with `vertex_materials` in place of `materials`.

        An index past the palette's end becomes 0, which is bare ground.
        """
        for name in "materials", "vertex_materials":
            indices = getattr(mesh, name)
            if indices is not None and indices.max(initial=0) >= len(self.colors):
                mesh = replace(mesh, **{name: indices * (indices < len(self.colors))})
        if mesh.materials is None:
            return [(GROUND, mesh)] if len(mesh.triangles) else []
        groups = self._groups.take(mesh.materials)
        return [
            (self._shadings[group], _faceted(mesh, np.flatnonzero(groups == group)))
            for group in np.flatnonzero(np.bincount(groups)).tolist()
        ]


def swatch_side(count: int) -> int:
    """The texels along a square image of this many colours: a power of two."""
    return 1 << ((count - 1).bit_length() + 1) // 2


def swatch_pixels(colors: np.ndarray) -> np.ndarray:
    """(side, side, bands) uint8, filled row by row with (n, bands) colours from 0 to 1."""
    side = swatch_side(len(colors))
    return np.resize((colors * 255).round().astype(np.uint8), (side, side, colors.shape[1]))


def _faceted(mesh: Mesh, chosen: np.ndarray) -> Mesh:
    """These triangles of a block mesh, sharing a vertex only if they share normal and material."""
    assert mesh.materials is not None
    corners = mesh.triangles.take(chosen, axis=0)
    facing = np.concatenate(
        [
            _facing(mesh.positions, batch)
            for batch in np.array_split(corners, len(corners) // BATCH + 1)
        ]
    )
    kinds = (mesh.materials.take(chosen).astype(np.int32) << 3 | facing).repeat(3)

    # Each round gives every vertex to one of the kinds that still want it. No sort is needed.
    waiting: np.ndarray | None = None
    wanted: np.ndarray = corners.ravel().astype(np.intp)
    numbers = np.empty(corners.size, np.int32)
    vertices, vertex_kinds = [], []
    while len(wanted):
        claims = np.full(len(mesh.positions), -1, np.int32)
        claims[wanted] = kinds
        first = sum(map(len, vertices))
        vertices.append(np.flatnonzero(claims >= 0))
        vertex_kinds.append(claims.take(vertices[-1]))
        lost = np.flatnonzero(claims.take(wanted) != kinds)
        claims[vertices[-1]] = np.arange(first, first + len(vertices[-1]), dtype=np.int32)
        numbers[... if waiting is None else waiting] = claims.take(wanted)
        waiting = lost if waiting is None else waiting.take(lost)
        wanted, kinds = wanted.take(lost), kinds.take(lost)

    kinds = np.concatenate(vertex_kinds)
    materials, facing = kinds >> 3, kinds & 7
    directions = np.kron(np.eye(3), [[1], [-1]]).astype(np.float32) + np.float32(0)
    return replace(
        mesh,
        positions=mesh.positions.take(np.concatenate(vertices), axis=0),
        triangles=numbers.reshape(-1, 3),
        normals=directions.take(facing, axis=0),
        materials=None,
        vertex_materials=materials.astype(np.uint16),
        skirt_count=int(np.count_nonzero(chosen >= len(mesh.surface))),
    )


def _facing(positions: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """0 to 5: east, west, north, south, up, down."""
    a, b, c = positions.take(triangles.T, axis=0)
    (ux, uy, uz), (vx, vy, vz) = (b - a).T, (c - a).T
    east, north, up = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
    return (north != 0) * np.uint8(2) + (up != 0) * np.uint8(4) + (east + north + up < 0)
