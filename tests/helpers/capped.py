"""Reading files in a process with caps on memory and time."""

import subprocess
import sys

import pytest

_SCRIPT = """
import resource, sys
import rasterio
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.sources import load
mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + (300 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        print(load(path).facts())
    except QuadTerraError as error:
        print(ascii(str(error)))
"""


def capped(paths):
    """For each file, a line with its facts or with our error."""
    if sys.platform != "linux":
        pytest.skip("the caps are those of Linux")
    run = subprocess.run([sys.executable, "-c", _SCRIPT, *paths], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout.splitlines()
