"""What a player stands on: a tile without its skirts and what can be walked through."""

from collections.abc import Iterable

import numpy as np

from ..materials.palette import Palette
from ..materials.traits import NO_COLLISION, UNDRAWN
from ..tree import Node
from .content import Collision, Part
from .tiler import Tiler


class Collider:
    def __init__(self, palette: Palette, tiler: Tiler | None) -> None:
        self._tiler = tiler
        # Where something undrawn, such as snow, is in a mesh, it colours the ground under it.
        marked = [NO_COLLISION in m.traits and UNDRAWN not in m.traits for m in palette]
        self._passable = np.pad(np.array(marked, bool), (1, 0xFFFF - len(marked)))
        self._transparent = np.pad(palette.transparent, (0, 0xFFFF - len(marked)))

    def collision(self, key: Node, parts: Iterable[Part]) -> Collision:
        if self._tiler and key.level == 0:
            passable, hidden = self._passable, self._tiler.hidden_collision(key, self._passable)
        else:
            # An opaque coarse cell may hold ground, whatever it looks like.
            passable, hidden = self._passable & self._transparent, None
        drawn = {part.name: _solid(part, passable) for part in parts if part.shading.collides}
        return Collision(drawn, hidden)


def _solid(part: Part, passable: np.ndarray) -> np.ndarray:
    triangles, materials = part.mesh.surface, part.mesh.vertex_materials
    if not part.shading.is_faceted or materials is None:
        return triangles
    return triangles.compress(~passable.take(materials.take(triangles[:, 0])), axis=0)
