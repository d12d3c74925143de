"""The one way to write a folder: all or nothing, and never touching another's file.

Files are named after their content, and one entry file names them. They are staged in
`.quadterra/`. A commit records their names in the manifest, moves them into place, replaces the
entry, and then deletes the files that only the old content used.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

from xxhash import xxh3_64

from .errors import QuadTerraError

OWN = ".quadterra"
LITTER = ".DS_Store", "Thumbs.db", "desktop.ini"
"""What file managers leave in a folder that they show as empty."""
PATIENCE_SECONDS = 1.0
"""For a file that is open elsewhere. A virus scanner soon lets go of it."""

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
        """The bytes of each file that was given, apart from those that are only kept."""
        self._staged = path / OWN / "staged"
        self._moves: list[str] = []
        # Each file's digest. What an earlier release recorded, its size, matches none.
        self._old: dict[str, str] = {}
        self._new: dict[str, str] = {}

    def add(self, name: str, data: Content | Callable[[], bytes]) -> None:
        """Write a file whose name follows from its content, unless it is there and whole."""
        if name in self.sizes:
            return
        if name in self._old and self._holds(name, self._old[name]):
            self.keep(name)
            self.sizes[name] = (self.path / name).stat().st_size
        else:
            self._put(name, data() if callable(data) else data)

    def keep(self, name: str) -> None:
        """Carry a file of the old content over into the new."""
        if name not in self._old or not (self.path / name).is_file():
            raise QuadTerraError(f"{self.path / name} is missing or damaged")
        self._new.setdefault(name, self._old[name])

    def hand_over(self, name: str, data: bytes) -> None:
        """Write a file that another program goes on to rewrite, unless it is there already."""
        self._new[name], self.sizes[name] = "", len(data)
        if name not in self._old or not (self.path / name).is_file():
            self._stage(name, data)

    def draft(self) -> Path:
        """Where to write an entry that may be too large for memory. `commit` takes the path."""
        self._staged.mkdir(exist_ok=True)
        return self._staged / OWN

    def commit(
        self, entry: str, data: Content | Path, copies: Mapping[str, bytes | None] | None = None
    ) -> None:
        """`copies` give added files a fixed name too, or with None no longer.

        One that changes is away while the entry is replaced, so it never belongs to another.
        """
        self._put(entry, data)
        for name, content in (copies or {}).items():
            if content is not None:
                self._put(name, content)
        # An old entry of another name goes before the files that it names.
        orphans = sorted(self._old.keys() - self._new.keys(), key=lambda n: (n.count("/"), n))
        moves = self._moves
        stale = [name for name in copies or () if name in orphans or name in moves]
        _check_replaceable(self.path / name for name in moves + stale if name in self._old)
        for name in moves:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        self._record(files=self._new, moves=moves, orphans=orphans, entry=entry, stale=stale)
        self.settle()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def settle(self) -> None:
        """Carry out the recorded commit, also one that was interrupted, and drop the rest."""
        manifest = _manifest(self.path, self.kind)
        for name in manifest["moves"]:
            if (self._staged / name).exists():
                for stale in manifest["stale"] if name == manifest.get("entry") else ():
                    (self.path / stale).unlink(missing_ok=True)
                _move(self._staged / name, self.path / name)
        for name in manifest["orphans"]:
            try:
                (self.path / name).unlink(missing_ok=True)
            except PermissionError:  # It is open elsewhere, and stays ours for the next commit.
                manifest["files"][name] = ""
            for parent in PurePosixPath(name).parents[:-1]:
                with suppress(OSError):
                    (self.path / parent).rmdir()
        self._old, self._moves = manifest["files"], []
        if manifest["moves"] or manifest["orphans"] or "entry" in manifest:
            self._record(files=self._old, moves=[], orphans=[])
        shutil.rmtree(self._staged, ignore_errors=True)

    def _put(self, name: str, data: Content | Path) -> None:
        size = data.stat().st_size if isinstance(data, Path) else sum(map(len, chunks_of(data)))
        self._new[name], self.sizes[name] = _digest(data), size
        if name not in self._old or not self._holds(name, self._new[name]):
            self._stage(name, data)

    def _holds(self, name: str, digest: str) -> bool:
        return (self.path / name).is_file() and _digest(self.path / name) == digest

    def _stage(self, name: str, data: Content | Path) -> None:
        if name not in self._old and os.path.lexists(self.path / name):
            raise QuadTerraError(
                f"{self.path / name} is in the way and was not written by QuadTerra",
                advice="move it, or choose another folder",
            )
        (self._staged / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, Path):
            _move(data, self._staged / name)
        else:
            # An export can be made again; a world may be the only copy of someone's work.
            _write(self._staged / name, data, durable=self.kind == "world")
        self._moves.append(name)

    def _record(self, **manifest: Any) -> None:
        text = json.dumps({"kind": self.kind, **manifest}, sort_keys=True, indent=0)
        _write(self.path / OWN / "manifest.new", text.encode(), durable=True)
        _move(self.path / OWN / "manifest.new", self.path / OWN / "manifest.json")


@contextmanager
def open_folder(path: str | os.PathLike[str], kind: str) -> Iterator[Folder]:
    """Lock a new, empty or earlier folder of this kind. Without a commit, nothing changes."""
    from filelock import FileLock, Timeout

    path = Path(path)
    check_folder(path, kind)
    created = [folder for folder in (path / OWN, path, *path.parents) if not folder.exists()]
    folder, is_unused = Folder(path, kind), False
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
                is_unused = not (path / OWN / "manifest.json").exists()
    except Timeout:
        raise QuadTerraError(
            f"Another run is writing to {path}", advice="wait for it, or choose another folder"
        ) from None
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be written: {error.strerror}") from error
    finally:
        if is_unused and not folder.scratch.exists():
            with suppress(OSError):  # Only now: Windows cannot delete a lock that is held.
                (path / OWN / "lock").unlink(missing_ok=True)
                for each in created:
                    each.rmdir()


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
    write_files({Path(path): data})


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Write files that belong together. None is replaced until all of them can be."""
    # Not `tempfile`, which on Windows tries for ever in a folder that is protected.
    staged = {path: path.parent / f"{OWN}-{uuid4().hex[:12]}" for path in contents}
    path = None
    try:
        for path, data in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(staged[path], data, durable=True)
        _check_replaceable(contents)
        for path in contents:
            _move(staged[path], path)
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be written: {error.strerror}") from error
    finally:
        for file in staged.values():
            with suppress(OSError):
                file.unlink()


