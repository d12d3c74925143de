"""Where the results of tile jobs are kept, by a hash of their inputs."""

from collections.abc import Iterator, MutableMapping
from pathlib import Path

import numpy as np

Arrays = dict[str, np.ndarray]
Store = MutableMapping[str, Arrays]
"""A plain dictionary keeps results in memory."""


class FolderStore(MutableMapping[str, Arrays]):
    """One file per result. Memory stays small, and an interrupted build can go on."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def __getitem__(self, key: str) -> Arrays:
        if key not in self:
            raise KeyError(key)
        with self._path(key).open("rb") as file:
            return {str(name): np.load(file) for name in np.load(file)}

    def __setitem__(self, key: str, arrays: Arrays) -> None:
        unfinished = self._path(key).with_suffix(".part")
        with unfinished.open("wb") as file:
            for array in (np.array(list(arrays), str), *arrays.values()):
                np.save(file, array, allow_pickle=False)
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
