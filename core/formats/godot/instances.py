"""A tile's instances in a Godot scene: a MultiMesh for each model, and shapes to bump into."""

import math
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product

import numpy as np

from ...layers.models import SceneModel
from ...meshing.mesh import Mesh
from ...support.matrices import moved
from ...tiles.content import TileContent
from ...tiles.objects import extents
from ...tiles.scatter.thinning import InstanceGroup
from ...tiles.tileset import Box, Tile
from ..instancing import Groups, all_levels, finest
from ..output import TileOutput
from .resources import aabb, array_mesh, multimesh, quoted

FOOT = 0.1
"""A box is as wide as this lowest share of its model: a tree's trunk, or a house's walls."""
_BOX_TRIANGLES = np.array(
    [
        *([0, 1, 3], [0, 3, 2], [4, 6, 7], [4, 7, 5], [0, 4, 5], [0, 5, 1]),
        *([2, 3, 7], [2, 7, 6], [0, 2, 6], [0, 6, 4], [1, 5, 7], [1, 7, 3]),
    ],
    np.int32,
)


class MultiMeshes:
    def __init__(self, output: TileOutput) -> None:
        self.output, self.instancer = output, output.instancer
        self.files: list[str] = []
        """Resource lines."""
        self._meshes: dict[str, str] = {}
        words = (word.strip() for word in output.settings.collide.split(","))
        self._solid = {word: self._named(word) for word in words if word}
        for word, names in self._solid.items():
            if not names:
                self.instancer.notices[f"collide names {word!r}, which is no scatter or object"] = (
                    None
                )

    def nodes(
        self, tile: Tile, groups: Groups, coarser: str | None, middle: np.ndarray, begin: float
    ) -> list[str]:
        """They switch with the tile's mesh, which has this middle and begins at this distance."""
        found = []
        for name, group in groups.items():
            node, parent = self.instancer.label(name), coarser and f"../../{coarser}/Mesh"
            if tile.children and len(group.matrices):
                half = np.abs(tile.box - middle).max(axis=0)
                box = Box.around(np.array([middle - half, middle + half]))
                found.append(self._node(tile, name, node, group.matrices, parent, box, begin))
            elif not tile.children:
                found += self._tree(tile, name, node, group, parent)
        return found

    def with_collision(self, content: TileContent, groups: Groups) -> TileContent:
        solid = {name for names in self._solid.values() for name in names}
        chosen = [name for name in groups if self.instancer.originals[name] in solid]
        if not (content.collision and chosen):
            return content
        hidden = content.collision.hidden
        pieces = [(hidden.positions[None], hidden.triangles)] if hidden else []
        for name in chosen:
            model, matrices = self.instancer.models[name], finest(groups[name])
            is_single = len(matrices) == 1 and name not in self.instancer.scattered
            shapes = (
                [(p.positions, p.triangles) for p in model.parts] if is_single else [_box(model)]
            )
            pieces += [(moved(points, matrices), triangles) for points, triangles in shapes]
        return replace(content, collision=content.collision._replace(hidden=_joined(pieces)))

    def _named(self, word: str) -> list[str]:
        """A scatter of several models has names such as "forest.pine"."""
        pattern = word.lower().replace("[", "[[]")
        names = self.instancer.models
        return [
            n for n in names if any(fnmatchcase(n.lower(), pattern + end) for end in ("", ".*"))
        ]

    def _tree(
        self, tile: Tile, name: str, node: str, group: InstanceGroup, parent: str | None
    ) -> list[str]:
        box = Box.around(np.vstack(extents(self.instancer.models[name], all_levels(group))))
        begin = group.distance + math.hypot(*box.size) / 2 if group.children else 0
        if not len(group.matrices):  # Godot would not let an empty node hide its children.
            return [self._node(tile, name, node, finest(group), parent, box, 0)]
        found = [self._node(tile, name, node, group.matrices, parent, box, begin)]
        for number, child in enumerate(group.children):
            found += self._tree(tile, name, f"{node}_{number}", child, f"../{node}")
        return found

    def _node(
        self,
        tile: Tile,
        name: str,
        node: str,
        matrices: np.ndarray,
        parent: str | None,
        box: Box,
        begin: float,
    ) -> str:
        if name not in self._meshes:
            data = array_mesh(self.output, self.instancer.models[name])
            self._meshes[name] = self.output.add_shared(self.instancer.label(name), "tres", data)
        file = self.output.add(tile, "tres", multimesh(self._meshes[name], matrices))
        link = f"MultiMesh_{len(self.files)}"
        self.files.append(f'[ext_resource type="MultiMesh" path="tiles/{file}" id="{link}"]')
        lines = [
            f'[node name="{node}" type="MultiMeshInstance3D" parent="Tile_{tile.label}"]',
            f'multimesh = ExtResource("{link}")',
            f"custom_aabb = {aabb(*np.array(box))}",
            f"metadata/model = {quoted(self.instancer.originals[name])}",
            *([f'visibility_parent = NodePath("{parent}")'] if parent else ()),
            *([f"visibility_range_begin = {begin!r}"] if begin else ()),
        ]
        return "\n".join(lines)


def _box(model: SceneModel) -> tuple[np.ndarray, np.ndarray]:
    bottom, top = model.box[:, 2]
    points = np.concatenate([part.positions for part in model.parts])
    foot = points[points[:, 2] <= bottom + FOOT * (top - bottom), :2]
    ends = *np.transpose([foot.min(axis=0), foot.max(axis=0)]), (bottom, top)
    return np.array(list(product(*ends))), _BOX_TRIANGLES


def _joined(pieces: list[tuple[np.ndarray, np.ndarray]]) -> Mesh:
    """Each piece has (copies, n, 3) points and the triangles of one copy."""
    triangles, start = [], 0
    for points, own in pieces:
        firsts = start + points.shape[1] * np.arange(len(points), dtype=np.int32)
        triangles.append((own + firsts[:, None, None]).reshape(-1, 3))
        start += points.size // 3
    positions = np.concatenate([points.reshape(-1, 3) for points, _ in pieces], dtype=np.float32)
    return Mesh(positions, np.concatenate(triangles), 0.0)
