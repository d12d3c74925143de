"""Gzipped files. They are unpacked into a scratch folder, so that every reader takes them."""

import gzip
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

from ...support.errors import QuadTerraError
from ...terrain.storage.spill import no_scratch

_SIDECAR = ".hdr", ".prj", ".xml", ".json", ".lbl", ".msk", ".sgrd", ".rdc", ".wld", "w"


def inner_name(path: Path) -> str:
    """In lower case. An .hfz is a gzipped .hf2."""
    return path.name.lower().removesuffix(".gz").replace(".hfz", ".hf2")


class Unpacked:
    """A file with its sidecars, which may be gzipped too. They go when this object does."""

    def __init__(self, path: Path) -> None:
        self.read: Any = None
        """It may hold the file open, which Windows would then not let us delete."""
        self._folder = Path(tempfile.mkdtemp(prefix="quadterra-"))
        self.path = self._copy(path)
        stem = self.path.stem.lower() + "."
        for file in path.parent.iterdir():
            name = inner_name(file)
            if (
                name.startswith(stem)
                and name.endswith(_SIDECAR)
                and file != path
                and file.is_file()
            ):
                self._copy(file)

    def __del__(self) -> None:
        self.read = None
        shutil.rmtree(self._folder, ignore_errors=True)

    def _copy(self, path: Path) -> Path:
        is_packed = inner_name(path) != path.name.lower()
        target = self._folder / (inner_name(path) if is_packed else path.name)
        try:
            with gzip.open(path) if is_packed else path.open("rb") as file, target.open("wb") as to:
                shutil.copyfileobj(file, to, 1 << 20)
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise QuadTerraError(f"{path.name} is damaged or cut short ({error})") from None
        except OSError as error:
            raise error if error.filename else no_scratch(str(error.strerror)) from None
        return target
