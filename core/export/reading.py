"""An export of ours read back, from the files that viewers read."""

import json
import os
import re
import struct
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import QuadTerraError
from ..materials.palette import Palette
from ..meshing.mesh import Mesh
from ..settings import BuildSettings
from ..tiles.store import Arrays
from ..tiles.tileset import Box, Tile, TileSet
from ..tree import Node
from . import quadlod, tiles3d
from .gltf import read_glb

_STRING = r'"((?:[^"\\]|\\.)*)"'


def read_export(directory: str | os.PathLike[str]) -> tuple[TileSet, dict[str, Any]]:
    """The tiles, whose meshes are read when asked for, and the settings that read their source."""
    folder = Path(directory)
    for entry, read, parse in (
        (tiles3d.ENTRY, _read_tileset, read_glb),
        (quadlod.ENTRY, _read_quadlod, _read_shapes),
    ):
        if (folder / entry).is_file():
            with _parsing(folder / entry):
                listed, about, transform = read(folder)
                tiles = TileSet(
                    {tile.key: tile for tile in listed},
                    _Files(folder, parse),
                    about["name"],
                    about["kind"],
                    Palette(),
                    BuildSettings.among(about["building"]),
                    about["max_error"],
                    tuple(about["origin"]),
                    tuple(about["span"]),
                    transform,
                )
                return tiles, about["reading"]
    raise QuadTerraError(f"{folder} holds no export", f"{tiles3d.ENTRY} or {quadlod.ENTRY}")


class _Files(MutableMapping[str, Arrays]):
    """A store whose keys are the names of mesh files."""

    def __init__(self, folder: Path, parse: Callable[[bytes], list[Mesh]]) -> None:
        self.folder, self.parse = folder, parse

    def __getitem__(self, name: str) -> Arrays:
        with _parsing(self.folder / name):
            return _joined(
                self.parse((self.folder / name).read_bytes()) if name else []
            ).to_arrays()

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0

    def __setitem__(self, name: str, arrays: Arrays) -> None:
        raise TypeError("An export is read-only")

    def __delitem__(self, name: str) -> None:
        raise TypeError("An export is read-only")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QuadTerraError(f"{error.filename} cannot be read: {error.strerror}") from error
    except (ValueError, LookupError, TypeError, RecursionError, struct.error) as error:
        raise QuadTerraError(f"{path} is damaged, or was not written by QuadTerra") from error


def _joined(parts: list[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(part.positions) for part in parts)])
    surfaces, skirts = [np.zeros((0, 3), np.int32)], []
    for part, start in zip(parts, starts.tolist(), strict=False):
        if part.triangles.max(initial=0) >= len(part.positions):
            raise ValueError("A triangle names no vertex")
        surfaces.append(part.surface + start)
        skirts.append(part.triangles[len(part.surface) :] + start)
    positions, normals = (
        np.vstack([np.zeros((0, 3), np.float32), *(getattr(part, name) for part in parts)])
        for name in ("positions", "normals")
    )
    return Mesh(
        positions, np.vstack(surfaces + skirts), 0.0, normals, skirt_count=sum(map(len, skirts))
    )


def _read_tileset(folder: Path) -> tuple[list[Tile], dict[str, Any], np.ndarray | None]:
    tileset = json.loads((folder / tiles3d.ENTRY).read_bytes())

    def walk(node: dict[str, Any]) -> Iterator[Tile]:
        centre, *axes = np.reshape(node["boundingVolume"]["box"], (4, 3))
        half = np.abs(axes).sum(axis=0)
        children = node.get("children", [])
        yield Tile(
            Node(*node["extras"]["key"]),
            Box.around(np.array([centre - half, centre + half])),
            float(node["geometricError"]),
            0,
            node.get("content", {}).get("uri", ""),
            children=tuple(Node(*child["extras"]["key"]) for child in children),
            traits=tuple(node["extras"].get("traits", ())),
        )
        for child in children:
            yield from walk(child)

    matrix = tileset["root"].get("transform")
    transform = np.reshape(matrix, (4, 4)).T if matrix else None
    return list(walk(tileset["root"])), tileset["extras"]["quadterra"], transform


def _read_quadlod(folder: Path) -> tuple[list[Tile], dict[str, Any], None]:
    tiles: list[Tile] = []

    def walk(name: Path) -> Node:
        text, children, box = (folder / name).read_text("utf-8"), (), None
        if "PROTO QuadLOD" in text[:100]:
            quad = text[text.rindex("QuadLOD {") :]
            urls = [name.parent / url for url in re.findall(rf"Url {_STRING}", quad)]
            children, box = tuple(map(walk, urls[1:])), _box(quad, "parent")
            name, text = urls[0], (folder / urls[0]).read_text("utf-8")
        facts = _info(text)
        key, traits = Node(*facts["key"]), tuple(facts["traits"])
        box = box or _box(text, "bbox")
        tiles.append(Tile(key, box, facts["error"], 0, str(name), None, children, traits))
        return key

    walk(Path(quadlod.ENTRY))
    return tiles, _info((folder / quadlod.ENTRY).read_text("utf-8")), None


def _info(text: str) -> dict[str, Any]:
    found = re.search(rf"WorldInfo {{ (?:title {_STRING} )?info {_STRING}", text, re.DOTALL)
    return json.loads(re.sub(r"\\(.)", r"\1", found[2] if found else ""))


def _box(text: str, prefix: str) -> Box:
    found = re.search(rf"^ *{prefix}Center (.*)\n *{prefix}Size (.*)", text, re.MULTILINE)
    centre, size = (np.array(line.split(), float) for line in (found.groups() if found else ()))
    return Box.around(np.array([centre - size / 2, centre + size / 2]))


def _read_shapes(data: bytes) -> list[Mesh]:
    def numbers(shape: bytes, start: bytes, dtype: type, width: int) -> np.ndarray:
        text = shape.split(start)[1].split(b"]")[0]
        return np.array(text.split(), dtype).reshape(-1, width)

    return [
        Mesh(
            numbers(shape, b"Coordinate { point [", np.float32, 3),
            numbers(shape, b"coordIndex [", np.int32, 4)[:, :3],
            0.0,
            numbers(shape, b"Normal { vector [", np.float32, 3),
            skirt_count=int(re.findall(rb"# skirt triangles: (\d+)", shape)[0]),
        )
        for shape in data.split(b"\nShape {")[1:]
    ]
