"""Worker processes that work from a script without a main guard, and from inside Blender.

A call is a pickle on the worker's standard input. On its standard output come pickles of the
call's `Progress`, if it has steps, and then of its result and its error.
"""

import importlib
import io
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from .errors import QuadTerraError
from .steps import Progress, finish

REPORT_SECONDS = 0.05
_GREETING = b"QuadTerra's answers follow.\n"
"""Blender prints other things first."""

# `multiprocessing` cannot import an extension, whose name (bl_ext.<repository>.quadterra) exists
# only in Blender. A worker loads the package under that same name, so that pickles match.
_BOOTSTRAP = """
import importlib.util, pickle, sys, types
name, entry, sys.path[:] = pickle.load(sys.stdin.buffer)
parts = name.split(".")
for end in range(1, len(parts)):
    sys.modules[".".join(parts[:end])] = types.ModuleType(parts[end - 1])
spec = importlib.util.spec_from_file_location(name, entry)
sys.modules[name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[name])
importlib.import_module(name + ".core.support.workers").serve()
"""


class Worker:
    """A subprocess that calls functions of this package, one at a time."""

    def __init__(self, python: Sequence[str] = (), **environment: str) -> None:
        """`python` is a command that runs the code in a further argument, if not the usual."""
        if sys.platform != "win32":  # Blender may have left this signal deadly.
            with suppress(ValueError):
                signal.signal(signal.SIGPIPE, signal.SIG_IGN)
        self.process: Any = subprocess.Popen(
            [*(python or python_command()), _BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **environment},
            # Ctrl-C is for the parent, which stops its workers itself.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            pipesize=1 << 20,
        )
        # It never reads ahead, so that the pipe alone tells whether a message waits.
        self._answers, self._has_greeted = io.BufferedReader(self.process.stdout.raw, 1), False
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        entry = Path(__file__).parents[2] / "__init__.py"
        self.send(__name__.removesuffix(".core.support.workers"), str(entry), sys.path)

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        # The next call may be sent while this one runs. Answers come in the same order.
        with self._sending:
            self.send(function, args)
            self._receiving.acquire()
        try:
            return finish(self.answer(wait=True))
        finally:
            self._receiving.release()

    def send(self, *message: object) -> None:
        with _expecting_death():
            pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
            self.process.stdin.flush()

    def answer(self, *, wait: bool) -> Generator[Progress, None, Any]:
        """The next result. Unless it may wait, it gives the last progress while nothing comes."""
        message = Progress("Starting", 0, 1)
        while isinstance(message, Progress):
            with _expecting_death():
                if not (wait or _is_readable(self._answers.fileno())):
                    yield message
                elif self._has_greeted:
                    message = pickle.load(self._answers)
                else:  # At the end of the pipe too, where the next load fails.
                    line = self._answers.readline()
                    self._has_greeted = not line or line.endswith(_GREETING)
        result, error = message
        if error:
            raise error
        return result

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        # Left to the garbage collector, a call that was half sent would print a traceback.
        with suppress(OSError):
            self.process.stdin.close()
        self._answers.close()


def python_command() -> tuple[str, ...]:
    """Blender ignores PYTHONHOME and the like, and then its workers must too."""
    return sys.executable, "-EP" if sys.flags.ignore_environment else "-P", "-c"


@contextmanager
def _expecting_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, pickle.UnpicklingError):  # Windows says "Invalid argument".
        raise QuadTerraError(
            "A worker process died", advice="if memory ran out, use fewer workers"
        ) from None


def _is_readable(pipe: int) -> bool:
    if sys.platform != "win32":
        return bool(select.select([pipe], [], [], 0)[0])
    import _winapi
    import msvcrt

    return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0] > 0


class WorkerPool(ThreadPoolExecutor):
    """An executor whose threads pass their calls to workers."""

    def __init__(self, count: int, module: str) -> None:
        """Each worker imports `module` while the caller prepares the first calls."""
        # Two calls for each worker, so that it never waits for the next.
        super().__init__(2 * count)
        self._workers = [Worker() for _ in range(count)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in 2 * self._workers:
            self._idle.put(worker)
        for _ in self._workers:
            self.submit(prepare, module)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        return super().submit(self._call, fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Drop what is unfinished."""
        super().shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.stop()
        super().shutdown()

    def _call(self, function: Callable[..., Any], *args: Any) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(function, *args)
        finally:
            self._idle.put(worker)


def prepare(module: str) -> None:
    importlib.import_module(module)


@cache
def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones instead of mapping anew."""
    bytes(31 << 20)


def serve() -> None:
    """A worker's life: answer calls until the parent closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    answers.write(_GREETING)
    keep_freed_memory()
    reported = 0.0

    def post(message: object) -> None:
        pickle.dump(message, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()

    def report(progress: Progress) -> None:
        nonlocal reported
        if time.monotonic() > reported + REPORT_SECONDS:
            reported = time.monotonic()
            post(progress)

    def perform(function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Any, Any]:
        try:
            result = function(*args)
            return finish(result, report) if isinstance(result, Generator) else result, None
        except Exception as error:
            error.add_note(traceback.format_exc())
            return None, error

    with suppress(EOFError, OSError), answers:  # The parent is gone.
        while True:  # Nothing outlives a call: on Windows, it could hold a user's file open.
            post(perform(*pickle.load(sys.stdin.buffer)))
