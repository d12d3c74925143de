"""One region of voxel terrain: a tree of column ids, and a table of the distinct columns."""

from functools import cached_property

import numpy as np

from ...tree import REGION_LEVEL, QuadTree
from ..storage.regions import SQUARE, Region
from .runs import BITS, EAST, MASK, NORTH, Z_BIAS, Runs, firsts, spans

# A column is a list of changes of material, bottom to top. Column 0 is the empty one.
_PER_COLUMN = {"counts": np.uint8, "floors": np.int16, "hashes": np.uint64}
_PER_CHANGE = {"rises": np.uint8, "materials": np.uint8}
_BATCH = 1 << 16
"""The changes that are hashed at once, which fit the cache."""

BLANK = Region(
    {name: QuadTree(REGION_LEVEL, np.uint8) for name in ("voxels", "fidelity")},
    {name: np.zeros(1, dtype) for name, dtype in _PER_COLUMN.items()}
    | {name: np.zeros(0, dtype) for name, dtype in _PER_CHANGE.items()},
)


class Columns:
    """A region, decoded as far as it is needed. Places are flat indices into its square."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.table = region.arrays

    @cached_property
    def ids(self) -> np.ndarray:
        """[y, x]"""
        return self.region.trees["voxels"].to_array()

    @cached_property
    def fidelity(self) -> np.ndarray:
        """[y, x]"""
        return self.region.trees["fidelity"].to_array()

    @cached_property
    def edited(self) -> np.ndarray:
        """bool [y, x]. Fidelity alone cannot tell a hand edit from a finished Minecraft chunk."""
        tree = self.region.trees.get("edited")
        return tree.to_array() if tree else np.zeros(SQUARE, bool)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum(self.table["counts"], dtype=np.int64) - self.table["counts"]

    def runs(self, ids: np.ndarray, bases: np.ndarray | None = None) -> Runs:
        """The columns with these ids, each at its key for z = 0; by default, numbered in a row."""
        bases = numbered(len(ids)) if bases is None else bases
        filled = np.flatnonzero(ids)
        ids, bases = ids[filled], bases[filled]
        counts = self.table["counts"][ids].astype(np.int64)
        changes = spans(self._starts[ids], counts)
        keys = np.cumsum(self.table["rises"][changes], dtype=np.int64)
        floors = (
            bases + self.table["floors"][ids] - keys[np.cumsum(counts, dtype=np.int64) - counts]
        )
        keys += np.repeat(floors, counts)
        return Runs(keys, self.table["materials"][changes].astype(np.uint16))

    def distinct(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `np.unique(ids, return_inverse=True)`, without sorting."""
        present = np.zeros(len(self.table["counts"]), bool)
        present[ids] = True
        return np.flatnonzero(present), (np.cumsum(present, dtype=np.int64) - 1)[ids]

    def renumbered(self, table: np.ndarray) -> Region:
        """The region with `table[m]` for each material m. No two may become one, and 0 stays."""
        materials = _extended(BLANK.arrays["materials"], table[self.table["materials"]])
        ids, hashes = np.arange(len(self.table["counts"]), dtype=np.int64), [BLANK.arrays["hashes"]]
        for part in np.array_split(ids[1:], len(materials) // _BATCH + 1):
            keys, values = self.runs(part)
            starts = np.flatnonzero(firsts(keys >> BITS))
            hashes.append(_column_hashes(Runs(keys, table[values]), starts))
        changed = {"materials": materials, "hashes": np.concatenate(hashes)}
        return Region(self.region.trees, {**self.table, **changed})

    def replaced(
        self,
        places: np.ndarray,
        numbers: np.ndarray,
        runs: Runs,
        fidelity: np.ndarray | int,
        edited: np.ndarray | bool = False,
    ) -> Region:
        """The region with the column `keys >> BITS == number` of `runs` at each place.

        The columns of `runs` may come in any order. A number that has none is empty.
        """
        table, ids = self.with_columns(runs, int(numbers.max(initial=0)) + 1)
        return self.region_with(table, places, ids[numbers], fidelity, edited)

    def with_columns(self, runs: Runs, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The table with the new columns among `runs`, and the ids of columns 0 to count - 1."""
        numbers, z = runs.keys >> BITS, runs.keys & MASK
        starts = np.flatnonzero(firsts(numbers))
        counts = np.diff(starts, append=len(z))
        hashes = _column_hashes(runs, starts)

        # Old columns go first, so that they keep their ids.
        old = self.table["hashes"]
        alike = _maybe_among(old, hashes)
        _, first, same = np.unique(np.append(old[alike], hashes), True, True)
        is_new = np.zeros(len(alike) + len(hashes), bool)
        is_new[first] = True
        is_new = is_new[len(alike) :]
        candidates = np.append(alike, len(old) - 1 + np.cumsum(is_new, dtype=np.int64))
        ids = np.zeros(max(count, numbers[starts].max(initial=0) + 1), np.int64)
        ids[numbers[starts]] = candidates[first[same[len(alike) :]]]

        rises = np.diff(z, prepend=0)
        rises[starts] = 0
        changes = np.repeat(is_new, counts)
        added = {
            "counts": counts[is_new],
            "floors": z[starts[is_new]] - Z_BIAS,
            "hashes": hashes[is_new],
            "rises": rises[changes],
            "materials": runs.values[changes],
        }
        return {name: _extended(self.table[name], new) for name, new in added.items()}, ids

    def region_with(
        self,
        table: dict[str, np.ndarray],
        places: np.ndarray,
        ids: np.ndarray,
        fidelity: np.ndarray | int,
        edited: np.ndarray | bool,
    ) -> Region:
        """The region with these ids into a table that extends its own."""
        all_ids, fidelities = self.ids.astype(np.uint32), self.fidelity.copy()
        all_ids.ravel()[places], fidelities.ravel()[places] = ids, fidelity
        used = np.zeros(len(table["counts"]), bool)
        used[all_ids] = used[0] = True
        # Unused columns are dropped only now and then: a small edit must not sift the table.
        if 4 * table["counts"][~used].sum(dtype=np.int64) > len(table["rises"]):
            changes = np.repeat(used, table["counts"])
            table = {n: a[used if n in _PER_COLUMN else changes] for n, a in table.items()}
            all_ids = (np.cumsum(used, dtype=np.int64) - 1)[all_ids]
        all_ids = all_ids.astype(np.min_scalar_type(len(table["counts"])))
        trees = {"voxels": all_ids, "fidelity": fidelities}
        marks = self.edited.copy()
        marks.ravel()[places] = edited
        if marks.any():
            trees["edited"] = marks
        return Region({name: QuadTree.from_array(a) for name, a in trees.items()}, table)


def region_of(runs: Runs, fidelity: np.ndarray | int) -> Region:
    """A whole region, from runs that count from its corner and a fidelity for all or [y, x]."""
    places = np.arange(1 << 2 * REGION_LEVEL, dtype=np.int64)
    return Columns(BLANK).replaced(places, places, by_place(runs), np.ravel(fidelity))


def by_place(runs: Runs) -> Runs:
    """Runs that count from a region's corner, with their columns numbered by their places."""
    rows = runs.keys >> 2 * BITS
    return Runs(runs.keys - rows * (NORTH - (EAST << REGION_LEVEL)), runs.values)


def numbered(count: int) -> np.ndarray:
    """The keys at z = 0 of the columns 0 to count - 1."""
    return (np.arange(count, dtype=np.int64) << BITS) + Z_BIAS


def _column_hashes(runs: Runs, starts: np.ndarray) -> np.ndarray:
    """One for each column, given where its changes start: the sum of their SplitMix64 hashes.

    Equal columns are found three times as fast as through a dictionary of their bytes. Two
    columns of a full region collide about once in 10⁹ regions.
    """
    bits = ((runs.keys & MASK) << 16 | runs.values).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return np.add.reduceat(bits ^ bits >> np.uint64(31), starts)


def _maybe_among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Indices of the hashes that pass a Bloom filter of the others, so that few need sorting."""
    bloom = np.zeros(1 << 18, bool)
    bloom[others.view(np.int64) & len(bloom) - 1] = True
    return np.flatnonzero(bloom[hashes.view(np.int64) & len(bloom) - 1])


def _extended(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Joined, in the old type if the new values fit it."""
    ends = new.min(initial=0), new.max(initial=0)
    dtype = np.result_type(old.dtype, *(np.min_scalar_type(end) for end in ends))
    return np.concatenate([old, new.astype(dtype)])
