"""The meshes and textures of all terrains, on disk for as long as Blender runs."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

from ...core.tiles.store import FolderStore

SPARE_BYTES = 32 << 20
"""What is kept of earlier builds, for undo."""


class TileCache(FolderStore):
    """What a build drops is only noted, because another terrain may be showing it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._dropped: set[str] = set()

    def __setitem__(self, key: str, result: object) -> None:
        super().__setitem__(key, result)
        self._dropped.discard(key)

    def __delitem__(self, key: str) -> None:
        self._dropped.add(key)

    def note_build(self, name: str) -> None:
        """Keep what the build used, until the next one of this name."""
        used = "\n".join(self.keys() - self._dropped)
        (self.folder / f"{uuid5(NAMESPACE_OID, name)}.used").write_text(used)

    def trim(self, shown: Collection[str]) -> None:
        """Delete the oldest of what is neither shown nor used by a last build."""
        used = (file.read_text().split() for file in self.folder.glob("*.used"))
        files = [(self._path(key).stat(), key) for key in set(self).difference(shown, *used)]
        kept = 0
        for facts, key in sorted(files, key=lambda file: -file[0].st_mtime):
            kept += facts.st_size
            if kept > SPARE_BYTES:
                with suppress(PermissionError):  # On Windows, while a scanner reads it.
                    super().__delitem__(key)
