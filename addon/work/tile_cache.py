"""The meshes and textures of all terrains, on disk for as long as Blender runs."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...core.tiles.store import Arrays, FolderStore

SPARE_BYTES = 1 << 30
"""What is kept of earlier builds, for undo and for other settings."""
RECENT_BYTES = 64 << 20
"""What is kept in memory too, since a result is mostly read soon after it was written."""


class TileCache(FolderStore):
    """What a build drops is only noted, because another terrain may be showing it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._dropped: set[str] = set()
        self._recent: dict[str, Arrays] = {}
        self._recent_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return TileCache, (self.folder,)

    def __getitem__(self, key: str) -> Arrays:
        return self._recent.get(key) or self._remember(key, super().__getitem__(key))

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        super().__setitem__(key, self._remember(key, arrays))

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

    def _remember(self, key: str, arrays: Arrays) -> Arrays:
        self._recent_bytes += _size(arrays) - _size(self._recent.get(key, {}))
        self._recent[key] = arrays
        while self._recent_bytes > RECENT_BYTES:
            self._recent_bytes -= _size(self._recent.pop(next(iter(self._recent))))
        return arrays


def _size(arrays: Arrays) -> int:
    return sum(array.nbytes for array in arrays.values())
