"""A terrain on its way between Blender and a job: its header, and its regions as scratch files."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from ...core.support.steps import Progress, Steps
from ...core.terrain import stored
from ...core.terrain.base import Terrain


class PackedTerrain(NamedTuple):
    header: dict[str, Any]
    folder: Path

    def read(self, checksum: str) -> bytes:
        return (self.folder / checksum).read_bytes()

    def open(self) -> Terrain:
        return stored.restore(self.header, self.read)


def pack(terrain: Terrain, folder: Path) -> Steps[PackedTerrain]:
    """Regions that the folder has already cost nothing."""
    header, blobs = stored.dump(terrain)
    unfinished = folder / f"{os.getpid()}.part"
    for done, (checksum, data) in enumerate(blobs.items()):
        if not (folder / checksum).exists():
            yield Progress("Packing", done, len(blobs))
            unfinished.write_bytes(data())
            unfinished.replace(folder / checksum)
    return PackedTerrain(header, folder)
