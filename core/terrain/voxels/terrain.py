"""Terrain with a column of vertical runs per cell."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from ...materials.marks import SectionMarks
from ...support.arguments import checked
from ...support.errors import QuadTerraError
from ...tree import REGION_LEVEL, REGION_SIZE, Node, Rect
from ..base import Terrain
from ..fidelity import Fidelity
from ..storage.regions import Region, check_level, square_of
from .columns import BLANK, Columns, by_place, numbered
from .drawn import DrawRules
from .limits import alike, check_materials, check_range, checked_cells, checked_sizes
from .marks import MarkKeeper
from .runs import (
    BITS,
    EAST,
    MASK,
    MAX_Z,
    NORTH,
    Z_BIAS,
    Runs,
    check_listed,
    firsts,
    pack,
    spans,
    stamped,
    unpack,
)

Cell = tuple[int, int, int]
Chunk = tuple[np.ndarray, Cell, Fidelity | np.ndarray]


@dataclass(eq=False, kw_only=True)
class VoxelTerrain(Terrain):
    """Cell (x, y, z) spans [x, x + 1) * voxel_size and so on; all three are signed.

    Each region has the trees "voxels", "fidelity" and perhaps "edited", and a table of its
    distinct columns.
    """

    kind: ClassVar[str] = "voxels"

    cell_height: float | None = None
    """A voxel's height in metres; None makes it as high as it is wide."""
    _keeper: MarkKeeper = field(default_factory=MarkKeeper, init=False, repr=False)

    def __post_init__(self) -> None:
        self.cell_size, self.cell_height = checked_sizes(self.cell_size, self.cell_height)

    @property
    def marks(self) -> SectionMarks:
        """The section marks, true to the voxels and the palette as they are now."""
        return self._keeper.current(self)

    @property
    def voxel_size(self) -> tuple[float, float, float]:
        return *self.cell_size, self.cell_height or self.cell_size[0]

    @checked
    def write(
        self,
        cells: np.ndarray,
        origin: Cell = (0, 0, 0),
        fidelity: Fidelity | np.ndarray = Fidelity.SURFACE,
    ) -> None:
        """Replace the whole columns under `cells[z, y, x]`, except those of a higher fidelity.

        `fidelity` may be an array [y, x], in which NONE leaves a column alone.
        """
        self.write_chunks([(cells, origin, fidelity)])

    def write_chunks(self, chunks: Iterable[Chunk]) -> None:
        """As `write` for each (cells, origin, fidelity). Chunks of one region share the work."""
        node, parts = None, []
        given = np.zeros((REGION_SIZE, REGION_SIZE), np.uint8)
        for cells, (x, y, z), fidelity in chunks:
            cells = checked_cells(cells)
            rect = Rect(x, y, x + cells.shape[2], y + cells.shape[1])
            check_range([x, rect.x1], [y, rect.y1], [z, z + len(cells)])
            fidelities = np.broadcast_to(np.asarray(fidelity, np.uint8), rect.shape)
            for east, north, square in rect.blocks(REGION_SIZE):
                shared = square.overlap(rect)
                here, there = shared.within(rect), shared.within(square)
                if node != Node(0, east, north) or given[there].any():
                    self._write_region(node, parts, given)
                    node, parts, given = Node(0, east, north), [], np.zeros_like(given)
                given[there] = fidelities[here]
                corner = shared.x0 - square.x0, shared.y0 - square.y0, z
                part = cells[:, *here]
                if not given[there].all():
                    part = np.where(given[there], part, 0)
                parts.append(Runs.from_cells(part, corner))
        self._write_region(node, parts, given)

    @checked
    def write_points(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike,
        materials: ArrayLike,
        fidelity: Fidelity = Fidelity.SURFACE,
        *,
        only_filled: bool = False,
        by_hand: bool = False,
    ) -> None:
        """Set single cells, except in columns of a higher fidelity. 0 removes; later points win.

        With `only_filled`, empty cells stay empty. `by_hand` marks the columns as edited.
        """
        x, y, z, materials = map(np.ravel, alike(x, y, z, materials))
        if not len(x) or not fidelity:
            return
        check_range(x, y, z)
        check_materials(materials)
        x, y, z = (np.floor(n.astype(np.float64)).astype(np.int64) for n in (x, y, z))
        stamp = DrawRules.of(self.palette).painted if only_filled else stamped
        for node, chosen, places in _by_region(x, y):
            keys = (places << BITS) + z[chosen] + Z_BIAS
            order = np.argsort(keys, kind="stable")
            order = order[np.roll(firsts(keys[order]), -1)]
            columns = self.columns(node)
            order = order[columns.fidelity.ravel()[places[order]] <= fidelity]
            places, keys = places[order], keys[order]
            first = firsts(places)
            keys = (np.cumsum(first, dtype=np.int64) - 1 << BITS) + (keys & MASK)
            # One more than the material, so that 0 can mean "as it was".
            brush = Runs.from_intervals(keys, keys + 1, materials[chosen[order]].astype("i4") + 1)
            places = places[first]
            runs = stamp(columns.runs(columns.ids.ravel()[places]), brush)
            table, ids = columns.with_columns(runs, len(places))
            given = (ids != columns.ids.ravel()[places]) | (not only_filled)
            if given.any():
                places, ids = places[given], ids[given]
                edited = by_hand | columns.edited.ravel()[places]
                self.put(node, columns.region_with(table, places, ids, fidelity, edited))

    @checked
    def remap(self, table: ArrayLike) -> None:
        """Turn each material m into `table[m]`, as after merging palettes. 0 removes."""
        table = np.array(table)
        check_materials(table)
        table = table.astype(np.uint16)
        table[:1] = 0
        if (highest := self.highest_material()) >= len(table):
            raise QuadTerraError(f"The table has {len(table)} entries", f"at least {highest + 1}")
        for node in self.regions:
            old = self.columns(node)
            ids, numbers = old.distinct(old.ids.ravel())
            places, runs = np.arange(len(numbers), dtype=np.int64), old.runs(ids).mapped(table)
            kept = old.fidelity.ravel(), old.edited.ravel()
            self.put(node, Columns(BLANK).replaced(places, numbers, runs, *kept))
        self._remap_references(table)

    def columns(self, node: Node) -> Columns:
        return Columns(self.regions.get(node, BLANK))

    def put(self, node: Node, region: Region) -> None:
        """Store a region, and widen the bounds to its voxels."""
        if not region.trees["fidelity"].values.any() and node not in self.regions:
            return
        self.regions[node] = region
        square = square_of(node)
        if square.overlap(self.bounds) != square and (span := _occupied(node, region)):
            self.extend(span)

    def runs(self, rect: Rect) -> Runs:
        """The columns of a rectangle, with keys that count from its south-west corner."""
        parts = []
        for x, y, square in rect.blocks(REGION_SIZE):
            if (node := Node(0, x, y)) in self.regions:
                shared = square.overlap(rect)
                rows, across = shared.within(rect)
                bases = pack(np.r_[across], np.r_[rows][:, None], 0)
                ids = self._ids(node)[shared.within(square)]
                parts.append(self.columns(node).runs(ids.ravel(), bases.ravel()))
        return Runs.joined(parts)

    def drawn_runs(self, rect: Rect, rules: DrawRules) -> Runs:
        """As `runs`, with the materials that are drawn. They depend on one column more around."""
        rows, columns = rect.shape
        runs = rules.applied(self.runs(rect.grown(1)))
        return runs.cropped(1, 1, columns + 1, rows + 1).moved(-EAST - NORTH)

    @checked
    def cells(self, low: Cell, high: Cell) -> np.ndarray:
        """The materials of the box low <= cell < high, as uint16 [z, y, x]."""
        rect, height = Rect(*low[:2], *high[:2]), high[2] - low[2]
        if rect.is_empty or height <= 0:
            raise QuadTerraError(f"The box from {low} to {high} holds no cell")
        check_listed(rect.shape[0] * rect.shape[1] * height)
        return self.runs(rect).to_cells((height, *rect.shape), low[2])

    @checked
    def column(self, x: int, y: int) -> list[tuple[int, int, int]]:
        """(bottom, top, material) of each run of a column, upwards. It holds bottom <= z < top."""
        starts, ends, materials = self.runs(Rect(x, y, x + 1, y + 1)).intervals()
        runs = zip(starts - Z_BIAS, ends - Z_BIAS, materials, strict=True)
        return [(int(bottom), int(top), int(material)) for bottom, top, material in runs]

    def runs_at(self, x: np.ndarray, y: np.ndarray) -> Runs:
        """These columns, numbered in a row: `keys >> BITS` is an index into x and y."""
        bases = numbered(len(x))
        parts = [
            self.columns(node).runs(self._ids(node).ravel()[places], bases[chosen])
            for node, chosen, places in _by_region(x, y)
            if node in self.regions
        ]
        return Runs.joined(parts)

    @checked
    def materials_at(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> np.ndarray:
        """The material of each of these cells."""
        x, y, z = (np.floor(n).astype(np.int64) for n in alike(x, y, z))
        keys = numbered(x.size).reshape(x.shape) + z.clip(-MAX_Z - 1, MAX_Z + 1)
        return self.runs_at(x.ravel(), y.ravel()).at(keys)

    def points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """x, y, z (int32) and the material of every voxel."""
        check_listed(int(self.material_counts().sum()))
        parts = [(*np.zeros((3, 0), np.int32), np.zeros(0, np.uint16))]
        for node in self.regions:
            square = square_of(node)
            starts, ends, materials = self.runs(square).intervals()
            x, y, z = (n.astype(np.int32) for n in unpack(spans(starts, ends - starts)))
            parts.append((x + square.x0, y + square.y0, z, np.repeat(materials, ends - starts)))
        x, y, z, materials = map(np.concatenate, zip(*parts, strict=True))
        return x, y, z, materials

    @checked
    def surface(self, rect: Rect, level: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Tops and bottoms (float32 metres, NaN where empty) and the materials on top, as [y, x].

        `rect` counts squares of 2**level cells. Each has its highest top and its lowest bottom.
        All is as drawn, so the top of a meadow is the ground under its flowers.
        """
        check_level(level)
        tops, bottoms = np.full((2, *rect.shape), np.nan, np.float32)
        materials = np.zeros(rect.shape, np.uint16)
        step, rules = min(1 << level, REGION_SIZE), DrawRules.of(self.palette)
        name = f"ends {zlib.crc32(rules.flags.data)}"
        for node in self.regions:
            square = square_of(node)
            x, y, side = square.x0 >> level, square.y0 >> level, REGION_SIZE // step
            own = Rect(x, y, x + side, y + side)
            if (shared := own.overlap(rect)).is_empty:
                continue
            ends = self.regions.derived(name, node, partial(self._ends, rules=rules))
            ends = ends.reshape(2, side, step, side, step)[:, shared.within(own)[0]]
            highest, lowest = ends[:, :, :, shared.within(own)[1]].max(axis=2).max(axis=3)
            there = shared.within(rect)
            top = np.where(highest, (highest >> 16) - Z_BIAS, np.nan).astype(np.float32)
            higher = (highest > 0) & ~(tops[there] >= top)
            tops[there][higher], materials[there][higher] = top[higher], highest[higher] & 0xFFFF
            bottoms[there] = np.fmin(bottoms[there], np.where(lowest, Z_BIAS - lowest, np.nan))
        height = np.float32(self.voxel_size[2])
        return tops * height, bottoms * height, materials

    def window(self, rect: Rect, level: int = 0) -> np.ndarray:
        return self.surface(rect, level)[0]

    def material_window(self, rect: Rect, level: int = 0) -> np.ndarray:
        return self.surface(rect, level)[2]

    def height_range(self) -> tuple[float, float] | None:
        box, height = self.occupied(), self.voxel_size[2]
        return box and (box[0][2] * height, box[1][2] * height)

    def remap_materials(self, table: np.ndarray) -> None:
        self.remap(table)

    def material_counts(self) -> np.ndarray:
        """How many voxels each palette index has."""
        counts = np.zeros(max(len(self.palette), self.highest_material()) + 1, np.int64)
        for node in self.regions:
            columns = self.columns(node)
            ids, numbers = columns.distinct(columns.ids.ravel())
            starts, ends, materials = columns.runs(ids).intervals()
            voxels = (ends - starts) * np.bincount(numbers)[starts >> BITS]
            counts += np.bincount(materials, voxels, len(counts)).astype(np.int64)
        return counts

    def highest_material(self) -> int:
        """The highest palette index in use."""
        highest = 0
        for node in self.regions:
            if self.regions[node].arrays["materials"].max(initial=0) > highest:
                columns = self.columns(node)
                ids, _ = columns.distinct(columns.region.trees["voxels"].values)
                highest = max(highest, int(columns.runs(ids).values.max(initial=0)))
        return highest

    def occupied(self) -> tuple[Cell, Cell] | None:
        """The smallest box low <= cell < high around all voxels; None if there is none."""
        boxes = []
        for node, region in self.regions.items():
            if span := _occupied(node, region):
                top, bottom = self._ends(node).max(axis=(1, 2))
                boxes.append([*span[:2], Z_BIAS - bottom, *span[2:], (top >> 16) - Z_BIAS])
        if not boxes:
            return None
        corners = np.array(boxes)
        (x0, y0, z0), (x1, y1, z1) = corners[:, :3].min(0).tolist(), corners[:, 3:].max(0).tolist()
        return (x0, y0, z0), (x1, y1, z1)

    def facts(self) -> dict[str, Any]:
        low, high = self.occupied() or ((0, 0, 0), (0, 0, 0))
        counts, marks = self.material_counts(), self.marks
        return {
            "kind": self.kind,
            "extent": np.subtract(high, low).tolist(),
            "origin": list(low),
            "cell_size": list(self.voxel_size),
            "voxels": int(counts.sum()),
            "materials": int(np.count_nonzero(counts)),
            "leaves": self.leaf_count,
            "traits": {
                trait: {
                    "voxels": int(counts[marks.materials_with(trait)[: len(counts)]].sum()),
                    "chunks": marks.chunk_count(trait),
                }
                for trait in marks.traits
                if not marks.is_empty(trait)
            },
        }

    def _ids(self, node: Node) -> np.ndarray:
        return self.regions.cells(node, "voxels", np.uint8(0))

    def _ends(self, node: Node, rules: DrawRules | None = None) -> np.ndarray:
        """[2, y, x], 0 where empty: the biased top << 16 | its material, and Z_BIAS - bottom."""
        columns = self.columns(node)
        ids, numbers = columns.distinct(columns.ids)
        runs = columns.runs(ids)
        keys, values = rules.applied(runs, sideways=False) if rules else runs
        first = np.flatnonzero(firsts(keys >> BITS))
        last = np.append(first, len(keys))[1:] - 1
        ends = np.zeros((2, len(ids)), np.int64)
        ends[0, keys[first] >> BITS] = (keys[last] & MASK) << 16 | values[last - 1]
        ends[1, keys[first] >> BITS] = 2 * Z_BIAS - (keys[first] & MASK)
        return ends[:, numbers]

    def _write_region(self, node: Node | None, parts: list[Runs], given: np.ndarray) -> None:
        if node is None:
            return
        columns = self.columns(node)
        places = np.flatnonzero((given > 0) & (columns.fidelity <= given))
        runs = by_place(Runs(*map(np.concatenate, zip(*parts, strict=True))))
        self.put(node, columns.replaced(places, places, runs, given.flat[places]))


def _by_region(x: np.ndarray, y: np.ndarray) -> Iterator[tuple[Node, np.ndarray, np.ndarray]]:
    """For each region that has some of these columns: their indices, and their places in it."""
    x, y = x.astype(np.int64), y.astype(np.int64)
    regions = (y >> REGION_LEVEL << 32) + (x >> REGION_LEVEL)
    places = (y % REGION_SIZE << REGION_LEVEL) + x % REGION_SIZE
    order = np.argsort(regions, kind="stable")
    for chosen in np.split(order, np.flatnonzero(firsts(regions[order])))[1:]:
        east, north = (int(n[chosen[0]]) >> REGION_LEVEL for n in (x, y))
        yield Node(0, east, north), chosen, places[chosen]


def _occupied(node: Node, region: Region) -> Rect | None:
    """The smallest rectangle around a region's voxels."""
    square, tree = square_of(node), region.trees["voxels"]
    if tree.leaf_count == 1:
        return square if tree.values[0] else None
    return square.holding(tree.to_array() > 0)
