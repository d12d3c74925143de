"""Long work in another process, which the window polls and never waits for."""

import pickle
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypeVar

from ...core.support.errors import QuadTerraError
from ...core.support.steps import Progress, Steps, finish
from ...core.support.workers import Worker

T = TypeVar("T")

REPORT_SECONDS = 0.05
_OWN_FOLDERS = (
    *(f"BLENDER_USER_{name}" for name in ("RESOURCES", "CONFIG", "SCRIPTS", "EXTENSIONS")),
    *("TMPDIR", "TEMP"),  # A process that is killed leaves its files behind.
)


class Waiting(Progress):
    """Progress made elsewhere: asking again at once gains nothing."""


class Background(Worker):
    """Messages go through files, because writing to or reading from a pipe can block."""

    def __init__(self, scratch: Path, blender: Sequence[str] = ()) -> None:
        """With the command `blender` it has bpy, and none of the user's preferences or add-ons."""
        self.folder, self.blender, self.is_busy = Path(mkdtemp(dir=scratch)), blender, False
        super().__init__(
            blender, **dict.fromkeys(_OWN_FOLDERS if blender else (), str(self.folder))
        )
        self._send((_serve, (self.folder,)))

    def run(self, function: Callable[..., Steps[T]], *args: Any) -> Steps[T]:
        """As `function(*args)`. Cancelling kills the process."""
        answer, progress = self.folder / "answer", Waiting("Starting", 0, 1)
        _post(self.folder / "request", (function, args))
        _post(self.folder / "progress", tuple(progress))
        self.is_busy = True
        self._send(None)
        try:
            while not answer.exists():
                if self.process.poll() is not None:
                    raise QuadTerraError(
                        "The worker process died", advice="if memory ran out, use fewer workers"
                    )
                with suppress(PermissionError):  # On Windows, while the file is being replaced.
                    progress = Waiting(*_fetch(self.folder / "progress"))
                yield progress
        except GeneratorExit:
            self.stop()
            raise
        result, error = _fetch(answer)
        answer.unlink()
        self.is_busy = False
        if error:
            raise error
        return result


def _serve(folder: Path) -> None:
    """Each message on standard input says that there is a request."""
    while sys.stdin.buffer.peek(1):  # pyright: ignore[reportAttributeAccessIssue]
        pickle.load(sys.stdin.buffer)
        _perform(folder)
    sys.exit()  # The window is gone, and nobody would read an answer.


def _perform(folder: Path) -> None:
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if time.monotonic() > reported + REPORT_SECONDS:
            reported = time.monotonic()
            with suppress(PermissionError):
                _post(folder / "progress", tuple(progress))

    try:
        function, args = _fetch(folder / "request")
        answer = finish(function(*args), report), None
    except Exception as error:
        error.add_note(traceback.format_exc())
        answer = None, error
    _post(folder / "answer", answer)


def _post(path: Path, message: object) -> None:
    with path.with_suffix(".part").open("wb") as file:
        pickle.dump(message, file, pickle.HIGHEST_PROTOCOL)
    path.with_suffix(".part").replace(path)


def _fetch(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
