import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from conftest import files
from quadterra import core
from quadterra.core.cli import main
from quadterra.core.formats import build_and_export_steps
from quadterra.core.settings import BuildSettings, ExportSettings
from quadterra.core.support.steps import finish
from quadterra.core.tiles.heights import jobs as height_jobs
from quadterra.core.tiles.heights import levels
from reference.tiles import landscape

QUICK = ["--quality", "draft", "--tile-size", "16", "--max-error", "1"]


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        assert main([*map(str, arguments), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture
def source(tmp_path):
    np.save(tmp_path / "山 и ріка.npy", landscape(0, (65, 60)))
    return tmp_path / "山 и ріка.npy"


@pytest.mark.outside
def test_every_real_heightmap_builds_and_verifies(data, run, tmp_path):
    for path in sorted((data / "heightmaps").iterdir()):
        if path.name not in ("rmnp-rgb.tif", "london_terrarium.png"):
            facts = run("info", path)
            error = (facts["max"] - facts["min"]) / 15
            run("build", path, "--out", tmp_path, "--quality", "draft", "--max-error", error)
            assert run("verify", tmp_path, path)["ok"], path.name


@pytest.mark.parametrize("format", ["3dtiles", "quadlod"])
def test_the_report_counts_what_was_written(run, source, tmp_path, format):
    out = tmp_path / "мой 地形"
    report = run("build", source, "--out", out, "--format", format, "--cell-size", 2.5, *QUICK)
    written = [file for file in out.rglob("*") if file.is_file() and ".quadterra" not in file.parts]
    assert report["bytes"] == sum(file.stat().st_size for file in written)
    assert [row["tiles"] for row in report["depths"]] == [1, 4, 16]
    assert run("verify", out, source)["ok"]


def test_the_closing_table_names_the_derived_error(source, tmp_path, capsys):
    assert main(["build", str(source), "--out", str(tmp_path / "out")]) == 0
    header, *_, error, _ = capsys.readouterr().out.splitlines()
    assert header.split() == ["depth", "tiles", "triangles", "error", "(m)", "bytes"]
    assert error.endswith("m, derived from the data")


def test_same_bytes_from_python_and_from_any_number_of_workers(run, source, tmp_path):
    for workers in (1, 2):
        run("build", source, "--out", tmp_path / str(workers), "--workers", workers, *QUICK)
    tiles = core.build(core.load(source), quality="draft", tile_size=16, max_error=1)
    core.export(tiles, tmp_path / "python")
    assert files(tmp_path / "1") == files(tmp_path / "2") == files(tmp_path / "python")


def edit_tileset(out, change):
    tileset = json.loads((out / "tileset.json").read_text())
    change(tileset["root"])
    (out / "tileset.json").write_text(json.dumps(tileset))


def edit_positions(out, change):
    """Of the finest tile (2, 2). They are y up."""
    path = next(out.glob("tiles/0_2_2.*"))
    data = bytearray(path.read_bytes())
    (length,) = struct.unpack_from("<I", data, 12)
    gltf = json.loads(data[20 : 20 + length])
    accessor = gltf["accessors"][gltf["meshes"][0]["primitives"][0]["attributes"]["POSITION"]]
    start = 28 + length + gltf["bufferViews"][accessor["bufferView"]].get("byteOffset", 0)
    change(np.ndarray((accessor["count"], 3), "<f4", data, start))
    path.write_bytes(data)


def lift_skirts(positions):
    tops = {}
    for x, y, z in positions.tolist():
        tops[x, z] = max(y, tops.get((x, z), y))
    positions[:, 1] = [tops[x, z] for x, _, z in positions.tolist()]


def nudge_border(positions):
    positions[(positions[:, 0] == 32) & (positions[:, 2] == -32), 1] += 0.01


@pytest.mark.parametrize(
    ("edit", "change", "fault"),
    [
        (edit_tileset, lambda root: root["boundingVolume"]["box"].__setitem__(0, 500), "box"),
        (edit_tileset, lambda root: root.update(geometricError=0.5), "from the source"),
        (edit_tileset, lambda root: root["children"][3]["children"].pop(), "lacks a child"),
        (edit_tileset, lambda root: root["children"][3].pop("children"), "past 1 m"),
        (edit_positions, lift_skirts, "gap"),
        (edit_positions, nudge_border, "border vertices"),
    ],
)
def test_verify_finds_each_broken_promise(run, source, tmp_path, edit, change, fault):
    run("build", source, "--out", tmp_path / "out", *QUICK)
    edit(tmp_path / "out", change)
    assert any(
        fault in found for found in run("verify", tmp_path / "out", source, status=1)["faults"]
    )


def test_verify_finds_another_source_and_damaged_files(run, source, tmp_path):
    out = tmp_path / "out"
    run("build", source, "--out", out, *QUICK)
    for shape in (65, 60), (65, 64), (40, 40), (200, 200):
        np.save(tmp_path / "other.npy", landscape(shape == (65, 60), shape))
        run("verify", out, tmp_path / "other.npy", status=1)
    tile = next(out.glob("tiles/*"))
    tile.write_bytes(tile.read_bytes()[:1500])
    assert tile.name in run("verify", out, source, status=1)["error"]


def test_refusals_are_one_sentence_and_change_nothing(source, tmp_path, capsys):
    (tmp_path / "broken.tif").write_bytes(b"II*\0nothing")
    before = sorted(tmp_path.rglob("*"))
    for arguments in (
        [tmp_path / "broken.tif", "--out", tmp_path / "out"],
        [tmp_path / "absent.tif", "--out", tmp_path / "out"],
        [source, "--out", tmp_path],
        [source, "--out", tmp_path / "out", "--placement", "globe"],
        [source, "--out", tmp_path / "out", "--drape", tmp_path / "absent.png"],
    ):
        assert main(["build", *map(str, arguments)]) == 1
        assert len(capsys.readouterr().err.splitlines()) == 1
        assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "options", [["--max-error", "-1"], ["--max-error", "nan"], ["--tile-size", "100"], ["--x"]]
)
def test_a_wrong_call_is_status_2(source, tmp_path, options):
    assert main(["build", str(source), "--out", str(tmp_path / "out"), *options]) == 2


def test_a_cancelled_export_resumes(source, tmp_path, monkeypatch):
    def steps(out):
        settings = BuildSettings(quality="draft", tile_size=16)
        return build_and_export_steps(core.load(source), out, settings, ExportSettings())

    def mesh_block(*arguments):
        meshed.append(1)
        return height_jobs.mesh_block(*arguments)

    meshed = []
    monkeypatch.setattr(levels, "mesh_block", mesh_block)
    finish(steps(tmp_path / "whole"))
    total, first = len(meshed), steps(tmp_path / "resumed")
    while len(meshed) < total + 1:
        next(first)
    first.close()
    finish(steps(tmp_path / "resumed"))
    assert len(meshed) == 2 * total
    assert files(tmp_path / "resumed") == files(tmp_path / "whole")


STOPPED_MIDWAY = """
import signal, sys
from quadterra.core import cli
from quadterra.core.support import steps

def report(progress):
    if progress.stage == sys.argv[1] and progress.done > 0:
        signal.raise_signal(getattr(signal, sys.argv[2]))

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.build.with_progress = lambda work: steps.finish(work, report)
sys.exit(cli.main(sys.argv[3:]))
"""


@pytest.mark.parametrize(
    ("stage", "how", "status"), [("Meshing depth 3", "SIGINT", 130), ("Writing", "SIGKILL", -9)]
)
def test_a_killed_export_leaves_the_old_one(run, tmp_path, stage, how, status):
    source, out = tmp_path / "a.npy", tmp_path / "out"
    np.save(source, landscape(0, (120, 120)))
    run("build", source, "--out", out, "--quality", "draft", "--tile-size", "128")
    command = [sys.executable, "-c", STOPPED_MIDWAY, stage, how, "build", source, "--out", out]
    process = subprocess.run([*command, *QUICK, "--workers", "2"], capture_output=True, text=True)
    assert (process.returncode, "Traceback" in process.stderr) == (status, False)
    assert run("verify", out, source)["tiles"] == 1
    run("build", source, "--out", out, *QUICK)
    assert run("verify", out, source)["tiles"] > 40


@pytest.mark.parametrize("options", [[], ["--json"], ["--help"]])
def test_a_reader_that_has_left_is_no_failure(source, options):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "quadterra", "info", source, *options]
    with os.fdopen(writing, "wb") as pipe:
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert done.returncode == 0 and b"Error" not in done.stderr


def test_a_worker_that_is_stopped_amid_a_call_says_nothing():
    script = """
from quadterra.core.support.workers import Worker
worker = Worker()
worker.process.stdin.write(b"half a call")
worker.stop()
del worker
"""
    done = subprocess.run([sys.executable, "-X", "dev", "-c", script], capture_output=True)
    assert done.returncode == 0 and b"BrokenPipeError" not in done.stderr


def test_help_needs_no_numpy_and_the_public_names_still_arrive():
    script = """
import sys
from quadterra import core
from quadterra.core.cli import main
assert main(["build", "--help"]) == 0 and "numpy" not in sys.modules
from quadterra.core.export.reading import read_export
assert callable(core.export) and all(getattr(core, name) for name in core.__all__)
assert "load" in dir(core) and not hasattr(core, "absent")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
