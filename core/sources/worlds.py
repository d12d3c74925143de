"""Saved worlds: a folder of named terrains, with one file per region. See docs/worlds.md."""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

from ..settings import ReadSettings
from ..support.arguments import checked
from ..support.errors import QuadTerraError
from ..support.folders import open_folder
from ..support.steps import Progress, Steps, finish
from ..terrain import stored
from ..terrain.base import Terrain
from ..terrain.heights.terrain import HeightTerrain
from .rules import parse_rules

ENTRY = "world.json"
MAX_HEADER_BYTES = 1 << 30
_SETTINGS = "dimension", "material_rules", "blocky", "block_height"


class _RegionFiles:
    """The regions of an opened dimension."""

    opened: ClassVar[WeakSet["_RegionFiles"]] = WeakSet()

    def __init__(self, folder: Path, checksums: set[str], held: dict[str, bytes]) -> None:
        self.folder, self.checksums, self.held = folder, checksums, held
        self.opened.add(self)

    def __call__(self, checksum: str) -> bytes:
        return self.held.get(checksum) or (self.folder / _file(checksum)).read_bytes()

    def __reduce__(self) -> tuple[Any, ...]:
        return _RegionFiles, (self.folder, self.checksums, self.held)

    def hold_all_but(self, staying: set[str]) -> None:
        """Take into memory the files that a save is about to delete."""
        for checksum in self.checksums - staying:
            with suppress(FileNotFoundError):
                self.held[checksum] = self(checksum)


def takes(path: Path) -> bool:
    return (path / ENTRY).is_file() or path.name == ENTRY


def read(paths: Sequence[Path], settings: ReadSettings) -> Steps[Terrain]:
    if len(paths) > 1:
        raise QuadTerraError(f"{len(paths)} worlds were given", "one")
    for option in settings.options():
        if option.name not in _SETTINGS and getattr(settings, option.name) != option.default:
            raise QuadTerraError(
                f"{option.name} does not apply to a saved world", advice="leave it out"
            )
    yield Progress("Reading", 0, 1)
    dimensions = open_world(paths[0])
    name = settings.dimension
    if name is None and len(dimensions) == 1:
        (name,) = dimensions
    if name not in dimensions:
        found = "no dimension was chosen" if name is None else f"{name!r} was chosen"
        raise QuadTerraError(
            f"{paths[0]} holds {', '.join(map(repr, dimensions)) or 'nothing'}, and {found}",
            advice="set the dimension to one of these",
        )
    terrain = dimensions[name]
    if settings.material_rules and isinstance(terrain, HeightTerrain):
        terrain.rules = parse_rules(settings.material_rules, terrain)
    return terrain


@checked
def open_world(path: str | os.PathLike[str]) -> dict[str, Terrain]:
    """Each dimension by its name. Regions are read, and checked, when they are needed."""
    folder = folder_of(path)
    world = {}
    for name, header in _headers(folder).items():
        world[name] = stored.restore(header, _RegionFiles(folder, _checksums([header]), {}))
        world[name].defaults["identity"] = _identity(header)
    return world


@checked
def save_world(
    dimensions: Terrain | Mapping[str, Terrain],
    path: str | os.PathLike[str],
    *,
    remove: Collection[str] = (),
) -> None:
    """Save terrains by name, all or nothing. The other dimensions stay, except those in `remove`.

    A lone terrain goes under its own name, unless an unrelated terrain has that.
    """
    replace = not isinstance(dimensions, Terrain)
    finish(save_world_steps(dimensions, path, remove=remove, replace=replace))


def save_world_steps(
    dimensions: Terrain | Mapping[str, Terrain],
    path: str | os.PathLike[str],
    *,
    remove: Collection[str] = (),
    replace: bool = False,
) -> Steps[None]:
    if isinstance(dimensions, Terrain):
        dimensions = {dimensions.name: dimensions}
    path, remove = folder_of(path), [remove] if isinstance(remove, str) else remove
    with open_folder(path, kind="world") as folder:
        old = _headers(path) if (path / ENTRY).exists() else {}
        headers = {name: old[name] for name in old if name not in (*dimensions, *remove)}
        for checksum in _checksums(headers.values()):
            folder.keep(_file(checksum))
        for name, terrain in dimensions.items():
            if not name:
                raise QuadTerraError(f"A dimension is named {name!r}", "some text")
            saved = terrain.copy()
            saved.name, saved.foundation = name, None  # A world does not know its files.
            header, blobs = stored.dump(saved)
            rival = None if replace or name in remove else old.get(name)
            if rival and not _succeeds(header, rival):
                raise QuadTerraError(
                    f"The world {path} already holds another terrain named {name!r}",
                    advice="rename this one, choose another folder, or ask to replace it",
                )
            terrain.defaults["identity"] = saved.defaults["identity"] = _identity(header)
            headers[name], _ = stored.dump(saved)
            for done, (checksum, data) in enumerate(blobs.items()):
                yield Progress("Saving", done, len(blobs))
                folder.add(_file(checksum), data)
        staying = _checksums(headers.values())
        for files in list(_RegionFiles.opened):
            if files.folder == path:
                files.hold_all_but(staying)
        world = stored.seal({"version": stored.VERSION, "dimensions": headers})
        folder.commit(ENTRY, json.dumps(world, sort_keys=True).encode() + b"\n")


def folder_of(path: str | os.PathLike[str]) -> Path:
    path = Path(path).resolve()
    return path.parent if path.name == ENTRY else path


def _headers(folder: Path) -> dict[str, Any]:
    file = folder / ENTRY
    try:
        if (size := file.stat().st_size) > MAX_HEADER_BYTES:
            raise QuadTerraError(f"{file} holds {size:,} bytes", f"at most {MAX_HEADER_BYTES:,}")
        world = json.loads(file.read_bytes())
    except OSError as error:
        raise QuadTerraError(f"{file} cannot be read: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise QuadTerraError(f"{file} is damaged ({error})", advice=stored.ADVICE) from None
    with stored.unsealed(world, str(file)):
        _checksums(world["dimensions"].values())
        return world["dimensions"]


def _identity(header: dict[str, Any]) -> str:
    """What all later states of a terrain share. Unless given, it is its first checksum."""
    return header["fields"]["defaults"].get("identity") or header["checksum"]


def _succeeds(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Is it a later state of the same terrain, or equal to it?"""
    ours, theirs = (
        (h["regions"], h.get("layers", []), h["fields"] | {"defaults": None}) for h in (new, old)
    )
    return new["fields"]["defaults"].get("identity") == _identity(old) or ours == theirs


def _checksums(headers: Iterable[Any]) -> set[str]:
    return set().union(*map(stored.checksums, headers))


def _file(checksum: str) -> str:
    return f"regions/{checksum}.region"
