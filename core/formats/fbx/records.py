"""Binary FBX 7.5: a tree of named records, each with a list of values.

The format has no public specification. The constants are those that its readers expect.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

VERSION = 7500
"""The first whose offsets have 64 bits."""
# Autodesk's reader checks these three against each other.
_CREATION_TIME = "1970-01-01 10:00:00:000"
_FILE_ID = bytes.fromhex("28b32aebb624ccc2bfc8b02aa92bfcf1")
_FOOTER_ID = bytes.fromhex("fabcab09d0c8d466b176fb831cf7267e")
_LAST_BYTES = bytes.fromhex("f85a8c6adef5d97eece90ce3758f290b")
_HEAD = struct.Struct("<3QB")
"""Where a record ends, the number and the bytes of its values, and the length of its name."""


class Id(int):
    """Names an object. Unlike other integers it has 64 bits."""


class Deflated(NamedTuple):
    array: np.ndarray


Value = str | bytes | int | float | np.ndarray | Deflated


class Records:
    """Writes to a file as it goes, so that the file may be larger than memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        file.write(b"Kaydara FBX Binary  \0\x1a\0" + struct.pack("<I", VERSION))
        with self.parent("FBXHeaderExtension"):
            self.fields(FBXHeaderVersion=1003, FBXVersion=VERSION, EncryptionType=0)
            with self.parent("CreationTimeStamp"):
                self.fields(Version=1000, Year=2000, Month=1, Day=1)
                self.fields(Hour=0, Minute=0, Second=0, Millisecond=0)
            self.fields(Creator="QuadTerra")
        self.fields(FileId=_FILE_ID, CreationTime=_CREATION_TIME, Creator="QuadTerra")

    def add(self, name: str, *values: Value) -> None:
        chunks = [chunk for value in values for chunk in _encoded(value)]
        length = sum(map(len, chunks))
        end = self.file.tell() + _HEAD.size + len(name) + length
        self.file.write(_HEAD.pack(end, len(values), length, len(name)) + name.encode())
        self.file.writelines(chunks)

    def fields(self, **values: Value) -> None:
        for name, value in values.items():
            self.add(name, value)

    @contextmanager
    def parent(self, name: str, *values: Value) -> Iterator[None]:
        """The records that are added meanwhile are this one's children."""
        start = self.file.tell()
        self.add(name, *values)
        yield
        self.file.write(bytes(_HEAD.size))
        end = self.file.tell()
        with self.at(start):
            self.file.write(struct.pack("<Q", end))

    @contextmanager
    def at(self, offset: int) -> Iterator[None]:
        """Write over earlier bytes."""
        end = self.file.tell()
        self.file.seek(offset)
        yield
        self.file.seek(end)

    def finish(self) -> None:
        self.file.write(bytes(_HEAD.size) + _FOOTER_ID + bytes(4))
        self.file.write(bytes(16 - self.file.tell() % 16))
        self.file.write(struct.pack("<I120x", VERSION) + _LAST_BYTES)


def _encoded(value: Value) -> list[bytes | memoryview]:
    match value:
        case Id():
            return [struct.pack("<cq", b"L", value)]
        case int():
            return [struct.pack("<ci", b"I", value)]
        case float():
            return [struct.pack("<cd", b"D", value)]
        case str():
            return [struct.pack("<cI", b"S", len(text := value.encode())), text]
        case bytes():
            return [struct.pack("<cI", b"R", len(value)), value]
    is_deflated = isinstance(value, Deflated)
    array = value.array if is_deflated else value
    code, dtype = (b"d", "<f8") if array.dtype.kind == "f" else (b"i", "<i4")
    data = np.ascontiguousarray(array, dtype).ravel().view(np.uint8).data
    data = zlib.compress(data, 1) if is_deflated else data
    return [struct.pack("<c3I", code, array.size, is_deflated, len(data)), data]
