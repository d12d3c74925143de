"""What a terrain remembers of its sources, so that reading them again changes nothing."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..materials.palette import Palette
from ..materials.traits import DRAWING_TRAITS
from ..settings import ReadSettings
from .fidelity import Fidelity
from .storage.region import checksum_of

MATERIALS_READ = "materials read"
"""In `defaults`: for the key of each material that a source brought, its index now, or 0."""


class SourceFiles(NamedTuple):
    """Files that are read together."""

    paths: Sequence[Path]
    settings: ReadSettings
    fidelity: Fidelity = Fidelity.SURFACE
    stamps: tuple[object, ...] | None = None
    """The sizes and times of the files when they were read, if those are known."""

    def stamped(self) -> "SourceFiles":
        paths = tuple(path.resolve() for path in self.paths)
        named = [value for value in vars(self.settings).values() if isinstance(value, Path)]
        files = [f for p in (*paths, *named) for f in (sorted(p.iterdir()) if p.is_dir() else [p])]
        found = (file.stat() if file.exists() else None for file in files)
        return self._replace(
            paths=paths, stamps=tuple(s and (s.st_size, s.st_mtime_ns) for s in found)
        )

    @property
    def is_as_read(self) -> bool:
        now = self.stamped().stamps or ()
        return None not in now and self.stamps in (None, now)


def material_keys(palette: Palette) -> list[str]:
    """For each entry, a short text that is the same whenever a source brings that material."""
    seen, keys = Counter[str](), []
    for m in palette:
        traits = sorted(m.traits.difference(DRAWING_TRAITS))  # Version 1 was read without them.
        look = m.color, m.name, m.roughness, m.metalness, m.emission, traits
        key = checksum_of(repr(look).encode())[:12]
        keys.append(f"{key}{seen[key] or ''}")
        seen[key] += 1
    return keys


def as_read(palette: Palette) -> dict[str, int]:
    return {key: index for index, key in enumerate(material_keys(palette), 1)}
