"""Keeping a large source's regions on disk, so that memory follows the window and not the map."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError
from ...tree import Node, QuadTree
from .region import LazyRegion, Region
from .regions import Regions

RESIDENT_BYTES = 80 << 20


class Spill:
    """A nameless scratch file. It goes with its last region, or with the process."""

    def __init__(self) -> None:
        self._resident = 0
        self._waiting: list[tuple[Regions, Node]] = []
        self._file: Any = None
        self._lock = threading.Lock()

    def relieve(self, regions: Regions, nodes: Iterable[Node]) -> None:
        """Note regions that were just written. Once they are too many, all go to the file."""
        for node in nodes:
            if isinstance(region := regions.entries[node], Region):
                self._resident += region.nbytes
                self._waiting.append((regions, node))
        while self._waiting and self._resident > RESIDENT_BYTES:
            owner, node = self._waiting.pop()
            if isinstance(region := owner.entries.get(node), Region):
                owner[node] = LazyRegion(_Spilled(self, region), region.leaves, region.summary)

    def put(self, array: np.ndarray) -> Callable[[], np.ndarray]:
        """Returns the function that reads it back."""
        return partial(self.read, self.append(array), array.shape, array.dtype)

    def append(self, array: np.ndarray) -> int:
        try:
            with self._lock:
                if not self._file:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                self._file.write(np.ascontiguousarray(array))
                self._file.flush()
        except OSError as error:
            raise no_scratch(str(error.strerror)) from None
        return start

    def read(self, start: int, shape: int | tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        array = np.empty(shape, dtype)
        with self._lock:
            self._file.seek(start)
            self._file.readinto(array)
        return array


def no_scratch(cause: str) -> QuadTerraError:
    return QuadTerraError(
        f"A scratch file in {tempfile.gettempdir()} cannot be written ({cause})",
        advice="make room there, or set TMPDIR to another folder",
    )


class _Spilled:
    """Reads one region back."""

    def __init__(self, spill: Spill, region: Region) -> None:
        self._arrays = {name: spill.put(array) for name, array in region.arrays.items()}
        self._trees = {
            name: {key: spill.put(array) for key, array in tree.to_arrays(name).items()}
            for name, tree in region.trees.items()
        }

    def __call__(self) -> Region:
        trees = {
            name: QuadTree.from_arrays({key: read() for key, read in parts.items()}, name)
            for name, parts in self._trees.items()
        }
        return Region(trees, {name: read() for name, read in self._arrays.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open the file, so it gets the region itself."""
        region = self()
        return partial, (Region, region.trees, region.arrays)