def chunks_of(data: Content) -> Sequence[bytes | memoryview]:
    return [data] if isinstance(data, bytes) else data


def _digest(data: Content | Path) -> str:
    if isinstance(data, Path):
        with data.open("rb") as file:
            return hashlib.file_digest(file, xxh3_64).hexdigest()  # pyright: ignore[reportArgumentType]
    digest = xxh3_64()
    for chunk in chunks_of(data):
        digest.update(chunk)
    return digest.hexdigest()


def _check_replaceable(paths: Iterable[Path]) -> None:
    """Windows can neither replace an open file, nor give it the name that it has."""
    for path in paths:
        if path.is_dir():
            raise QuadTerraError(f"{path} is a folder", "a file")
        with suppress(FileNotFoundError):
            _move(path, path)


def _move(source: Path, target: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with suppress(PermissionError):
            source.replace(target)
            return
        if time.monotonic() > deadline:
            found = f"{target} is open in another program, or protected"
            raise QuadTerraError(found, advice="close it, and try again")
        time.sleep(0.02)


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
        manifest = {"stale": []} | json.loads(file.read_bytes())
        names = [Path(n) for key in ("files", "moves", "orphans", "stale") for n in manifest[key]]
        if any(name.anchor or ".." in name.parts for name in names):
            raise ValueError
        found = manifest["kind"]
    except (ValueError, KeyError, TypeError):
        raise QuadTerraError(f"{file} is damaged", advice="choose another folder") from None
    if found != kind:
        raise QuadTerraError(f"{path} holds a QuadTerra {found}", advice="choose another folder")
    return manifest
