"""Keeping the columns of a large world in a scratch file, not in memory."""

from functools import partial
from typing import Any

from ...terrain.regions import LazyRegion, Region, Regions
from ..rasters.storing import Spill

RESIDENT_BYTES = 128 << 20


def relieve(regions: Regions, spill: Spill) -> None:
    """Move regions to the file until few enough bytes are left in memory."""
    resident = 0
    for node, region in list(regions.entries.items()):
        if isinstance(region, Region):
            resident += sum(array.nbytes for array in region.arrays.values())
            if resident > RESIDENT_BYTES:
                regions[node] = LazyRegion(_Spilled(spill, region), region.leaves, region.summary)


class _Spilled:
    """Reads one region back."""

    def __init__(self, spill: Spill, region: Region) -> None:
        self._trees = region.trees
        self._arrays = {
            name: partial(spill.read, spill.append(array), len(array), array.dtype)
            for name, array in region.arrays.items()
        }

    def __call__(self) -> Region:
        return Region(self._trees, {name: read() for name, read in self._arrays.items()})

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open the file, so it gets the region itself."""
        return partial, (Region, self._trees, self().arrays)
