"""A terrain in the .blend: its header on an object, and one datablock for each region.

A region's datablock is named by its checksum and never changed. So duplicates share it, and an
undo step holds only the regions that were edited. A local terrain never relies on the datablocks of
a library, whose next edit deletes them.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4

import bpy

from ...core.support.steps import Progress, Steps
from ...core.terrain import stored
from ...core.terrain.base import Terrain
from ...core.tiles.runner import digest
from ..jobs.transfer import PackedTerrain
from . import paths, undoing

_PREFIX = ".QuadTerra "
_DATA = "quadterra_region"
_DERIVED = "name", "defaults", "notices"
"""The fields of a terrain that leave its tiles as they are."""


def load(obj: Any) -> Terrain:
    return stored.restore(json.loads(obj.quadterra.header), _read)


def save(obj: Any, terrain: Terrain) -> None:
    header, blobs = stored.dump(terrain)
    store(obj, header, lambda checksum: blobs[checksum]())


def receive(packed: PackedTerrain) -> Steps[None]:
    """Bring a packed terrain's regions into the file ahead of time, so that `store` is quick."""
    missing = sorted(stored.checksums(packed.header) - _local_blocks().keys())
    for done, checksum in enumerate(missing):
        yield Progress("Storing", done, len(missing))
        _new_block(checksum, packed.read(checksum))


def store(obj: Any, header: dict[str, Any], read: Callable[[str], bytes]) -> None:
    """`read` gives the regions that the file lacks."""
    state, wanted, blocks = obj.quadterra, stored.checksums(header), _local_blocks()
    for checksum in sorted(wanted - blocks.keys()):
        blocks[checksum] = _new_block(checksum, read(checksum))
    for index, link in reversed(list(enumerate(state.regions))):
        if link.name not in wanted or not link.block or link.block.library:
            state.regions.remove(index)
    for checksum in sorted(wanted.difference(state.regions.keys())):
        link = state.regions.add()
        link.name, link.block = checksum, blocks[checksum]
    fields = {name: value for name, value in header["fields"].items() if name not in _DERIVED}
    state.header, state.revision = json.dumps(header), header["checksum"]
    state.kind = header["kind"]
    state.identity = state.identity or header["fields"]["defaults"].get("identity") or uuid4().hex
    state.content = digest(
        json.dumps([fields, header["regions"], *header["layers"]], sort_keys=True)
    )
    known = len(state.materials)
    _resize(state.materials, len(fields["palette"]))
    for entry, material in zip(state.materials[known:], fields["palette"][known:], strict=True):
        entry.original = json.dumps(material)
    _resize(state.rules, len(fields.get("rules", ())))
    undoing.note_change()
    state.list_layers(header["layers"])
    obj.update_tag()  # Or its evaluated copy goes on pointing at the regions that are dropped.
    drop_unused()


def drop_unused() -> None:
    if unused := [t for t in bpy.data.texts if not t.users and (_DATA in t or paths.MARK in t)]:
        bpy.data.batch_remove(unused)


def settle_newcomers() -> None:
    """Give identities to terrains of version 1, and to duplicates, which lose the export folder."""
    identities, folders = {""}, set()
    for state in (obj.quadterra for obj in _local_terrains()):
        if not state.identity and state.building.is_property_set("geoid_offset"):
            # Version 1 kept 0 where none was given.
            state.building.use_geoid_offset = state.building.geoid_offset != 0
        if not state.identity and state.building.is_property_set("tile_size"):
            # And 256, which was the default.
            state.building.use_tile_size = state.building.tile_size != 256
        if state.identity in identities:
            state.identity = uuid4().hex
            if state.header and state.directory in folders:
                state.directory = ""
        identities.add(state.identity)
        folders.add(state.header and state.directory)  # A preview of an export only reads there.


def prepare_to_save() -> None:
    """Make Local leaves an object's regions and paths in its library."""
    settle_newcomers()
    for obj in _local_terrains():
        state = obj.quadterra
        for link in state.regions:
            if link.block and link.block.library and _DATA in link.block:
                link.block = _new_block(link.name, link.block[_DATA])
                obj.update_tag()
        files = (file for link in state.sources for file in (*link.files, *link.companions))
        for holder in state, state.building, *files:
            paths.adopt(holder)
    drop_unused()


def _new_block(checksum: str, content: bytes) -> Any:
    """With no user, so that a file saved before a terrain links to it leaves it out."""
    block = bpy.data.texts.new(_PREFIX + checksum)
    block[_DATA], block.use_fake_user = content, False
    block.user_clear()
    return block


def _blocks() -> Iterator[tuple[str, Any]]:
    """With their checksums. Appending may have added ".001" to a name."""
    for name, block in bpy.data.texts.items():
        if name.startswith(_PREFIX) and _DATA in block:
            yield name.removeprefix(_PREFIX).partition(".")[0], block


def _local_blocks() -> dict[str, Any]:
    return {checksum: block for checksum, block in _blocks() if not block.library}


def _read(checksum: str) -> bytes:
    block = bpy.data.texts.get(_PREFIX + checksum)
    return (block if block and _DATA in block else dict(_blocks())[checksum])[_DATA]


def _resize(items: Any, count: int) -> None:
    while len(items) > count:
        items.remove(len(items) - 1)
    for position in range(len(items), count):
        items.add().position = position


def _local_terrains() -> list[Any]:
    """The oldest first."""
    objects: Any = bpy.data.objects
    found = (obj for obj in objects if obj.type == "EMPTY" and obj.quadterra.kind)
    local = (obj for obj in found if not (obj.library or obj.override_library))
    return sorted(local, key=lambda obj: obj.session_uid)
