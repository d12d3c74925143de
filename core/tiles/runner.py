"""Running tile jobs: pure functions of arrays, each done at most once."""

import hashlib
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..support.steps import Progress, Steps
from ..support.workers import WorkerPool
from .store import Arrays, FolderStore, Store

Label = TypeVar("Label", bound=Hashable)


@dataclass
class Runner:
    store: Store = field(default_factory=dict)
    executor: Executor | None = None
    """None runs jobs inline."""
    backlog: int = 8
    """How many jobs, with their inputs, may wait in memory."""
    used: set[str] = field(default_factory=set)
    """The keys asked for so far. The rest of the store can be dropped."""
    computed: Counter[str] = field(default_factory=Counter)
    """How many jobs really ran, by function name."""

    def run(
        self,
        stage: str,
        function: Callable[..., Arrays],
        labels: Collection[Label],
        arguments: Callable[[Label], tuple[Any, ...]],
    ) -> Steps[dict[Label, str]]:
        """For each label, the store's key for `function(*arguments(label))`."""
        keys: dict[Label, str] = {}
        waiting: deque[tuple[str, Future[Arrays | None]]] = deque()

        def collect(leave: int) -> Steps[None]:
            while len(waiting) > leave:
                key, future = waiting.popleft()
                if (result := future.result()) is not None:
                    self.store[key] = result
                yield Progress(stage, len(keys) - len(waiting), len(labels))

        for label in labels:
            args = arguments(label)
            key = keys[label] = digest(function.__qualname__, args)
            if key not in self.used and key not in self.store:
                self.computed[function.__name__] += 1
                if self.executor:
                    waiting.append((key, self._submit(self.executor, key, function, args)))
                else:
                    self.store[key] = function(*args)
            self.used.add(key)
            yield Progress(stage, len(keys) - len(waiting), len(labels))
            yield from collect(leave=self.backlog)
        yield from collect(leave=0)
        return keys

    def _submit(
        self, executor: Executor, key: str, function: Callable[..., Arrays], args: tuple[Any, ...]
    ) -> Future[Arrays | None]:
        """Workers on this machine file their results themselves. A cluster's cannot."""
        if isinstance(executor, WorkerPool) and isinstance(self.store, FolderStore):
            return executor.submit(_file, self.store.folder, key, function, args)
        return executor.submit(function, *args)


def _file(folder: Path, key: str, function: Callable[..., Arrays], args: tuple[Any, ...]) -> None:
    FolderStore(folder)[key] = function(*args)


def digest(*values: Any) -> str:
    """A hash of arrays, plain values, and dataclasses and containers of them."""
    hashed = hashlib.sha256()

    def feed(value: Any) -> None:
        if isinstance(value, np.ndarray):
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
        elif isinstance(value, str | bytes | int | float | np.generic | None):
            hashed.update(f"{value!r},".encode())
        else:
            raise TypeError(f"{type(value).__name__} cannot be an input of a tile job")

    feed(values)
    return hashed.hexdigest()[:32]
