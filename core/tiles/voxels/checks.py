"""Checking voxel tiles against their source, without the code that meshed them.

Only the rules for what is drawn, and for which caves are unseen, are those of the build.
Columns count from the corner of tile (0, 0), as the cells of coarse levels do.
"""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache, partial

import numpy as np

from ...materials.palette import MAX_MATERIALS, Palette
from ...meshing.voxels.visibility import BLOCK, MARGIN, unseen_gaps
from ...support.steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.storage.regions import square_of
from ...terrain.storage.spill import Spill
from ...terrain.voxels.cavities import without_cavities
from ...terrain.voxels.columns import region_of
from ...terrain.voxels.drawn import DrawRules
from ...terrain.voxels.runs import EAST, EMPTY, MAX_Z, NORTH, Runs, pack, unpack
from ...terrain.voxels.terrain import VoxelTerrain
from ...tree import REGION_SIZE, Node, Rect
from ..tileset import Tile, TileSet
from .coverage import STEPS, covers, normals_of

ROCK, GLASS = 1, 2
"""What a cell is. At level 0, other transparent substances have higher numbers."""
SEARCHED_CELLS = 1 << 16
MAX_SEARCH_DEPTH = 1 << 14
PATCH_LEVEL, MAX_PATCH_LEVEL = 5, 8
"""A coarse tile's colours are compared in one square of the source, or of one of its cells."""

_DIRECTIONS = [(axis, sign) for axis in range(3) for sign in (-1, 1)]


def check_voxels(tiles: TileSet, terrain: VoxelTerrain) -> Steps[list[str]]:
    """The faults against promises 1, 2 and 4, as sentences."""
    spill = Spill()
    if tiles.settings.drop_cavities:
        terrain = yield from without_cavities(terrain, spill.relieve)
    checker, faults = _VoxelChecker(tiles, terrain), []
    yield from checker.prepare(spill)
    root, finest = checker.square(tiles.root.key), checker.levels[0].bounds
    if not finest.is_empty and root.overlap(finest) != finest:
        faults.append("The source has voxels outside the root tile.")
    for done, tile in enumerate(tiles):
        faults += [f"Tile {tuple(tile.key)} {fault}." for fault in checker.faults(tile)]
        yield Progress("Checking voxels", done + 1, len(tiles))
    return faults


