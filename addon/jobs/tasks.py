"""Long work: finished at once in a script, and a little at a time in the window."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import bpy

from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps
from ...core.support.workers import python_command
from ..data import exr
from ..data.wording import with_labels
from . import rebuilding
from .background import Background, Waiting
from .scratch import remove_scratch, scratch
from .tile_cache import TileCache

T = TypeVar("T")

FAILURES = QuadTerraError, OSError, MemoryError
SLICE_SECONDS = 0.03

_workers: list[Background] = []


class Run(Protocol):
    """Where a job is done: `here` or `elsewhere`."""

    def __call__(self, function: Callable[..., Steps[T]], /, *args: Any) -> Steps[T]: ...


def here(function: Callable[..., Steps[T]], /, *args: Any) -> Steps[T]:
    return function(*args)


def elsewhere(function: Callable[..., Steps[T]], /, *args: Any) -> Steps[T]:
    return (yield from _worker(()).run(function, *args))


def with_bpy(run: Run) -> Run:
    """For EXR and OpenVDB, which take a Blender: this one, or a second one."""
    return run if run is here else _in_second_blender


def _in_second_blender(function: Callable[..., Steps[T]], /, *args: Any) -> Steps[T]:
    command = bpy.app.binary_path, "--background", "--factory-startup", "--python-expr"
    if not bpy.app.binary_path:  # The bpy wheel.
        command = *python_command(), "import bpy, sys; exec(sys.argv[1])"
    return (yield from _worker(command).run(_with_exr, function, *args))


def _with_exr(function: Callable[..., Steps[T]], *args: Any) -> Steps[T]:
    exr.register()
    return function(*args)


def _worker(blender: tuple[str, ...]) -> Background:
    _workers[:] = [worker for worker in _workers if worker.process.poll() is None]
    worker = next((w for w in _workers if not w.is_busy and w.blender == blender), None)
    if not worker:
        _workers.append(worker := Background(scratch("blender"), blender))
    return worker


class Task:
    """Steps that a timer takes."""

    running: "list[Task]" = []  # noqa: RUF012

    def __init__(self, steps: Steps[Any], *, is_modal: bool = False) -> None:
        self.steps, self.is_modal = steps, is_modal
        self.progress = Progress("Starting", 0, 1)
        self.running.append(self)

    @property
    def is_running(self) -> bool:
        return self in self.running

    def advance(self) -> None:
        deadline = time.perf_counter() + SLICE_SECONDS
        try:
            while self.is_running:
                self.progress = next(self.steps)
                if isinstance(self.progress, Waiting) or time.perf_counter() > deadline:
                    break
        except StopIteration:
            self.cancel()
        except Exception:
            self.cancel()
            raise

    def advance_in_timer(self) -> None:
        try:
            self.advance()
        except Exception:  # Blender would stop the timer, and with it every preview.
            traceback.print_exc()

    def cancel(self) -> None:
        with suppress(ValueError):
            self.running.remove(self)
        self.steps.close()


def modal_task() -> Task | None:
    """The work that the user is waiting for."""
    return next((task for task in Task.running if task.is_modal), None)


def cancel_all() -> None:
    for task in Task.running[:]:
        task.cancel()


def message(error: BaseException) -> str:
    return with_labels(str(error)) or "There is not enough memory."


def tile_cache() -> TileCache:
    return TileCache(scratch("tiles"))


def shut_down() -> None:
    cancel_all()
    while _workers:
        _workers.pop().stop()
    rebuilding.forget()
    remove_scratch()
