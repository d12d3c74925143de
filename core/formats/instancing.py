"""Instances as every format takes them: never mirrored, and never too many in one tile."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..layers.models import ModelPart, SceneModel
from ..tiles.choosing import switch_distance
from ..tiles.scatter.thinning import InstanceGroup
from ..tiles.tileset import Tile, TileSet

HEAVY = 10_000
"""A tile with more instances of one model shows them all only from nearby."""
Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], np.float32)
_MIRROR = np.array([-1, 1, 1, 1], np.float32)
_SHEAR = 0.02
"""The cosine between two axes from which it shows."""

Groups = dict[str, InstanceGroup]


class Poses(NamedTuple):
    translations: np.ndarray
    rotations: np.ndarray
    """(n, 4) unit quaternions: x, y, z, w."""
    scales: np.ndarray


class Instancer:
    def __init__(self, tiles: TileSet) -> None:
        self.tiles = tiles
        self.models = dict(tiles.models)
        """With the mirror images that were needed so far."""
        self.scattered = {name for planting in tiles.plantings for name in planting.names}
        self.notices = dict.fromkeys(
            f"The scatter {name} has no model, so it was left out"
            for name in sorted(self.scattered - self.models.keys())
        )
        self.originals = {name: name for name in self.models}
        self.count = 0
        """Of the finest tiles that were asked for."""

    def groups(self, tile: Tile) -> Groups:
        """Only a finest tile's groups have children. A coarser one leaves that to its own."""
        found = {}
        for name, group in self.whole(tile).items():
            if len(matrices := finest(group)) <= HEAVY:
                group = InstanceGroup(matrices, group.box)
            found[name] = group._replace(children=()) if tile.children else group
        return found

    def whole(self, tile: Tile) -> Groups:
        """As the tile set has them, but for mirroring."""
        found = {}
        for name, group in self.tiles.instance_groups(tile).items() if self.models else ():
            if name not in self.models:
                continue
            is_mirrored = np.linalg.det((matrices := finest(group))[:, :3, :3]) < 0
            self.count += 0 if tile.children else len(matrices)
            if is_mirrored.any():
                found[self._mirror_image(name)] = _sided(group, True)
            if not is_mirrored.all():
                found[name] = _sided(group, False) if is_mirrored.any() else group
        return found

    def poses(self, name: str, matrices: np.ndarray) -> Poses:
        """For a format that has no matrices."""
        turns = matrices[:, :3, :3].astype(np.float64)
        scales = np.linalg.norm(turns, axis=1)
        turns /= scales[:, None]
        if abs((turns * np.roll(turns, 1, axis=2)).sum(axis=1)).max(initial=0) > _SHEAR:
            self.note(name, "is slanted by an uneven scale, and went out upright")
        return Poses(matrices[:, :3, 3], _quaternions(turns), scales)

    def note(self, name: str, what: str) -> None:
        self.notices[f"{self.originals[name]} {what}"] = None

    def note_lost_images(self, name: str, format_name: str, *roles: str) -> None:
        words = {"surface": "roughness and metal"}
        for role in roles:
            if any(role in part.material.images for part in self.models[name].parts):
                lost = words.get(role, role)
                self.note(name, f"lost its {lost} image, which {format_name} cannot carry")

    def label(self, name: str) -> str:
        """Unique, and safe in any file and as a file's name."""
        return f"Model{[*self.models].index(name)}_{re.sub('[^A-Za-z0-9]+', '_', name)[:32]}"

    def _mirror_image(self, name: str) -> str:
        """Viewers would draw a mirrored instance inside out."""
        other = f"{name} mirrored"
        while self.originals.get(other, name) != name:
            other += "'"
        if other not in self.models:
            self.models[other] = SceneModel(other, tuple(map(_mirrored, self.models[name].parts)))
            self.originals[other] = name
            self.scattered |= {other} if name in self.scattered else set()
        return other


def finest(group: InstanceGroup) -> np.ndarray:
    """All its instances, unthinned."""
    return np.concatenate([*map(finest, group.children)]) if group.children else group.matrices


def all_levels(group: InstanceGroup) -> np.ndarray:
    return np.concatenate([group.matrices, *map(all_levels, group.children)])


def switching(tile: Tile, groups: Groups, screen_error: float) -> Tile:
    """With an error that makes a viewer leave it before its thinned instances come too near."""
    distance = max((group.distance for group in groups.values()), default=0)
    return replace(tile, error=max(tile.error, distance / switch_distance(1, screen_error)))


def turned(matrices: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """For models and a scene that were both turned by these (4, 4) axes."""
    return axes @ matrices @ axes.T


def tangents(part: ModelPart) -> np.ndarray:
    """(n, 4) as in glTF, from the way in which the image lies on each triangle."""
    assert part.uvs is not None
    (a, b, c), (p, q, r) = (rows[part.triangles.T] for rows in (part.positions, part.uvs))
    (u1, v1), (u2, v2) = (q - p).T[..., None], (r - p).T[..., None]
    side = np.sign(u1 * v2 - u2 * v1)
    along, up = np.zeros_like(part.positions, float), np.zeros_like(part.positions, float)
    np.add.at(along, part.triangles.T, ((b - a) * v2 - (c - a) * v1) * side)
    np.add.at(up, part.triangles.T, ((b - a) * u2 - (c - a) * u1) * side)
    along -= part.normals * (along * part.normals).sum(axis=1, keepdims=True)
    along[~(np.linalg.norm(along, axis=1) > 1e-20)] = 1, 0, 0
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    is_flipped = (np.cross(part.normals, along) * up).sum(axis=1) < 0
    return np.c_[along, 1 - 2.0 * is_flipped].astype(np.float32)


def _mirrored(part: ModelPart) -> ModelPart:
    positions, normals = part.positions * _MIRROR[:3], part.normals * _MIRROR[:3]
    return replace(part, positions=positions, normals=normals, triangles=part.triangles[:, ::-1])


def _sided(group: InstanceGroup, is_mirrored: bool) -> InstanceGroup:
    """Those of one hand, with the mirror taken out."""
    matrices = group.matrices[(np.linalg.det(group.matrices[:, :3, :3]) < 0) == is_mirrored]
    return group._replace(
        matrices=matrices * _MIRROR if is_mirrored else matrices,
        children=tuple(_sided(child, is_mirrored) for child in group.children),
    )


def _quaternions(turns: np.ndarray) -> np.ndarray:
    """Each row of this table is a multiple of the quaternion, and the largest is the most exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = turns.transpose(1, 2, 0)
    table = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    rows = table[table.diagonal().argmax(axis=1), :, np.arange(len(turns), dtype=np.int64)]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
