"""A terrain in the .blend: its header on an object, and one datablock for each region.

A region's datablock is named by its checksum and never changed. So duplicates share it, and an
undo step holds only the regions that were edited.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import bpy

from ..core.steps import Progress, Steps, finish
from ..core.terrain import stored
from ..core.terrain.base import Terrain
from ..core.tiles.runner import digest
from .work.parcels import Parcel

_PREFIX = ".QuadTerra "
_DATA = "quadterra_region"
_DERIVED = "name", "defaults", "notices"
"""The fields of a terrain that leave its tiles as they are."""


def load(obj: Any) -> Terrain:
    return stored.restore(json.loads(obj.quadterra.header), _read)


def save(obj: Any, terrain: Terrain) -> None:
    header, blobs = stored.dump(terrain)
    finish(_add_regions(blobs))
    set_header(obj, header)


def receive(parcel: Parcel) -> Steps[None]:
    """Bring a parcel's regions into the file, ready for `set_header`."""
    checksums = _checksums(parcel.header)
    return _add_regions({checksum: partial(parcel.read, checksum) for checksum in checksums})


def set_header(obj: Any, header: dict[str, Any]) -> None:
    state, wanted = obj.quadterra, _checksums(header)
    for index in reversed(range(len(state.regions))):
        if state.regions[index].name not in wanted:
            state.regions.remove(index)
    if missing := wanted - set(state.regions.keys()):
        blocks = _blocks()
        for checksum in sorted(missing):
            link = state.regions.add()
            link.name, link.block = checksum, blocks[checksum]
    fields = {name: value for name, value in header["fields"].items() if name not in _DERIVED}
    state.header, state.revision, state.kind = (
        json.dumps(header),
        header["checksum"],
        header["kind"],
    )
    state.content = digest(json.dumps([fields, header["regions"]], sort_keys=True))
    _resize(state.materials, len(fields["palette"]))
    _resize(state.rules, len(fields.get("rules", ())))
    obj.update_tag()  # Or its evaluated copy goes on pointing at the regions that are dropped.
    drop_unused()


def drop_unused() -> None:
    if unused := [block for block in bpy.data.texts if not block.users and _DATA in block]:
        bpy.data.batch_remove(unused)


def _add_regions(blobs: dict[str, Callable[[], bytes]]) -> Steps[None]:
    present, added = _blocks(), []
    try:
        for done, (checksum, data) in enumerate(blobs.items()):
            if checksum not in present:
                yield Progress("Storing", done, len(blobs))
                content = data()
                block = bpy.data.texts.new(_PREFIX + checksum)
                block[_DATA], block.use_fake_user = content, True
                added.append(block)
    finally:
        for block in added:
            block.use_fake_user = False
            block.user_clear()


def _blocks() -> dict[str, Any]:
    """By checksum. Appending may have added ".001" to a name."""
    start, texts = len(_PREFIX), bpy.data.texts.items()
    return {name[start:].partition(".")[0]: t for name, t in texts if name.startswith(_PREFIX)}


def _read(checksum: str) -> bytes:
    return (bpy.data.texts.get(_PREFIX + checksum) or _blocks()[checksum])[_DATA]


def _checksums(header: dict[str, Any]) -> set[str]:
    return {region[3] for region in header["regions"]}


def _resize(items: Any, count: int) -> None:
    while len(items) > count:
        items.remove(len(items) - 1)
    for position in range(len(items), count):
        items.add().position = position
