"""What shells and other programs do differently elsewhere."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from quadterra.core.cli import main
from quadterra.core.cli.arguments import expanded


def test_patterns_are_expanded_as_a_shell_would(tmp_path):
    folder = tmp_path / "dem [2024]"
    folder.mkdir()
    for name in "b.npy", "a.npy", "a.txt":
        with (folder / name).open("wb") as file:
            np.save(file, np.zeros((3, 3)))
    names = [path.name for path in expanded([folder / "*.npy", folder / "a.txt", folder / "c?"])]
    assert names == ["a.npy", "b.npy", "a.txt", "c?"]
    assert main(["info", str(folder / "b*")]) == 0


@pytest.mark.parametrize("variable", ["PROJ_LIB", "PROJ_DATA"])
def test_another_programs_proj_data_is_left_to_that_program(tmp_path, variable):
    with closing(sqlite3.connect(tmp_path / "proj.db")) as database:
        database.execute("create table metadata (key, value)")
    script = f"""
import subprocess, sys
from quadterra import core
from rasterio.warp import transform
print(round(transform("EPSG:32632", "EPSG:4326", [500000], [0])[0][0]), flush=True)
subprocess.run([sys.executable, "-c", "import os; print(os.environ['{variable}'])"])
"""
    environment = os.environ | {variable: str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.splitlines() == ["9", str(tmp_path)]


def test_a_crashed_blenders_scratch_goes_and_a_running_ones_stays(tmp_path):
    script = "from quadterra.addon.jobs.scratch import scratch; print(scratch('a'), flush=True)"
    command = [sys.executable, "-c", f"{script}; import sys; sys.stdin.read()"]
    options = {"env": os.environ | {"TMPDIR": str(tmp_path)}, "text": True}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **options, **pipes) as running:
        kept = Path(running.stdout.readline().strip())
        subprocess.run([sys.executable, "-c", f"{script}; import os; os._exit(1)"], **options)
        assert len([*tmp_path.iterdir()]) == 2
        subprocess.run([sys.executable, "-c", script], **options, check=True)
        assert [*tmp_path.iterdir()] == [kept.parent]
    assert not any(tmp_path.iterdir())
