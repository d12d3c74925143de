"""Finding the dimensions of a Minecraft Java world, and their region files."""

import os
import re
from itertools import islice
from pathlib import Path

from ....support.errors import QuadTerraError

REGION_SUFFIXES = ".mca", ".mcr"
"""Anvil, and McRegion from before Minecraft 1.2."""
OVERWORLD = "overworld"
MAX_DEPTH = 8
MAX_FOLDERS = 5000
"""How far a folder is searched for a world."""

_ALIASES = {"dim-1": "the_nether", "nether": "the_nether", "dim1": "the_end", "end": "the_end"}
_NO_BLOCKS = {"entities", "poi", "data", "__MACOSX"}


def is_world(path: Path) -> bool:
    """Is it a region file, or a folder or level.dat with region files under it?"""
    return bool(dimensions(path))


def dimensions(path: Path) -> dict[str, list[Path]]:
    """For each dimension, the folders of regions that are nearest to the path: normally one."""
    if _is_region_file(path):
        return {_dimension_of(path.parent, path.parent): [path.parent]}
    top = path.parent if path.name == "level.dat" else path
    found: dict[str, list[Path]] = {}
    for name, inner, _ in islice(os.walk(top, followlinks=True), MAX_FOLDERS):
        folder = Path(name)
        is_deep = len(folder.parts) - len(top.parts) >= MAX_DEPTH
        inner[:] = sorted(n for n in inner if not (is_deep or n in _NO_BLOCKS or n[0] == "."))
        if (folder == top or folder.name == "region") and _files_in(folder):
            found.setdefault(_dimension_of(folder, top), []).append(folder)
    nearest = {name: min(len(folder.parts) for folder in own) for name, own in found.items()}
    return {name: [f for f in own if len(f.parts) == nearest[name]] for name, own in found.items()}


def region_files(path: Path, dimension: str | None = None) -> list[Path]:
    """Those of one dimension: by default the Overworld, or the only one that there is."""
    found = dimensions(path)
    name = _canonical(dimension or (next(iter(found)) if len(found) == 1 else OVERWORLD))
    if name not in found:
        raise QuadTerraError(
            f"{path.name} has no dimension {name!r}",
            " or ".join(map(repr, sorted(found))),
            "set the dimension",
        )
    if len(found[name]) > 1:
        worlds = ", ".join(os.path.relpath(folder.parent, path) for folder in found[name][:10])
        raise QuadTerraError(f"{path.name} holds several worlds ({worlds})", advice="choose one")
    return [path] if _is_region_file(path) else _files_in(found[name][0])


def named_region(path: Path) -> tuple[int, int] | None:
    match = re.fullmatch(r"r\.(-?\d+)\.(-?\d+)\.mc[ar]", path.name)
    return (int(match[1]), int(match[2])) if match else None


def _is_region_file(path: Path) -> bool:
    return path.suffix.lower() in REGION_SUFFIXES and not path.is_dir()


def _files_in(folder: Path) -> list[Path]:
    """The game passes over backups such as "r.0.0 copy.mca", and McRegion files it converted."""
    files = sorted(folder.glob("[!.]*.mca")) or sorted(folder.glob("[!.]*.mcr"))
    return [file for file in files if named_region(file)] or files


def _dimension_of(regions: Path, top: Path) -> str:
    """A world has "region", "DIM-1/region" and "dimensions/namespace/name/region"."""
    regions, top = regions.absolute(), top.absolute()
    folder = regions.parent if regions.name == "region" else regions
    if re.fullmatch(r"DIM-?\d+", folder.name):
        return _canonical(folder.name)
    for parent in folder.parents[1:]:
        namespace, *names = folder.relative_to(parent).parts
        is_of_world = parent.is_relative_to(top) or (parent.parent / "level.dat").is_file()
        if parent.name == "dimensions" and (is_of_world or namespace == "minecraft"):
            return _canonical(f"{namespace}:{'/'.join(names)}")
    return OVERWORLD


def _canonical(name: str) -> str:
    name = name.strip().lower().replace(" ", "_").removeprefix("minecraft:")
    return _ALIASES.get(name, name)
