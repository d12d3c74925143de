"""This Blender's temporary folder. All in it can be made again, so it may vanish at any time."""

import atexit
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4

_PREFIX = "quadterra-scratch-"
_NAME = _PREFIX + uuid4().hex
_lock = ExitStack()
"""Held while this Blender runs. A folder whose lock is free was left by a crash."""


def scratch(name: str) -> Path:
    """A folder that lasts until Blender quits or the add-on is disabled."""
    own = Path(gettempdir(), _NAME)
    if not (own / "lock").exists():
        _claim(own)
    (own / name).mkdir(exist_ok=True)
    return own / name


def remove_scratch() -> None:
    atexit.unregister(remove_scratch)
    _lock.close()
    shutil.rmtree(Path(gettempdir(), _NAME), ignore_errors=True)


def _claim(own: Path) -> None:
    from filelock import FileLock

    _lock.close()
    for other in own.parent.glob(f"{_PREFIX}*/lock"):
        with suppress(OSError):
            with FileLock(other, blocking=False):
                pass
            shutil.rmtree(other.parent)
    own.mkdir(0o700, parents=True, exist_ok=True)
    _lock.enter_context(FileLock(own / "lock"))
    atexit.register(remove_scratch)
