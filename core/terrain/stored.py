"""The stored form of any terrain: a JSON header, and bytes for each region. See docs/worlds.md."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from ..materials.palette import Palette
from ..support.errors import QuadTerraError
from ..tree import REGION_LEVEL, Node, QuadTree, Rect
from .base import Terrain
from .georeference import Georeference
from .heights.rules import Rule
from .heights.terrain import HeightTerrain
from .storage.region import Entry, LazyRegion, Region, Summary, checksum_of, packed, unpacked
from .storage.regions import Regions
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
        if checksum_of(content) != self.checksum:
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
            entries[node] = LazyRegion(stored, dict(leaves), summary, stored.checksum)
        return KINDS[header["kind"]](regions=Regions(entries), **state)


def seal(header: dict[str, Any]) -> dict[str, Any]:
    """A header as plain JSON data, with a checksum of the rest."""
    header = _plain(header)
    return {**header, "checksum": checksum_of(json.dumps(header, sort_keys=True).encode())}


@contextmanager
def unsealed(header: Any, name: str) -> Iterator[None]:
    """Check a header's version and checksum, and name whatever else proves wrong with it."""
    try:
        if header["version"] > VERSION:
            found = f"{name} is of version {header['version']}"
            raise QuadTerraError(found, f"at most {VERSION}", "update QuadTerra")
        rest = {key: value for key, value in header.items() if key != "checksum"}
        if checksum_of(json.dumps(rest, sort_keys=True).encode()) != header["checksum"]:
            raise QuadTerraError(f"{name} is damaged (its checksum differs)", advice=ADVICE)
        yield
    except _MISFITS as error:
        raise QuadTerraError(f"{name} is damaged ({error!r})", advice=ADVICE) from None


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda number: number.tolist()))


def _checksum(entry: Entry) -> str:
    """Of the bytes, which the key of a derived region is not."""
    if isinstance(entry, LazyRegion) and entry.key and not isinstance(entry.read, _Stored):
        return entry.read().checksum
    return entry.checksum


def _bytes(entry: Entry) -> bytes:
    if isinstance(entry, Region):
        return zlib.compress(packed(entry), 1)
    if not isinstance(entry.read, _Stored):
        return _bytes(entry.read())
    return entry.read.checked()[0]


def _is_sound(tree: QuadTree) -> bool:
    return tree.level == REGION_LEVEL and tree.dtype.kind in "buif" and tree.is_consistent
