"""Minecraft's NBT, read by nbtlib from a stream that enforces our limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...errors import QuadTerraError
from .binary import damaged

_MAX_PADDING = 1 << 16


class _Guarded:
    """nbtlib reads zeros past the end of a stream, for as long as a list claims to go on."""

    def __init__(self, stream: Any, max_bytes: int, max_fields: int) -> None:
        self._read, self._bytes_left, self._fields_left = stream.read, max_bytes, max_fields
        self._limits = f"at most {max_bytes >> 20:,} MB and {max_fields:,} fields"

    def read(self, size: int) -> bytes:
        self._bytes_left -= size
        self._fields_left -= 1
        if self._bytes_left < 0 or self._fields_left < 0:
            raise QuadTerraError("The data unpacks to too much", self._limits)
        if size < 0 or len(data := self._read(size)) < size:
            raise damaged("its data is cut short")
        return data


def parse(stream: Any, max_bytes: int, max_fields: int) -> Any:
    """The root compound. Call it, and use the result, within `checked()`."""
    import nbtlib

    guarded = _Guarded(stream, max_bytes, max_fields)
    if guarded.read(1) != b"\n":
        raise damaged("it holds no NBT data")
    guarded.read(int.from_bytes(guarded.read(2), "big"))  # The root's name.
    root = nbtlib.Compound.parse(guarded)
    # Only at its end does a gzip stream check its sum.
    if len(stream.read(_MAX_PADDING)) == _MAX_PADDING:
        raise damaged("more data follows its last tag")
    return root


@contextmanager
def checked() -> Iterator[None]:
    """Any tag can be missing or of another type than the format gives it."""
    try:
        yield
    except RecursionError:
        raise damaged("its tags are nested too deeply") from None
    except KeyError as error:
        raise damaged(f"the tag {error} is missing or unknown") from None
    except (zlib.error, gzip.BadGzipFile, EOFError) as error:
        raise damaged(f"it cannot be unpacked: {error}") from None
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise damaged(f"a tag has a wrong value: {str(error)[:100]}") from None
