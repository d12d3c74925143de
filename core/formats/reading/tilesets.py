"""An export of ours read back, from the files that viewers read."""

import json
import os
import re
import struct
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from ...materials.palette import Palette
from ...meshing.parts import Shadings
from ...support.errors import QuadTerraError
from ...tiles.content import Meshed, Part
from ...tiles.metadata import tile_from, tileset_from
from ...tiles.tileset import Box, Tile, TileSet
from ...tree import Node
from ..gltf import tiles3d
from ..output import PALETTE
from ..vrml import quadlod
from .meshes import TileFile, joined, read_glb, read_vrml

_STRING = r'"((?:[^"\\]|\\.)*)"'

Tree = tuple[dict[Node, Tile], dict[str, Any], np.ndarray | None]
"""The tiles, what `metadata.about` said, and the transform."""


def read_export(directory: str | os.PathLike[str]) -> tuple[TileSet, dict[str, Any]]:
    """The tiles, whose meshes are read when asked for, and the settings that read their source.

    `directory` is an export's folder, or its entry file.
    """
    folder = Path(directory)
    folder = folder.parent if folder.name in (tiles3d.ENTRY, quadlod.ENTRY) else folder
    for entry, read, parse in (
        (tiles3d.ENTRY, _read_tileset, read_glb),
        (quadlod.ENTRY, _read_quadlod, read_vrml),
    ):
        if (folder / entry).is_file():
            with _parsing(folder / entry):
                found, about, transform = read(folder)
                named = about.get("files", {}).get(PALETTE)
                palette = _palette(folder / (_in_tiles(named) if named else PALETTE))
                store = _ExportStore(folder, parse, Shadings(palette))
                tiles = tileset_from(about, found.values(), store, palette)
                return replace(tiles, transform=transform), about["reading"]
    raise QuadTerraError(
        f"{folder} holds no export that can be read back", f"{tiles3d.ENTRY} or {quadlod.ENTRY}"
    )


@dataclass(eq=False)
class _ExportStore(MutableMapping[str, Meshed | Part]):
    """A store whose keys are the names of mesh files, with "#1" and so on for further parts."""

    folder: Path
    parse: Callable[[Path, Shadings], TileFile]
    shadings: Shadings
    _latest: tuple[str, TileFile] | None = None

    def __getitem__(self, key: str) -> Meshed | Part:
        name, _, number = key.partition("#")
        with _parsing(path := self.folder / name):
            if not self._latest or self._latest[0] != name:
                found = self.parse(path, self.shadings) if name else (Meshed(mesh=joined([])),)
                self._latest = name, found
            return self._latest[1][int(number or 0)]

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def __setitem__(self, name: str, arrays: Meshed | Part) -> None:
        raise TypeError("An export is read-only")

    def __delitem__(self, name: str) -> None:
        raise TypeError("An export is read-only")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QuadTerraError(f"{error.filename} cannot be read: {error.strerror}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
        struct.error,
    ) as error:
        raise QuadTerraError(f"{path} is damaged, or was not written by QuadTerra") from error


def _palette(path: Path) -> Palette:
    with _parsing(path):
        return Palette.from_json(json.loads(path.read_bytes())) if path.exists() else Palette()


def _in_tiles(address: str) -> str:
    """All files but the entry lie in tiles/, wherever an address points."""
    return f"tiles/{PurePosixPath(address).name}"


def _note(
    tiles: dict[Node, Tile], facts: dict[str, Any], box: Box, file: str, children: list[Node]
) -> Node:
    tile = tile_from(facts, box, file)
    if (key := tile.key) in tiles or any(child.parent() != key for child in children):
        raise ValueError("The tiles are no quadtree")
    parts = (f"{file}#1",) if facts.get("parts") else ()
    tiles[key] = replace(tile, textures_key=file, part_keys=parts)
    return key


def _read_tileset(folder: Path) -> Tree:
    tiles: dict[Node, Tile] = {}

    def walk(node: dict[str, Any]) -> Node:
        file = _in_tiles(node["content"]["uri"]) if "content" in node else ""
        centre, *axes = np.array(node["boundingVolume"]["box"], float).reshape(4, 3)
        half = np.abs(axes).sum(axis=0)
        box = Box.around(np.array([centre - half, centre + half]))
        if file.endswith(".json"):
            # Viewers go by the link's box before they have seen the root's.
            key = walk(json.loads((folder / file).read_bytes())["root"])
            if tiles[key].box != box:
                raise ValueError("A link differs from its tileset")
            return key
        finer = (c for c in node.get("children", []) if tiles3d.PART not in c.get("extras", ()))
        # Instances may have raised the one that viewers go by.
        facts, error = node["extras"], node["geometricError"]
        facts |= {"error": min(facts.get("error", error), error)}
        return _note(tiles, facts, box, file if facts["triangles"] else "", [*map(walk, finer)])

    tileset = json.loads((folder / tiles3d.ENTRY).read_bytes())
    about, matrix = tileset["extras"]["quadterra"], tileset["root"].get("transform")
    walk(tileset["root"])
    return tiles, about, np.array(matrix, float).reshape(4, 4).T if matrix else None


def _read_quadlod(folder: Path) -> Tree:
    tiles: dict[Node, Tile] = {}

    def walk(file: str) -> Node:
        text, children, box = _start(folder / file), [], None
        if "PROTO QuadLOD" in text[:100]:
            text = (folder / file).read_text("utf-8")
            quad = text[text.rindex("QuadLOD {") :]
            file, *finer = map(_in_tiles, re.findall(rf"Url {_STRING}", quad))
            text, children, box = _start(folder / file), [*map(walk, finer)], _box(quad, "parent")
        return _note(tiles, _info(text), box or _box(text, "bbox"), file, children)

    walk(quadlod.ENTRY)
    return tiles, _info((folder / quadlod.ENTRY).read_text("utf-8")), None


def _start(path: Path) -> str:
    """The lines of a tile's file that come before its shapes."""
    with path.open(encoding="utf-8") as file:
        return "".join(file.readline() for _ in range(5))


def _info(text: str) -> dict[str, Any]:
    found = re.search(rf"WorldInfo {{ (?:title {_STRING} )?info {_STRING}", text, re.DOTALL)
    return json.loads(re.sub(r"\\(.)", r"\1", found[2] if found else ""))


def _box(text: str, prefix: str) -> Box:
    found = re.search(rf"^ *{prefix}Center (.*)\n *{prefix}Size (.*)", text, re.MULTILINE)
    centre, size = (np.array(line.split(), float) for line in (found.groups() if found else ()))
    return Box.around(np.array([centre - size / 2, centre + size / 2]))
