"""Writing a grid into a terrain, so that memory follows the strip and not the map."""

import tempfile
import threading
import weakref
from functools import partial
from typing import Any

import numpy as np

from ...errors import QuadTerraError
from ...steps import Progress, Steps
from ...terrain.fidelity import Fidelity
from ...terrain.heights import HeightTerrain
from ...terrain.regions import LazyRegion, Region
from ...tree import QuadTree, Rect
from .grid import Grid, shifted

RESIDENT_BYTES = 256 << 20


def store(
    terrain: HeightTerrain, grid: Grid, fidelity: Fidelity, shift: tuple[int, int] = (0, 0)
) -> Steps[None]:
    """Write a grid's own codes, sample for sample."""
    strips, spill = list(grid.strips()), Spill()
    for done, strip in enumerate(strips):
        yield Progress("Reading", done, len(strips))
        codes, valid = grid.read(strip)
        rect = shifted(strip, *shift)
        terrain.write(
            rect, codes, fidelity=fidelity, valid=valid, scale=grid.scale, offset=grid.offset
        )
        spill.relieve(terrain, rect)


class Spill:
    """A nameless scratch file for heights. It goes with its last region, or with the process."""

    def __init__(self) -> None:
        self._resident = 0
        self._file: Any = None
        self._lock = threading.Lock()

    def relieve(self, terrain: HeightTerrain, rect: Rect, level: int = 0) -> None:
        """Move the heights of the regions just written there, once enough are in memory."""
        for node in list(terrain.regions.touching("heights", rect, level)):
            region = terrain.regions.entries[node]
            if isinstance(region, Region):
                self._resident += region.trees["heights"].nbytes
                if self._resident > RESIDENT_BYTES:
                    reader = _Spilled(self, region)
                    terrain.regions[node] = LazyRegion(reader, region.leaves, region.summary)

    def append(self, values: np.ndarray) -> int:
        try:
            with self._lock:
                if not self._file:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
                    weakref.finalize(self, self._file.close)
                start = self._file.seek(0, 2)
                self._file.write(np.ascontiguousarray(values))
                self._file.flush()
                return start
        except OSError as error:
            raise QuadTerraError(
                f"A scratch file in {tempfile.gettempdir()} cannot be written ({error.strerror})",
                advice="make room there, or set TMPDIR to another folder",
            ) from None

    def read(self, start: int, count: int, dtype: np.dtype) -> np.ndarray:
        values = np.empty(count, dtype)
        with self._lock:
            self._file.seek(start)
            self._file.readinto(values)
        return values


class _Spilled:
    """Reads one region back."""

    def __init__(self, spill: Spill, region: Region) -> None:
        self._heights = region.trees["heights"].to_arrays("heights")
        values = self._heights.pop("heights_values")
        self._values = partial(spill.read, spill.append(values), len(values), values.dtype)
        self._trees = {name: tree for name, tree in region.trees.items() if name != "heights"}
        self._arrays = region.arrays

    def __call__(self) -> Region:
        heights = QuadTree.from_arrays(
            {**self._heights, "heights_values": self._values()}, "heights"
        )
        return Region({**self._trees, "heights": heights}, self._arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open the file, so it gets the region itself."""
        region = self()
        return partial, (Region, region.trees, region.arrays)
