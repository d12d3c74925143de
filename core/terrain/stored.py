"""The stored form of any terrain: a JSON header, and bytes for each region. See docs/worlds.md."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..materials.palette import Palette
from ..support.errors import QuadTerraError
from ..tree import REGION_LEVEL, Node, QuadTree, Rect
from .base import Terrain
from .georeference import Georeference
from .heights.rules import Rule
from .heights.terrain import HeightTerrain
from .storage.regions import Entry, LazyRegion, Region, Regions, Summary
from .voxels.terrain import VoxelTerrain

VERSION = 1
ADVICE = "restore it from a backup"
MAX_REGION_BYTES = {"heights": 1 << 24, "voxels": 1 << 30}
KINDS: dict[str, type[Terrain]] = {kind.kind: kind for kind in (HeightTerrain, VoxelTerrain)}

# The fields that JSON does not give back as they were.
_REVIVERS: dict[str, Callable[[Any], Any]] = {
    "bounds": lambda ends: Rect(*map(int, ends)),
    "cell_size": tuple,
    "georeference": lambda pair: pair and Georeference(pair[0], tuple(pair[1])),
    "palette": Palette.from_json,
    "rules": lambda rules: [Rule(*rule) for rule in rules],
}
_MISFITS = KeyError, IndexError, TypeError, ValueError, AttributeError
_checksums: WeakKeyDictionary[Region, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Stored:
    """Reads one region."""

    node: Node
    checksum: str
    leaves: dict[str, int]
    read: Callable[[str], bytes]

    def __call__(self) -> Region:
        try:
            region = unpacked(self.checked()[1])
            if region.leaves != self.leaves or not all(map(_is_sound, region.trees.values())):
                raise ValueError("its trees do not add up")
        except _MISFITS as error:
            raise self._fault(f"is damaged ({error})") from None
        return region

    def _fault(self, what: str) -> QuadTerraError:
        level, x, y = self.node
        return QuadTerraError(
            f"The region ({x}, {y}) of level {level}, stored as {self.checksum}, {what}",
            advice=f"{ADVICE}, or open the terrain again if another program has saved it since",
        )

    def checked(self) -> tuple[bytes, bytes]:
        """The bytes, compressed and not."""
        most = MAX_REGION_BYTES["voxels" if "voxels" in self.leaves else "heights"]
        try:
            data = self.read(self.checksum)
            content = zlib.decompressobj().decompress(data, most)
        except (KeyError, FileNotFoundError):
            raise self._fault("is missing") from None
        except (OSError, zlib.error) as error:
            raise self._fault(f"is damaged ({error})") from None
        if _digest(content) != self.checksum:
            raise self._fault("is damaged (its checksum differs)")
        return data, content


def dump(terrain: Terrain) -> tuple[dict[str, Any], dict[str, Callable[[], bytes]]]:
    """The header, and by checksum a function that gives each region's bytes."""
    state = {f.name: getattr(terrain, f.name) for f in fields(terrain) if f.init}
    entries = state.pop("regions").entries
    state["palette"] = terrain.palette.to_json()
    listed, blobs = [], {}
    for node, entry in sorted(entries.items()):
        checksum = _checksum(entry)
        blobs[checksum] = partial(_bytes, entry)
        occupied, fidelities, heights = entry.summary
        listed.append([*node, checksum, entry.leaves, f"{occupied:x}", fidelities, heights])
    header = {"version": VERSION, "kind": terrain.kind, "fields": state, "regions": listed}
    return seal(header), blobs


def restore(header: dict[str, Any], read: Callable[[str], bytes]) -> Terrain:
    """The terrain of a header. `read` gives a checksum's bytes, when its region is needed."""
    with unsealed(header, "The terrain's header"):
        state = {n: _REVIVERS.get(n, _plain)(value) for n, value in header["fields"].items()}
        entries = {}
        for *address, checksum, leaves, occupied, fidelities, heights in header["regions"]:
            node = Node(*map(int, address))
            summary = Summary(int(occupied, 16), tuple(fidelities), heights and tuple(heights))
            stored = _Stored(node, bytes.fromhex(checksum).hex(), leaves, read)
            entries[node] = LazyRegion(stored, dict(leaves), summary)
        return KINDS[header["kind"]](regions=Regions(entries), **state)


def seal(header: dict[str, Any]) -> dict[str, Any]:
    """A header as plain JSON data, with a checksum of the rest."""
    header = _plain(header)
    return {**header, "checksum": _digest(json.dumps(header, sort_keys=True).encode())}


@contextmanager
def unsealed(header: Any, name: str) -> Iterator[None]:
    """Check a header's version and checksum, and name whatever else proves wrong with it."""
    try:
        if header["version"] > VERSION:
            found = f"{name} is of version {header['version']}"
            raise QuadTerraError(found, f"at most {VERSION}", "update QuadTerra")
        rest = {key: value for key, value in header.items() if key != "checksum"}
        if _digest(json.dumps(rest, sort_keys=True).encode()) != header["checksum"]:
            raise QuadTerraError(f"{name} is damaged (its checksum differs)", advice=ADVICE)
        yield
    except _MISFITS as error:
        raise QuadTerraError(f"{name} is damaged ({error!r})", advice=ADVICE) from None


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


def _checksum(entry: Entry) -> str:
    if isinstance(entry, LazyRegion):
        return entry.read.checksum if isinstance(entry.read, _Stored) else _checksum(entry.read())
    if entry not in _checksums:
        _checksums[entry] = _digest(packed(entry))
    return _checksums[entry]


def _bytes(entry: Entry) -> bytes:
    if isinstance(entry, Region):
        return zlib.compress(packed(entry), 1)
    if not isinstance(entry.read, _Stored):
        return _bytes(entry.read())
    return entry.read.checked()[0]


def _is_sound(tree: QuadTree) -> bool:
    return tree.level == REGION_LEVEL and tree.dtype.kind in "buif" and tree.is_consistent


def _digest(content: bytes) -> str:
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
        width, count = np.dtype(code).itemsize, int(np.prod(shape))
        planes = np.frombuffer(data, np.uint8, width * count, start).reshape(width, count)
        arrays[name] = np.stack(list(planes), axis=1).view(code).reshape(shape)
        start += width * count
    trees = {name: QuadTree.from_arrays(arrays, name) for name in index["trees"]}
    for name, tree in trees.items():
        for key in tree.to_arrays(name):
            del arrays[key]
    return Region(trees, arrays)
