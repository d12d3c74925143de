"""The stored form of any terrain: a JSON header, and bytes for each region. See docs/worlds.md."""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from ..materials.blocks import with_drawing_traits
from ..materials.palette import Palette
from ..materials.textures import TextureImage
from ..support.errors import QuadTerraError
from ..tree import REGION_LEVEL, Node, QuadTree, Rect
from .base import Terrain
from .georeference import Georeference
from .heights.rules import Rule
from .heights.terrain import HeightTerrain
from .stack.fields import Field
from .stack.layer import TerrainLayer
from .stack.patches import wrapped
from .storage.region import Entry, LazyRegion, Region, Summary, checksum_of, packed, unpacked
from .storage.regions import Regions
from .voxels.terrain import VoxelTerrain

VERSION = 2
ADVICE = "restore it from a backup"
MAX_REGION_BYTES = {"heights": 1 << 24, "voxels": 1 << 30}
KINDS: dict[str, type[Terrain]] = {kind.kind: kind for kind in (HeightTerrain, VoxelTerrain)}

Blobs = dict[str, Callable[[], bytes]]

# The fields that JSON does not give back as they were.
_REVIVERS: dict[str, Callable[[Any], Any]] = {
    "bounds": lambda ends: Rect(*map(int, ends)),
    "cell_size": tuple,
    "georeference": lambda pair: pair and Georeference(pair[0], tuple(pair[1])),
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
        most = MAX_REGION_BYTES[
            "voxels" if "voxels" in self.leaves or not self.leaves else "heights"
        ]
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


def dump(terrain: Terrain) -> tuple[dict[str, Any], Blobs]:
    """The header, and by checksum a function that gives each region's bytes."""
    _ = terrain.regions  # Layers are checked, and bring their materials.
    state = {f.name: getattr(terrain, f.name) for f in fields(terrain) if f.init}
    state["palette"] = terrain.palette.to_json()
    blobs: Blobs = {image.checksum: partial(_image_blob, image) for image in terrain.palette.images}
    header = {
        "version": VERSION,
        "kind": terrain.kind,
        "regions": _listed(state.pop("base").entries, blobs),
        "layers": [
            {
                "kind": type(layer).__name__,
                "settings": layer.settings,
                "data": {name: _encoded(value, blobs) for name, value in layer.data.items()},
            }
            for layer in state.pop("layers")
        ],
        "fields": state,
    }
    if foundation := state.pop("foundation"):
        header["foundation"], beneath = dump(foundation)
        blobs |= beneath
    header["more_regions"] = sorted(blobs.keys() - checksums(header))
    return seal(header), blobs


def restore(header: dict[str, Any], read: Callable[[str], bytes]) -> Terrain:
    """The terrain of a header. `read` gives a checksum's bytes, when its region is needed."""
    with unsealed(header, "The terrain's header"):
        state = {n: _REVIVERS.get(n, _plain)(value) for n, value in header["fields"].items()}
        state["palette"] = Palette.from_json(state["palette"], partial(_image, read))
        if header["version"] == 1 and header["kind"] == VoxelTerrain.kind:
            is_merged = "similarity" in state["defaults"].get("reading", {})
            state["palette"] = Palette(with_drawing_traits(m, is_merged) for m in state["palette"])
        base = Regions(_entries(header["regions"], read))
        layers = [_layer(layer, read) for layer in header.get("layers", ())]
        foundation = restore(header["foundation"], read) if "foundation" in header else None
        return KINDS[header["kind"]](base=base, layers=layers, foundation=foundation, **state)


def checksums(header: dict[str, Any]) -> set[str]:
    """Of all the regions that a header names."""
    return {row[3] for row in header["regions"]}.union(header.get("more_regions", ()))


def _listed(entries: Mapping[Node, Entry], blobs: Blobs) -> list[list[Any]]:
    rows = []
    for node, entry in sorted(entries.items()):
        checksum = _checksum(entry)
        blobs[checksum] = partial(_bytes, entry)
        occupied, fidelities, heights = entry.summary
        rows.append([*node, checksum, dict(entry.leaves), f"{occupied:x}", fidelities, heights])
    return rows


def _entries(rows: list[list[Any]], read: Callable[[str], bytes]) -> dict[Node, Entry]:
    entries: dict[Node, Entry] = {}
    for *address, checksum, leaves, occupied, fidelities, heights in rows:
        node = Node(*map(int, address))
        summary = Summary(int(occupied, 16), tuple(fidelities), heights and tuple(heights))
        stored = _Stored(node, bytes.fromhex(checksum).hex(), leaves, read)
        entries[node] = LazyRegion(stored, dict(leaves), summary, stored.checksum)
    return entries


def _layer(stored: dict[str, Any], read: Callable[[str], bytes]) -> TerrainLayer:
    import_module("..layers", __package__)  # The kinds come after this package, and enlist.
    if not (kind := TerrainLayer.kinds.get(stored["kind"])):
        raise QuadTerraError(
            f"A layer is of the kind {stored['kind']!r}", advice="update QuadTerra"
        )
    data = {name: _decoded(value, read) for name, value in stored["data"].items()}
    return kind(**stored["settings"], **data)


def _encoded(value: Any, blobs: Blobs) -> Any:
    """A layer's data as JSON, in which each object says what it stands for."""
    if isinstance(value, Field):
        return {"field": _listed(value.entries, blobs), "default": value.default}
    if isinstance(value, np.ndarray):
        region = wrapped(value)
        blobs[region.checksum] = partial(_bytes, region)
        return {"array": region.checksum}
    if isinstance(value, Mapping):
        return {"mapping": [[name, _encoded(part, blobs)] for name, part in value.items()]}
    return [_encoded(part, blobs) for part in value] if isinstance(value, tuple | list) else value


def _decoded(value: Any, read: Callable[[str], bytes]) -> Any:
    match value:
        case {"field": rows, "default": default}:
            return Field(default, _entries(rows, read))
        case {"array": checksum}:
            return _Stored(Node(0, 0, 0), bytes.fromhex(checksum).hex(), {}, read)().arrays[
                "values"
            ]
        case {"mapping": pairs}:
            return {name: _decoded(part, read) for name, part in pairs}
        case list():
            return [_decoded(part, read) for part in value]
    return value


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


def _image_blob(image: TextureImage) -> bytes:
    return zlib.compress(image.read(), 0)


def _image(read: Callable[[str], bytes], checksum: str) -> bytes:
    return _Stored(Node(0, 0, 0), checksum, {}, read).checked()[1]


def _is_sound(tree: QuadTree) -> bool:
    return tree.level == REGION_LEVEL and tree.dtype.kind in "buif" and tree.is_consistent