class _VoxelChecker:
    def __init__(self, tiles: TileSet, terrain: VoxelTerrain) -> None:
        self.tiles, self.terrain, self.rules = tiles, terrain, DrawRules.of(terrain.palette)
        self.levels: list[VoxelTerrain] = []
        """Each level's cells, as ROCK, GLASS and so on."""
        self.anchor = np.rint(np.divide(tiles.origin, terrain.cell_size)).astype(np.int64).tolist()
        self.size = round(tiles.span[0] / terrain.cell_size[0])
        self.colors = _color_codes(terrain.palette)
        self.tile_colors = _color_codes(tiles.palette or terrain.palette)
        self.top_leaf_level = max(tile.key.level for tile in tiles.leaves())
        self.unseen = lru_cache(maxsize=64)(self._unseen)

    def prepare(self, spill: Spill) -> Steps[None]:
        table, terrain = _substances(self.terrain.palette), self.terrain
        squares = (self._moved(square_of(node), -1) for node in terrain.regions)
        nodes = {Node(0, x, y) for square in squares for x, y, _ in square.blocks(REGION_SIZE)}
        cells: Callable[[Rect], Runs] = lambda square: self.drawn(square).mapped(table)  # noqa: E731
        for _ in range(self.tiles.root.key.level + 1):
            self.levels.append((yield from _terrain_like(terrain, sorted(nodes), cells, spill)))
            nodes = {node.parent()._replace(level=0) for node in nodes}
            cells = partial(_coarser, self.levels[-1])

    def square(self, key: Node) -> Rect:
        width = self.size << key.level
        return Rect(key.x * width, key.y * width, (key.x + 1) * width, (key.y + 1) * width)

    def drawn(self, rect: Rect) -> Runs:
        return self.terrain.drawn_runs(self._moved(rect, 1), self.rules)

    def faults(self, tile: Tile) -> Iterator[str]:
        tiles, level, source = self.tiles, tile.key.level, self.levels[0]
        if not tile.children and (tile.error > tiles.max_error or (level and not tiles.max_error)):
            yield f"is among the finest, but does not keep to the error of {tiles.max_error:g} m"
        for key in tile.key.children() if tile.children else ():
            rect = self.square(key).at_level(key.level)
            if key not in tile.children and len(self.levels[key.level].runs(rect).keys):
                yield f"lacks its child {tuple(key)}, where the source has voxels"

        mesh, square = tiles.mesh(tile), self.square(tile.key)
        window = square.at_level(level).grown(1)
        voxels = mesh.positions.astype(np.float64) / source.voxel_size
        exact = (voxels - (*self.anchor, 0)) / (1 << level)
        lattice = np.rint(exact).astype(np.int64)
        points = lattice - (window.x0, window.y0, 0)
        slack = 1e-4 + tiles.rounding / min(source.voxel_size) + abs(voxels) * 3e-7
        if (abs(exact - lattice) > slack).any():
            yield "has vertices that are not corners of its cells"
            return
        if ((points[:, :2] < 1) | (points[:, :2] >= window.shape[0])).any():
            yield "has vertices outside its square"
            return

        cells, caves = self.levels[level].runs(window), EMPTY
        if level > self.top_leaf_level:
            caves = Runs.stitched(window, BLOCK, partial(self.unseen, level))
            cells = cells.combined(caves, lambda own, is_cave: np.where(is_cave, ROCK, own))
        if len(caves.keys) and not tile.error:
            yield "leaves caves out, but has no error that would bring its children"
        assert mesh.materials is not None
        corners, colors = (
            points[mesh.surface],
            self.tile_colors[mesh.materials[: len(mesh.surface)]],
        )
        faces = {direction: _shown(cells, window, *direction) for direction in _DIRECTIONS}
        if not level:
            painted = self.drawn(window).mapped(self.colors)
            faces = {d: shown.combined(painted, np.multiply) for d, shown in faces.items()}
        if not covers(corners, faces, None if level else colors):
            what = "materials" if not level and covers(corners, faces) else "faces"
            whose = "its coarse cells" if level else "the source"
            yield f"does not have exactly the {what} of {whose}"
        elif level and (count := self._foreign_colors(corners, colors, window, level, caves)):
            yield f"has at least {count} triangles of a material that is not in their cells"
        walls = {
            d: _walls(source, cells, square, level, *d) for d in _DIRECTIONS[: 4 * bool(level)]
        }
        if not covers(points[mesh.triangles[len(mesh.surface) :]], walls):
            yield "does not have exactly the walls that close it against finer neighbours"
        if level and (count := _too_far(lattice, tile.error, self.levels[: level + 1])):
            yield f"has at least {count} vertices farther from the source than its {tile.error:g} m"

    def _foreign_colors(
        self, corners: np.ndarray, colors: np.ndarray, window: Rect, level: int, caves: Runs
    ) -> int:
        """How many triangles of one patch have a colour that no voxel of their cell has."""
        # With a full palette, the sea borrows a colour.
        if level > MAX_PATCH_LEVEL or len(self.tiles.palette) == MAX_MATERIALS or not len(corners):
            return 0
        cells = np.floor(corners.mean(axis=1) - np.sign(normals_of(corners)) / 2).astype(np.int64)
        side, (x, y, _) = 1 << max(PATCH_LEVEL - level, 0), cells[len(cells) // 2].tolist()
        x, y = x - x % side, y - y % side
        is_open = (cells[:, :2] // side == (x // side, y // side)).all(axis=1)
        is_open &= caves.at(pack(*cells.T)) == 0
        keys, colors = pack(*(cells[is_open] - (x, y, 0)).T), colors[is_open] >> 1
        x, y = x + window.x0, y + window.y0
        patch = Rect(x, y, x + side, y + side).at_level(-level)
        starts, ends, materials = self.drawn(patch).intervals()
        count, present = 0, self.colors[materials] >> 1
        for color in np.unique(colors).tolist():
            holding = _blocks(starts[present == color], ends[present == color], level)
            count += np.count_nonzero(~holding.at(keys[colors == color]))
        return int(count)

    def _unseen(self, level: int, x: int, y: int) -> Runs:
        block = Rect(x * BLOCK, y * BLOCK, (x + 1) * BLOCK, (y + 1) * BLOCK)
        keys, kinds = self.levels[level].runs(block.grown(MARGIN))
        return unseen_gaps(Runs.tidy(keys, kinds == ROCK))

    def _moved(self, rect: Rect, sign: int) -> Rect:
        return Rect(*(n + sign * self.anchor[i % 2] for i, n in enumerate(rect)))


def _color_codes(palette: Palette) -> np.ndarray:
    """For each index, a number that is equal where materials look alike, as in an exported file.

    Its lowest bit tells what is transparent.
    """
    codes = np.arange(1 << 16, dtype=np.int64) + (1 << 24) << 1
    rgb = np.rint(palette.colors[:, :3] * 255).astype(np.int64) @ [1 << 16, 1 << 8, 1]
    codes[: len(rgb)], codes[0] = rgb + 1 << 1 | palette.transparent, 0
    return codes


def _terrain_like(
    model: VoxelTerrain, nodes: Collection[Node], cells: Callable[[Rect], Runs], spill: Spill
) -> Steps[VoxelTerrain]:
    terrain = VoxelTerrain(cell_size=model.cell_size, cell_height=model.cell_height)
    for done, node in enumerate(nodes):
        yield Progress("Preparing the source", done, len(nodes))
        terrain.put(node, region_of(cells(square_of(node)), Fidelity.SURFACE))
        spill.relieve(terrain.regions, [node])
    return terrain


def _substances(palette: Palette) -> np.ndarray:
    table, names = np.minimum(np.arange(1 << 16, dtype=np.int64), ROCK), {}
    for index, material in enumerate(palette, 1):
        if material.is_transparent:
            name = material.name.split("@")[0] or index
            table[index] = names.setdefault(name, GLASS + len(names))
    return table


def _coarser(fine: VoxelTerrain, square: Rect) -> Runs:
    starts, ends, kinds = fine.runs(square.at_level(-1)).intervals()
    filled, rock = (_blocks(starts[which], ends[which], 1) for which in (kinds > 0, kinds == ROCK))
    return filled.combined(rock, lambda filled, rock: np.where(rock, ROCK, GLASS * filled))


def _blocks(starts: np.ndarray, ends: np.ndarray, level: int) -> Runs:
    """The cells of a level that these intervals touch."""
    (x, y, bottoms), tops = unpack(starts), unpack(ends)[2]
    x, y = x >> level, y >> level
    return Runs.covering(pack(x, y, bottoms >> level), pack(x, y, -(-tops >> level)))


def _shown(cells: Runs, window: Rect, axis: int, sign: int) -> Runs:
    """The tile's cells whose face in this direction shows."""
    shown = cells.combined(
        cells.moved(-sign * STEPS[axis]),
        lambda own, beyond: (own != 0) & (beyond != ROCK) & (beyond != own),
    )
    return shown.cropped(1, 1, window.shape[1] - 1, window.shape[0] - 1)


def _walls(
    source: VoxelTerrain, cells: Runs, square: Rect, level: int, axis: int, sign: int
) -> Runs:
    """The tile's cells with a hidden face on one border, behind which the source is more open."""
    size, corners = square.shape[0] >> level, list(square)
    corners[axis] = square[axis] - 1 if sign < 0 else square[axis + 2]
    corners[axis + 2] = corners[axis] + 1
    line = Rect(*corners)
    inside = EAST + NORTH + (size - 1) * STEPS[axis] * (sign > 0)
    keys, own, beyond = cells.beside(cells.moved(-sign * STEPS[axis]))
    on_border = unpack(keys)[axis] == (size if sign > 0 else 1)
    walls = Runs(keys[:0], on_border[:0])
    for kind, is_open in (ROCK, lambda c: c != ROCK), (GLASS, lambda c: c == 0):
        hidden = Runs.tidy(keys, on_border & (own == kind) & ~is_open(beyond))
        if len(hidden.keys):
            y, x = np.indices(line.shape, dtype=np.int64).reshape(2, -1)
            everything = Runs.from_intervals(pack(x, y, -MAX_Z), pack(x, y, MAX_Z), True)
            places, is_inside, outside = everything.beside(source.runs(line))
            gaps = Runs.tidy(places, is_inside & is_open(outside))
            gaps = _blocks(*gaps.intervals()[:2], level).moved(inside)
            walls = walls.combined(hidden.combined(gaps, np.logical_and), np.logical_or)
    return walls


def _too_far(lattice: np.ndarray, error: float, levels: list[VoxelTerrain]) -> int:
    """How many of a sample of vertices have no source voxel within the error.

    The search goes down from coarse cells near each vertex. A cell wholly in reach settles its
    vertex, and one wholly out of reach is dropped.
    """
    top = len(levels) - 1
    # Where cells are flat, the nearest voxel can be many of them below.
    depth = 2 + int(min(error / levels[0].voxel_size[2] / (1 << top), MAX_SEARCH_DEPTH))
    around = np.indices((2, 2, depth + 1), dtype=np.int64).reshape(3, -1).T - (1, 1, depth)
    lattice = lattice[:: len(lattice) * len(around) // SEARCHED_CELLS + 1]
    # A vertex that touches no cell is on the face that closes an unseen cave.
    touched = lattice[:, None] - np.indices((2, 2, 2), np.int64).reshape(3, -1).T
    is_near = np.count_nonzero(levels[top].materials_at(*touched.T), axis=0) == 0
    owners, cells = np.arange(len(lattice), dtype=np.int64), lattice
    for level in range(top, -1, -1):
        owners, cells = np.repeat(owners, len(around)), (cells[:, None] + around).reshape(-1, 3)
        filled = levels[level].materials_at(*cells.T) > 0
        owners, cells = owners[filled], cells[filled]
        # The gaps, along each axis, from the vertex to the cell's first and last voxel.
        first = (cells << level) - (lattice[owners] << top)
        last = first + (1 << level) - 1
        nearest, farthest = (
            np.linalg.norm(gap.clip(min=0) * levels[0].voxel_size, axis=1)
            for gap in (np.maximum(first, -last - 1), np.maximum(last, -first - 1))
        )
        is_near[owners[farthest <= error * (1 + 1e-6)]] = True
        open_cases = ~is_near[owners] & (nearest <= error * (1 + 1e-6))
        owners, cells = owners[open_cases], 2 * cells[open_cases]
        around = np.indices((2, 2, 2), dtype=np.int64).reshape(3, -1).T
    return int(np.count_nonzero(~is_near))
