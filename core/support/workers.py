"""Worker processes that work from a script without a main guard, and from inside Blender."""

import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from .errors import QuadTerraError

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
        self.process = subprocess.Popen(
            [*(python or (sys.executable, "-P", "-c")), _BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **environment},
            # Ctrl-C is for the parent, which stops its workers itself.
            start_new_session=True,
            pipesize=1 << 20,
        )
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        entry = Path(__file__).parents[2] / "__init__.py"
        self._send((__name__.removesuffix(".core.support.workers"), str(entry), sys.path))

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        assert self.process.stdout
        try:
            # The next call may be sent while this one runs. Answers come in the same order.
            with self._sending:
                self._send((function, args))
                self._receiving.acquire()
            try:
                result, error = pickle.load(self.process.stdout)
            finally:
                self._receiving.release()
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise QuadTerraError(
                "A worker process died", advice="if memory ran out, use fewer workers"
            ) from None
        if error:
            raise error
        return result

    def stop(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        # Left to the garbage collector, a call that was half sent would print a traceback.
        with suppress(OSError):
            self.process.stdin.close()

    def _send(self, message: object) -> None:
        assert self.process.stdin
        pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()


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
            self.submit(_prepare, module)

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


def _prepare(module: str) -> None:
    importlib.import_module(module)


def keep_freed_memory() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones instead of mapping anew."""
    bytes(31 << 20)


def serve() -> None:
    """A worker's life: answer calls until the parent closes the pipe or dies."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    keep_freed_memory()
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        function, args = pickle.load(sys.stdin.buffer)
        try:
            answer = function(*args), None
        except Exception as error:
            answer = None, error
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
