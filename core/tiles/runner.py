"""Running tile jobs: pure functions of arrays, each done at most once."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..support.steps import Progress, Steps
from ..support.workers import WorkerPool
from .store import FolderStore, Store, fetch

Label = TypeVar("Label", bound=Hashable)
T = TypeVar("T")
_PLAIN = str | bytes | int | float | np.generic | None


class Batch(NamedTuple):
    """What a job returns that does many tiles. Each result is stored apart, as `keys_in` says."""

    index: Any
    """Stored under the job's own key."""
    results: tuple[Any, ...]


def keys_in(batch: str, count: int) -> list[str]:
    return [f"{batch}-{number}" for number in range(count)]


@dataclass
class Runner:
    store: Store = field(default_factory=dict)
    executor: Executor | None = None
    """None runs jobs inline."""
    backlog: int = 8
    """How many jobs, with their inputs, may wait in memory."""
    name: str = ""
    """Of the terrain, for finding the notes of its last build in a store that several share."""
    used: set[str] = field(default_factory=set)
    """The keys asked for so far."""
    computed: Counter[str] = field(default_factory=Counter)
    """How many jobs really ran, by function name."""

    def __post_init__(self) -> None:
        self._notes_key = digest(code_version(), "notes", self.name)
        self._stored = set(self.store)
        has_notes = self._notes_key in self._stored
        self._noted: dict[str, Any] = (
            fetch(self.store, self._notes_key, dict[str, Any]) if has_notes else {}
        )
        self._notes: dict[str, Any] = {}

    def recall(self, fingerprint: tuple[Any, ...], compute: Callable[[], T]) -> T:
        """Plain values, or tuples of them, that follow from the fingerprint. They are noted."""
        key = digest(fingerprint)
        if key not in self._notes:
            self._notes[key] = self._noted[key] if key in self._noted else compute()
        return self._notes[key]

    def finish(self) -> None:
        """Leave in the store only what this build used, and its notes."""
        for unused in self._stored - self.used:
            del self.store[unused]
        self.store[self._notes_key] = self._notes

    def run(
        self,
        stage: str,
        function: Callable[..., Any],
        labels: Collection[Label],
        arguments: Callable[[Label], tuple[Any, ...]],
        fingerprint: Callable[[Label], tuple[Any, ...] | None],
        batch_size: Callable[[Label], int] = lambda _: 0,
    ) -> Steps[dict[Label, str]]:
        """For each label, the store's key for `function(*arguments(label))`.

        `fingerprint` stands for all that the arguments are made from: `Terrain.fingerprint`,
        settings and the keys of other results. While it stays the same they are not even made.
        Otherwise, or if it is None, they are hashed: only a region's changed tiles run again.
        `batch_size` is the number of results, for a function that returns a `Batch`.
        """
        keys: dict[Label, str] = {}
        waiting: deque[tuple[str, Future[Any]]] = deque()

        def collect(leave: int) -> Steps[None]:
            while len(waiting) > leave:
                key, future = waiting.popleft()
                if (result := future.result()) is not None:
                    _put(self.store, key, result)
                yield Progress(stage, len(keys) - len(waiting), len(labels))

        for label in labels:
            inputs, size = fingerprint(label), batch_size(label)
            mark = digest(function.__qualname__, inputs)
            key = self._noted.get(mark) if inputs else None
            if not (key and self._has(key, size)):
                args = arguments(label)
                key = digest(code_version(), function.__qualname__, args)
                if not self._has(key, size):
                    self.computed[function.__name__] += 1
                    if self.executor:
                        waiting.append((key, self._submit(self.executor, key, function, args)))
                    else:
                        _put(self.store, key, function(*args))
            keys[label] = self._notes[mark] = key
            self.used.update(keys_in(key, size), [key])
            yield Progress(stage, len(keys) - len(waiting), len(labels))
            yield from collect(leave=self.backlog)
        yield from collect(leave=0)
        return keys

    def _has(self, key: str, size: int) -> bool:
        return key in self.used or self._stored.issuperset([key, *keys_in(key, size)])

    def _submit(
        self, executor: Executor, key: str, function: Callable[..., Any], args: tuple[Any, ...]
    ) -> Future[Any]:
        """Workers on this machine file their results themselves. A cluster's cannot."""
        if isinstance(executor, WorkerPool) and isinstance(self.store, FolderStore):
            return executor.submit(_file, self.store.folder, key, function, args)
        return executor.submit(function, *args)


def _file(folder: Path, key: str, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
    _put(FolderStore(folder), key, function(*args))


def _put(store: Store, key: str, result: Any) -> None:
    if isinstance(result, Batch):
        store.update(zip(keys_in(key, len(result.results)), result.results, strict=True))
    store[key] = result.index if isinstance(result, Batch) else result


@cache
def code_version() -> str:
    """Changes with any line of `core`, so that a mended mesher never finds its old results."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(np.__version__, [np.fromfile(source, np.uint8) for source in sources])


def digest(*values: Any) -> str:
    """A hash of arrays, plain values, and dataclasses and containers of them."""
    hashed = hashlib.sha256()

    def feed(value: Any) -> None:
        if isinstance(value, _PLAIN):
            hashed.update(f"{value!r},".encode())
        elif isinstance(value, np.ndarray):
            hashed.update(f"{value.dtype}{value.shape}".encode())
            hashed.update(np.ascontiguousarray(value).data)
        elif is_dataclass(value):
            feed([getattr(value, part.name) for part in fields(value)])
        elif isinstance(value, dict):
            feed(list(value.items()))
        elif isinstance(value, tuple | list):
            hashed.update(f"[{len(value)}".encode())
            for part in value:
                feed(part)
        else:
            raise TypeError(f"{type(value).__name__} cannot be an input of a tile job")

    feed(values)
    return hashed.hexdigest()[:32]
