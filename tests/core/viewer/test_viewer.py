"""The server behind `quadterra view`."""

import json
import re
import sys

import pytest
from conftest import ROOT
from helpers.export_samples import tiles_of
from helpers.judging import JUDGES, get, interruptible, served
from quadterra import core
from quadterra.core.viewer import Viewer
from quadterra.core.viewer.libraries import LIBRARIES


@pytest.fixture
def folder(tmp_path):
    core.export(tiles_of("hills", tile_size=128), tmp_path / "out")
    return tmp_path / "out"


def test_it_serves_the_export_on_loopback_and_nothing_else(folder):
    outside = folder.parent / "outside.txt"
    outside.write_text("private")
    (folder / "link.txt").symlink_to(outside)
    with served(folder, libraries=None) as viewer:
        assert viewer.socket.getsockname()[0] == "127.0.0.1"
        for file in folder / "tileset.json", *folder.glob("tiles/*"):
            assert get(viewer.url, f"/export/{file.relative_to(folder)}") == (
                200,
                file.read_bytes(),
            )
        assert get(viewer.url, "/viewer/panel.js")[0] == 200
        for path in (
            "/outside.txt",
            "/export/../outside.txt",
            "/export/%2e%2e%2foutside.txt",
            f"/export/{outside}",
            "/export/link.txt",
            "/export/.quadterra/manifest.json",
            "/export/tiles",
            "/export/%00",
            "/export/" + "x" * 5000,
            "/viewer/../errors.py",
            "/three/package.json",
        ):
            assert get(viewer.url, path)[0] == 404, path
        assert get(viewer.url, "/export/tileset.json", Host="other.example")[0] == 403


def test_the_page_pins_the_versions_that_are_tested(folder):
    pinned = json.loads((JUDGES / "package.json").read_text())["dependencies"]
    with Viewer(folder) as viewer:
        found = re.findall(r'"https://[^"]*/([-\w]+)@([\d.]+)/', viewer.page().decode())
    assert dict(found) == LIBRARIES == {name: pinned[name] for name in LIBRARIES}
    manual = (ROOT / "docs" / "viewer.md").read_text("utf-8")
    assert dict(re.findall(r" ([-\w]+)@([\d.]+)", manual)) == LIBRARIES


def test_what_cannot_be_shown_is_refused(folder):
    with pytest.raises(core.QuadTerraError, match="nothing to view"):
        Viewer(folder.parent)
    with pytest.raises(core.QuadTerraError, match="holds no library"):
        Viewer(folder, libraries=folder)
    with Viewer(folder) as first, pytest.raises(core.QuadTerraError, match="choose another"):
        Viewer(folder, port=first.server_address[1])


def test_the_command_serves_until_interrupted(folder):
    command = [sys.executable, "-m", "quadterra", "view", folder / "tileset.json", "--no-open"]
    with interruptible(command) as process:
        status, page = get(re.search(r"http\S+", process.stdout.readline())[0])
    assert status == 200 and b"/export/tileset.json" in page and process.returncode == 0
