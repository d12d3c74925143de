"""The one way to write a folder: all or nothing, and never touching another's file.

New files are staged in `.quadterra/`. A commit records their names in the manifest, moves them
into place with the entry file last, and then deletes the files that only the old content used.
"""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from .errors import QuadTerraError

OWN = ".quadterra"
LITTER = ".DS_Store", "Thumbs.db", "desktop.ini"
"""What file managers leave in a folder that they show as empty."""

Content = bytes | Sequence[bytes | memoryview]
"""A file's bytes, whole or in chunks: to join large chunks takes as long as to write them."""


class Folder:
    """A locked folder of ours. Names are relative, with forward slashes."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self.kind = kind
        self.scratch = path / OWN / "scratch"
        """For work that a later run can take up. It outlives a kill and Ctrl-C."""
        self.sizes: dict[str, int] = {}
        """The bytes of each file of the new content."""
        self._staged = path / OWN / "staged"
        self._moves: list[str] = []
        self._old: dict[str, int] = {}

    def add(self, name: str, data: Content | Callable[[], bytes]) -> None:
        """Write a file whose name follows from its content, unless it is there already."""
        if name in self.sizes:
            return
        if self._is_intact(name):
            self.sizes[name] = self._old[name]
        else:
            self._stage(name, data() if callable(data) else data)

    def keep(self, name: str) -> None:
        """Carry a file of the old content over into the new."""
        if not self._is_intact(name):
            raise QuadTerraError(f"{self.path / name} is missing or damaged")
        self.sizes[name] = self._old[name]

    def replace(self, name: str, data: Content) -> None:
        """Write a file whose name stays the same, unless it has this content already."""
        if self._is_intact(name) and _holds(self.path / name, data):
            self.sizes[name] = self._old[name]
        else:
            self._stage(name, data)

    def hand_over(self, name: str, data: bytes) -> None:
        """Write a file that another program goes on to rewrite, unless it is there already."""
        if name in self._old and (self.path / name).is_file():
            self.sizes[name] = len(data)
        else:
            self._stage(name, data)

    def commit(self, entry: str, data: Content) -> None:
        self.replace(entry, data)
        # Names that the old content does not use go first: until then it stands untouched.
        moves = sorted(self._moves, key=lambda name: (name == entry, name in self._old))
        orphans = sorted(self._old.keys() - self.sizes.keys())
        for name in moves:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        self._record(files=self.sizes, moves=moves, orphans=orphans)
        self.settle()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def settle(self) -> None:
        """Carry out the recorded commit, also one that was interrupted, and drop the rest."""
        manifest = _manifest(self.path, self.kind)
        for name in manifest["moves"]:
            if (self._staged / name).exists():
                (self._staged / name).replace(self.path / name)
        for name in manifest["orphans"]:
            (self.path / name).unlink(missing_ok=True)
            for parent in PurePosixPath(name).parents[:-1]:
                with suppress(OSError):
                    (self.path / parent).rmdir()
        self._old, self._moves = manifest["files"], []
        if manifest["moves"] or manifest["orphans"]:
            self._record(files=self._old, moves=[], orphans=[])
        shutil.rmtree(self._staged, ignore_errors=True)

    def _is_intact(self, name: str) -> bool:
        path = self.path / name
        return name in self._old and path.is_file() and path.stat().st_size == self._old[name]

    def _stage(self, name: str, data: Content) -> None:
        if name not in self._old and os.path.lexists(self.path / name):
            raise QuadTerraError(
                f"{self.path / name} is in the way and was not written by QuadTerra",
                advice="move it, or choose another folder",
            )
        (self._staged / name).parent.mkdir(parents=True, exist_ok=True)
        # An export can be made again; a world may be the only copy of someone's work.
        _write(self._staged / name, data, durable=self.kind == "world")
        self.sizes[name] = sum(map(len, chunks_of(data)))
        self._moves.append(name)

    def _record(self, **manifest: Any) -> None:
        text = json.dumps({"kind": self.kind, **manifest}, sort_keys=True, indent=0)
        _write(self.path / OWN / "manifest.new", text.encode(), durable=True)
        (self.path / OWN / "manifest.new").replace(self.path / OWN / "manifest.json")


@contextmanager
def open_folder(path: str | os.PathLike[str], kind: str) -> Iterator[Folder]:
    """Lock a new, empty or earlier folder of this kind. Without a commit, nothing changes."""
    from filelock import FileLock, Timeout

    path = Path(path)
    check_folder(path, kind)
    created = [folder for folder in (path / OWN, path, *path.parents) if not folder.exists()]
    folder = Folder(path, kind)
    try:
        (path / OWN).mkdir(parents=True, exist_ok=True)
        with FileLock(path / OWN / "lock", blocking=False):
            try:
                folder.settle()
                yield folder
            except Exception:
                shutil.rmtree(folder.scratch, ignore_errors=True)
                raise
            finally:
                folder.settle()
                if not (path / OWN / "manifest.json").exists():
                    _remove_unused(path, created)
    except Timeout:
        raise QuadTerraError(
            f"Another run is writing to {path}", advice="wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be written: {error.strerror}") from error


def check_folder(path: Path, kind: str) -> None:
    """Refuse a place that is not ours to write, changing nothing."""
    if path.exists() and not path.is_dir():
        raise QuadTerraError(f"{path} is a file", "a folder")
    is_foreign = path.exists() and not (path / OWN).is_dir()
    if is_foreign and any(file.name not in LITTER for file in path.iterdir()):
        raise QuadTerraError(
            f"{path} holds files that QuadTerra did not write",
            advice="choose a new or empty folder",
        )
    _manifest(path, kind)


def write_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Write one file, so that it has either its old content or all of the new."""
    path = Path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f"{OWN}-", dir=path.parent) as staging:
            _write(Path(staging, "new"), data, durable=True)
            Path(staging, "new").replace(path)
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be written: {error.strerror}") from error


def chunks_of(data: Content) -> Sequence[bytes | memoryview]:
    return [data] if isinstance(data, bytes) else data


def _holds(path: Path, data: Content) -> bool:
    with path.open("rb") as file:
        return all(file.read(len(c)) == bytes(c) for c in chunks_of(data)) and not file.read(1)


def _write(path: Path, data: Content, durable: bool) -> None:
    with path.open("wb") as file:
        file.writelines(chunks_of(data))
        if durable:
            file.flush()
            os.fsync(file.fileno())


def _manifest(path: Path, kind: str) -> dict[str, Any]:
    file = path / OWN / "manifest.json"
    if not file.exists():
        return {"files": {}, "moves": [], "orphans": []}
    try:
        manifest = json.loads(file.read_bytes())
        names = [Path(n) for n in (*manifest["files"], *manifest["moves"], *manifest["orphans"])]
        if any(name.anchor or ".." in name.parts for name in names):
            raise ValueError
        found = manifest["kind"]
    except (ValueError, KeyError, TypeError):
        raise QuadTerraError(f"{file} is damaged", advice="choose another folder") from None
    if found != kind:
        raise QuadTerraError(f"{path} holds a QuadTerra {found}", advice="choose another folder")
    return manifest


def _remove_unused(path: Path, created: list[Path]) -> None:
    with suppress(OSError):
        if not (path / OWN / "scratch").exists():
            (path / OWN / "lock").unlink()
            for folder in created:
                folder.rmdir()
