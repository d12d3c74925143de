"""Where the results of tile jobs are kept, by a hash of their inputs."""

import json
import os
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np

T = TypeVar("T")
Store = MutableMapping[str, Any]
"""A plain dictionary keeps results in memory. Read them with `fetch`.

A result is a dataclass, a named tuple, a `tuple[X, ...]` or a `dict[str, X]`, of more of those,
arrays, bytes and plain values. Any of them may be `X | None`.
"""

SMALL_BYTES = 32 << 10
"""This much of a file is read at once. The small arrays come first."""

_hints = cache(get_type_hints)


def fetch(store: Store, key: str, kind: type[T]) -> T:
    """A result. Of a dataclass on disk there are only the fields, each read when first used."""
    found = store[key]
    if not isinstance(found, _ResultFile):
        return found
    return cast(T, _Fields(found, kind)) if is_dataclass(kind) else found.decoded(kind, found.tree)


class FolderStore(MutableMapping[str, Any]):
    """One file per result. Memory stays small, and an interrupted build can go on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def __getitem__(self, key: str) -> Any:
        try:
            return _ResultFile(self._path(key))
        except FileNotFoundError:
            raise KeyError(key) from None

    def __setitem__(self, key: str, result: Any) -> None:
        unfinished = self.folder / f"{os.getpid()}.part"  # A killed run's workers may live on.
        arrays: list[tuple[np.ndarray, list[Any]]] = []
        tree, start = _encoded(result, arrays), 0
        arrays.sort(key=lambda pair: pair[0].nbytes)
        for array, note in arrays:
            note += array.dtype.str, array.shape, start, array.nbytes
            start += array.nbytes
        with unfinished.open("wb") as file:
            file.write(json.dumps(tree).encode() + b"\n")
            file.writelines(np.ascontiguousarray(array).data for array, _ in arrays)
        with suppress(PermissionError):  # On Windows, another process is reading the same result.
            unfinished.replace(self._path(key))

    def __delitem__(self, key: str) -> None:
        self._path(key).unlink()

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def __iter__(self) -> Iterator[str]:
        # A large map has many thousands, and making a Path of each would outlast a rebuild.
        names = (name.partition(".") for name in sorted(os.listdir(self.folder)))  # noqa: PTH208
        return (key for key, _, suffix in names if suffix == "arrays")

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.arrays"


def _encoded(value: Any, arrays: list[tuple[np.ndarray, list[Any]]]) -> Any:
    """As JSON. An array becomes an empty note, to say where it lies once that is known."""
    if isinstance(value, np.ndarray | bytes):
        arrays.append((np.frombuffer(value, np.uint8) if isinstance(value, bytes) else value, []))
        return arrays[-1][1]
    if is_dataclass(value) or hasattr(value, "_fields"):
        value = {name: getattr(value, name) for name in _hints(type(value))}
    if isinstance(value, dict):
        return {name: _encoded(part, arrays) for name, part in value.items()}
    if isinstance(value, tuple):
        return [_encoded(part, arrays) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _tuples(tree: Any) -> tuple[Any, ...]:
    return tuple([_tuples(part) if type(part) is list else part for part in tree])


class _ResultFile:
    """Reads each array when it is asked for. An .npz does too, but takes ten times as long."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self.tree = json.loads(file.readline())
            self._start, self._small = file.tell(), file.read(SMALL_BYTES)

    def decoded(self, kind: Any, tree: Any) -> Any:
        if not isinstance(tree, list | dict):
            return tree
        if kind is Any:
            return _tuples(tree)
        origin, members = get_origin(kind), get_args(kind)
        if kind in (np.ndarray, bytes):
            dtype, shape, start, length = tree
            data = self._read(start, length)
            return data if kind is bytes else np.ndarray(shape, dtype, data)
        if origin is UnionType:
            return self.decoded(members[0], tree)
        if isinstance(tree, list):
            return tuple(self.decoded(members[0] if members else Any, part) for part in tree)
        if origin is dict:
            return {name: self.decoded(members[1], part) for name, part in tree.items()}
        return kind(**{name: self.decoded(hint, tree[name]) for name, hint in _hints(kind).items()})

    def _read(self, start: int, length: int) -> bytes:
        if start + length <= len(self._small):
            return self._small[start : start + length]
        with self._path.open("rb") as file:
            file.seek(self._start + start)
            return file.read(length)


class _Fields:
    def __init__(self, file: _ResultFile, kind: type) -> None:
        self._file, self._kind = file, kind

    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = self._file.decoded(
            _hints(self._kind)[name], self._file.tree[name]
        )
        return value
