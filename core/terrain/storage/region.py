"""One region of a terrain: its trees, what is known without reading them, and its bytes."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...tree import CHUNK_LEVEL, REGION_SIZE, QuadTree

RECENT_REGIONS, RECENT_BYTES = 32, 96 << 20
CHUNKS = REGION_SIZE >> CHUNK_LEVEL


class Summary(NamedTuple):
    """What is known of a region without reading it."""

    occupied: int
    """Bit 32 y + x says that chunk (x, y) holds something."""
    fidelities: tuple[int, int]
    """The lowest, which is 0 unless the region is complete, and the highest."""
    heights: tuple[float, float] | None


@dataclass(frozen=True, eq=False)
class Region:
    """512 × 512 samples. Never changed in place, so that copies of a terrain can share it."""

    trees: Mapping[str, QuadTree]
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def leaves(self) -> dict[str, int]:
        return {name: tree.leaf_count for name, tree in self.trees.items()}

    @cached_property
    def checksum(self) -> str:
        return checksum_of(packed(self))

    @cached_property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (*self.trees.values(), *self.arrays.values()))

    @cached_property
    def summary(self) -> Summary:
        fidelities = self.trees["fidelity"].values if "fidelity" in self.trees else np.zeros(1)
        occupied = np.full((CHUNKS, CHUNKS), fidelities.all(), bool)
        for name in self.trees.keys() & ("fidelity", "materials", "detail"):
            if not occupied.all():
                _mark_chunks(occupied, self.trees[name])
        heights = None
        if "heights" in self.trees:
            codes = self.trees["heights"].values
            ends = np.array([codes.min(), codes.max()])
            if np.isnan(ends[0]):
                ends = np.array([np.fmin.reduce(codes), np.fmax.reduce(codes)])
            low, high = sorted(self.metres(ends).astype(float).tolist())
            heights = None if np.isnan(low) else (low, high)
        bits = int.from_bytes(np.packbits(occupied, bitorder="little").tobytes(), "little")
        return Summary(bits, (int(fidelities.min()), int(fidelities.max())), heights)

    def metres(self, codes: np.ndarray) -> np.ndarray:
        """What values of the tree "heights" stand for."""
        return in_metres(codes, *self.arrays.get("coding", (1, 0)))


@dataclass(frozen=True, eq=False)
class LazyRegion:
    """A region that is read when it is needed."""

    read: Callable[[], Region]
    leaves: dict[str, int]
    summary: Summary
    key: str = ""
    """Differs whenever the content does. With it, `checksum` reads nothing."""

    @cached_property
    def checksum(self) -> str:
        return self.key or read_lazily(self).checksum


Entry = Region | LazyRegion


def in_metres(codes: np.ndarray, scale: float, offset: float) -> np.ndarray:
    return codes if (scale, offset) == (1, 0) else codes.astype(np.float64) * scale + offset


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def packed(region: Region) -> bytes:
    """A line of JSON, then each array's first bytes, its second bytes and so on: they deflate."""
    arrays = dict(region.arrays)
    for name, tree in region.trees.items():
        arrays |= tree.to_arrays(name)
    listed, planes = [], []
    for name, array in sorted(arrays.items()):
        little = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        listed.append([name, little.dtype.str, array.shape])
        planes.append(little.reshape(-1).view(np.uint8).reshape(-1, little.itemsize).T.tobytes())
    index = json.dumps({"trees": sorted(region.trees), "arrays": listed})
    return b"".join([index.encode(), b"\n", *planes])


def unpacked(content: bytes) -> Region:
    line, _, data = content.partition(b"\n")
    index, arrays, start = json.loads(line), {}, 0
    for name, code, shape in index["arrays"]:
        width, count = np.dtype(code).itemsize, math.prod(shape)
        planes = np.frombuffer(data, np.uint8, width * count, start).reshape(width, count)
        arrays[name] = np.stack(list(planes), axis=1).view(code).reshape(shape)
        start += width * count
    trees = {name: QuadTree.from_arrays(arrays, name) for name in index["trees"]}
    for name, tree in trees.items():
        for key in tree.to_arrays(name):
            del arrays[key]
    return Region(trees, arrays)


def _mark_chunks(occupied: np.ndarray, tree: QuadTree) -> None:
    for level, x, y, values in tree.leaves():
        if (held := values != 0).any():
            up = max(level, CHUNK_LEVEL)
            squares = occupied.reshape((REGION_SIZE >> up, 1 << up - CHUNK_LEVEL) * 2)
            squares[y[held] >> up, :, x[held] >> up, :] = True


_recent: dict[LazyRegion, Region] = {}


def read_lazily(entry: LazyRegion) -> Region:
    """The last few stay in memory: at least the four that can meet under one window."""
    if region := _recent.pop(entry, None):
        _recent[entry] = region
        return region
    region = _recent[entry] = entry.read()
    while len(_recent) > RECENT_REGIONS or (
        len(_recent) > 4 and sum(kept.nbytes for kept in _recent.values()) > RECENT_BYTES
    ):
        del _recent[next(iter(_recent))]
    return region
