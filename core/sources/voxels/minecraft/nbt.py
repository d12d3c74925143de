"""Minecraft's NBT, read by nbtlib from a stream that enforces our limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ....support.errors import QuadTerraError
from ..binary import damaged

_MAX_PADDING = 1 << 16
_TYPES = {bytes([number]) for number in range(13)}

get: Any = dict.get
"""For compounds. nbtlib's own takes paths too, and ten times as long."""


class _Guarded:
    """nbtlib reads zeros past the end of a stream, for as long as a list claims to go on."""

    def __init__(self, stream: Any, max_bytes: int, max_fields: int) -> None:
        self._read, self._bytes_left, self._fields_left = stream.read, max_bytes, max_fields
        self._last = b""
        self._limits = f"at most {max_bytes >> 20:,} MB and {max_fields:,} fields"

    def read(self, size: int) -> bytes:
        self._bytes_left -= size
        self._fields_left -= 1
        if self._bytes_left < 0 or self._fields_left < 0:
            raise self._too_much()
        if size < 0 or len(data := self._read(size)) < size:
            raise damaged("its data is cut short")
        # One byte for a type, then four for a length, are the head of a list.
        if size == 4 and self._last in _TYPES:
            length = max(int.from_bytes(data, "big", signed=True), 0)
            if length > self._fields_left:
                raise self._too_much()
            if self._last == b"\0":  # End tags take no reading, so they are counted here.
                self._fields_left -= length
        self._last = data if size == 1 else b""
        return data

    def _too_much(self) -> QuadTerraError:
        return QuadTerraError("The data unpacks to too much", self._limits)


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
