"""The meshes and textures of all terrains, on disk for as long as Blender runs."""

from collections.abc import Collection
from pathlib import Path

from ...core.tiles.store import FolderStore

SPARE_BYTES = 1 << 30
"""What is kept of earlier builds, for undo and for other settings."""


class TileCache(FolderStore):
    """What a build drops is only noted, because another terrain may be showing it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._dropped: set[str] = set()

    def __delitem__(self, key: str) -> None:
        self._dropped.add(key)

    def trim(self, needed: Collection[str]) -> None:
        """Delete the oldest of what was dropped and is not needed."""
        unneeded = filter(self.__contains__, self._dropped.difference(needed))
        files = [(self._path(key).stat(), key) for key in unneeded]
        kept = 0
        for facts, key in sorted(files, key=lambda file: -file[0].st_mtime):
            kept += facts.st_size
            if kept > SPARE_BYTES:
                super().__delitem__(key)
        self._dropped.clear()
