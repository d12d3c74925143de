"""The header of a classic netCDF file, by Unidata's "File Format Specifications".

The netCDF library gives zeros for a file that was cut short, and can crash on a damaged header.
"""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ...support.errors import QuadTerraError

# The bytes of a value, by the number of its type.
_SIZES = dict(enumerate([1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8], 1))
_MAX_ITEMS = 1 << 16


def classic_size(path: Path) -> int:
    """Where the last variable ends."""
    try:
        with path.open("rb") as header:
            return max(_ends(header), default=0)
    except (struct.error, LookupError, ValueError, OverflowError):
        raise QuadTerraError(f"{path.name} is damaged or cut short in its header") from None


def _ends(header: BinaryIO) -> Iterator[int]:
    version = header.read(4)[3]

    def number(is_long: bool = version == 5) -> int:
        return struct.unpack(">Q" if is_long else ">I", header.read(8 if is_long else 4))[0]

    def items() -> range:
        if (count := number()) > _MAX_ITEMS:
            raise ValueError
        return range(count)

    def skip(size: int) -> None:
        header.seek(-(-size // 4) * 4, 1)

    def named_items() -> Iterator[None]:
        number(False)
        return (skip(len(items())) for _ in items())

    def skip_attributes() -> None:
        for _ in named_items():
            skip(_SIZES[number(False)] * (number() & 0xFFFFFFFF))

    records, lengths = number(), [number() for _ in named_items()]
    skip_attributes()
    for _ in named_items():
        shape = [lengths[number()] or records for _ in items()]
        skip_attributes()
        size, _, start = _SIZES[number(False)], number(), number(version > 1)
        yield start + size * math.prod(shape)
