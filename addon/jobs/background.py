"""Long work in another process, which the window polls and never waits for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ...core.support.steps import Progress, Steps
from ...core.support.workers import Worker, prepare

T = TypeVar("T")

_OWN_FOLDERS = (
    *(f"BLENDER_USER_{name}" for name in ("RESOURCES", "CONFIG", "SCRIPTS", "EXTENSIONS")),
    *("TMPDIR", "TEMP"),  # A process that is killed leaves its files behind.
)


class Waiting(Progress):
    """Progress made elsewhere: asking again at once gains nothing."""


class Background(Worker):
    def __init__(self, scratch: Path, blender: Sequence[str] = ()) -> None:
        """With the command `blender` it has bpy, and none of the user's preferences or add-ons."""
        self.blender, self.is_busy, self._is_ready = blender, False, False
        folders = dict.fromkeys(_OWN_FOLDERS, str(scratch)) if blender else {}
        super().__init__(blender, **folders)

    def run(self, function: Callable[..., Steps[T]], *args: Any) -> Steps[T]:
        """As `function(*args)`. Cancelling kills the process."""
        if not self._is_ready:  # To send a large call would block while the worker starts.
            self._is_ready = True
            yield from self.run(prepare, function.__module__)  # pyright: ignore[reportArgumentType]
        try:
            self.send(function, args)
        except BaseException:  # Half a call would garble the next.
            self.stop()
            raise
        self.is_busy = True
        try:
            answer = self.answer(wait=False)
            while True:
                yield Waiting(*next(answer))
        except StopIteration as end:
            return end.value
        except GeneratorExit:
            self.stop()
            raise
        finally:
            self.is_busy = False
