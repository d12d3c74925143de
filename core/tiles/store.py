"""Where the results of tile jobs are kept, by a hash of their inputs."""

import json
import os
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path

import numpy as np

Arrays = Mapping[str, np.ndarray]
Store = MutableMapping[str, Arrays]
"""A plain dictionary keeps results in memory."""

SMALL_BYTES = 32 << 10
"""This much of a file is read at once. The small arrays come first."""


class FolderStore(MutableMapping[str, Arrays]):
    """One file per result. Memory stays small, and an interrupted build can go on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def __getitem__(self, key: str) -> Arrays:
        try:
            return _Filed(self._path(key))
        except FileNotFoundError:
            raise KeyError(key) from None

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        unfinished = self.folder / f"{os.getpid()}.part"  # A killed run's workers may live on.
        by_size = sorted(arrays.items(), key=lambda item: item[1].nbytes)
        listed, start = {}, 0
        for name, array in by_size:
            listed[name] = array.dtype.str, array.shape, start, array.nbytes
            start += array.nbytes
        with unfinished.open("wb") as file:
            file.write(json.dumps(listed).encode() + b"\n")
            file.writelines(np.ascontiguousarray(array).data for _, array in by_size)
        unfinished.replace(self._path(key))

    def __delitem__(self, key: str) -> None:
        self._path(key).unlink()

    def __contains__(self, key: object) -> bool:
        return self._path(str(key)).exists()

    def __iter__(self) -> Iterator[str]:
        return (path.stem for path in sorted(self.folder.glob("*.arrays")))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.arrays"


class _Filed(Arrays):
    """Reads each array when it is asked for. An .npz does too, but takes ten times as long."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._listed = json.loads(file.readline())
            self._start, self._small = file.tell(), file.read(SMALL_BYTES)

    def __getitem__(self, name: str) -> np.ndarray:
        dtype, shape, start, length = self._listed[name]
        if start + length <= len(self._small):
            return np.ndarray(shape, dtype, self._small[start : start + length])
        with self._path.open("rb") as file:
            file.seek(self._start + start)
            return np.ndarray(shape, dtype, file.read(length))

    def __contains__(self, name: object) -> bool:
        return name in self._listed

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)
