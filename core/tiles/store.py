"""Where the results of tile jobs are kept, by a hash of their inputs."""

import json
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

import numpy as np

ALIGNMENT = 16
RECENT_BYTES = 64 << 20
"""What is kept in memory too, since a result is mostly read soon after it was written."""

Arrays = dict[str, np.ndarray]
Store = MutableMapping[str, Arrays]
"""A plain dictionary keeps results in memory."""


class FolderStore(MutableMapping[str, Arrays]):
    """One file per result. Memory stays small, and an interrupted build can go on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self._recent: dict[str, Arrays] = {}
        self._recent_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    def __getitem__(self, key: str) -> Arrays:
        if key in self._recent:
            return self._recent[key]
        if key not in self:
            raise KeyError(key)
        # An .npz takes ten times as long: it parses a header, and sums bytes, for each array.
        content = self._path(key).read_bytes()
        start = content.index(b"\n") + 1
        arrays = {}
        for name, dtype, shape in json.loads(content[:start]):
            start += -start % ALIGNMENT
            arrays[name] = np.ndarray(shape, dtype, content, start)
            start += arrays[name].nbytes
        return self._remember(key, arrays)

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        unfinished = self._path(key).with_suffix(".part")
        listed = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        with unfinished.open("wb") as file:
            file.write(json.dumps(listed).encode() + b"\n")
            for array in arrays.values():
                file.write(bytes(-file.tell() % ALIGNMENT))
                file.write(np.ascontiguousarray(array).data)
        unfinished.replace(self._path(key))
        self._remember(key, arrays)

    def __delitem__(self, key: str) -> None:
        self._forget(key)
        self._path(key).unlink()

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in sorted(self.folder.glob("*.arrays")))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.arrays"

    def _remember(self, key: str, arrays: Arrays) -> Arrays:
        self._forget(key)
        self._recent[key] = arrays
        self._recent_bytes += sum(array.nbytes for array in arrays.values())
        while self._recent_bytes > RECENT_BYTES:
            self._forget(next(iter(self._recent)))
        return arrays

    def _forget(self, key: str) -> None:
        self._recent_bytes -= sum(array.nbytes for array in self._recent.pop(key, {}).values())
