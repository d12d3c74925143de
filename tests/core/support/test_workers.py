"""One protocol serves the pool, which waits, and Blender's window, which polls."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from quadterra.addon.jobs.background import Background
from quadterra.core import QuadTerraError
from quadterra.core.support.steps import finish
from quadterra.core.support.workers import Worker, python_command

COUNTING = """(
    time.sleep(0.06) or steps.Progress("Counting", n, 3)
    for time in [__import__("time")]
    for steps in [__import__("importlib").import_module("quadterra.core.support.steps")]
    for n in range(3)
)"""
NOISY = *python_command(), "import sys; print('Blender 4', flush=True); exec(sys.argv[1])"


def test_polling_gives_progress_results_and_errors_whatever_is_printed():
    worker, seen = Background(Path()), set()
    noisy = Worker(NOISY)
    try:
        finish(worker.run(eval, COUNTING), lambda progress: seen.add(progress) or time.sleep(0.001))
        assert ("Counting", 0, 3) in seen
        large = os.urandom(3 << 20)
        assert finish(worker.run(bytes, large), lambda _: time.sleep(0.001)) == large
        with pytest.raises(ZeroDivisionError):
            finish(worker.run(divmod, 1, 0))
        assert not worker.is_busy
        assert [noisy.call(print, "noise"), noisy.call(divmod, 7, 2)] == [None, (3, 1)]
    finally:
        worker.stop()
        noisy.stop()


def test_a_dead_worker_is_named_when_read_polled_or_written_to():
    waited, polled = Worker(), Background(Path())
    for call in waited.call, lambda *job: finish(polled.run(*job), lambda _: time.sleep(0.01)):
        for message in (os._exit, 1), (len, bytes(2 << 20)):
            with pytest.raises(QuadTerraError, match="worker process died"):
                call(*message)
    waited.stop()
    polled.stop()


def test_a_host_like_blender_survives_its_environment_and_a_dead_worker():
    script = f"""
import os, signal, sys
sys.path[:] = {sys.path!r}
if os.name != "nt":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
from quadterra.core.support.workers import Worker
worker = Worker()
print(worker.call(abs, -7))
worker.process.kill()
worker.process.wait()
try:
    worker.call(abs, -7)
except Exception as error:
    print(error.found)
worker.stop()
"""
    environment = os.environ | {"PYTHONHOME": "another program's"}
    output = subprocess.check_output([sys.executable, "-E", "-c", script], env=environment)
    assert output.splitlines() == [b"7", b"A worker process died"]
