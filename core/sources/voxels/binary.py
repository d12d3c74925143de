"""Reading a file's bytes in order, never past their end."""

import struct
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...support.errors import QuadTerraError


@contextmanager
def reading(source: Path) -> Iterator[None]:
    """Name a file in the errors that reading it raises."""
    name = source.name
    try:
        if not source.is_file():
            raise QuadTerraError(f"There is no file {source}")
        yield
    except QuadTerraError as error:
        traceback.clear_frames(error.__traceback__)  # Windows locks a file while it is mapped.
        found = error.found if error.found.startswith(name) else f"{name}: {error.found}"
        raise QuadTerraError(found, error.expected, error.advice) from None
    except OSError as error:
        raise QuadTerraError(f"{name} cannot be read ({error.strerror})") from None


class DamageError(QuadTerraError):
    """Data that contradicts its format. A reader may go on without the part that it concerns."""

    cause = ""


def damaged(what: str) -> DamageError:
    error = DamageError(f"The file is damaged ({what})", advice="save or copy it again")
    error.cause = what
    return error


class Cursor:
    def __init__(self, data: bytes | memoryview) -> None:
        self.rest = memoryview(data)

    def take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.rest):
            raise damaged(f"cut short: {len(self.rest):,} bytes are left where {size:,} are due")
        taken, self.rest = self.rest[:size], self.rest[size:]
        return taken

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def count(self) -> int:
        """A little-endian uint32."""
        return int.from_bytes(self.take(4), "little")

    def array(self, dtype: str, count: int) -> np.ndarray:
        return np.frombuffer(self.take(count * np.dtype(dtype).itemsize), dtype)

    def finish(self) -> None:
        if self.rest:
            raise damaged(f"{len(self.rest):,} bytes follow the end of its data")
