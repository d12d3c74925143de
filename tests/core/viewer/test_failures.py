"""What the viewer shows and says when a request fails. No request reaches the CDN."""

import base64
import hashlib
import json
import shlex
from functools import cache

import pytest
from helpers.export_samples import hill_heights, wood
from helpers.judging import MODULES, shared_chromium
from quadterra import core
from quadterra.core.viewer.libraries import CDN, LIBRARIES, pins

pytestmark = pytest.mark.outside

SMALL = 160, 120
NEAR = [160, 100, 620], [160, 160, 500]
INSTALL = "npm install three@"


@pytest.fixture
def chromium():
    return shared_chromium()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my <tiles>"


@cache
def four_leaves():
    terrain = core.from_heights(hill_heights()[:33, :33], cell_size=10)
    return core.build(terrain, tile_size=16, max_error=1, quality="draft")


def export(folder, format="3dtiles", **options):
    tiles = four_leaves()
    core.export(tiles, folder, format=format, **options)
    return tiles.root


def said(chromium, *words):
    """The message, once it has all these words."""
    chromium.wait(f"{json.dumps(words)}.every(word => problem.textContent.includes(word))")
    return chromium.evaluate("problem.textContent")


@pytest.mark.parametrize(
    ("format", "pattern"),
    [("3dtiles", "*.glb"), ("quadlod", "*.wrl"), ("quadlod", "*.jpg"), ("x3d", "*.x3d")],
)
def test_the_coarse_tile_stays_until_a_failed_one_arrives(chromium, folder, format, pattern):
    root = export(folder, format)
    file = min(folder.glob(f"tiles/0_1_1{pattern}"))
    whole, name = file.read_bytes(), f"tiles/{file.name}"
    file.unlink()
    with chromium.opening(folder, SMALL, hurry=True) as viewer:

        def expect(*words):
            message = said(chromium, name, *words)
            assert chromium.evaluate("viewer.shown()") == [list(root.key)]
            return shlex.split(message.splitlines()[-1])

        chromium.wait("window.viewer?.shown().length")
        chromium.evaluate(f"viewer.look({NEAR[0]}, {NEAR[1]})")
        assert expect("Missing")[-4:] == ["--format", format, "--out", str(folder)]
        for length in 0, 100:
            file.write_bytes(whole[:length])
            expect("Damaged")
            chromium.cut(f"**/{name}")
            port = str(viewer.server_address[1])
            assert expect("reached")[:5] == ["quadterra", "view", str(folder), "--port", port]
            chromium.mend()
        file.write_bytes(whole)
        chromium.wait("viewer.shown().length === 4 && !problem.textContent")


@pytest.mark.parametrize(
    ("format", "entry"), [("3dtiles", "tileset.json"), ("quadlod", "terrain.wrl")]
)
def test_an_entry_that_hangs_or_is_damaged_is_named(chromium, folder, format, entry):
    export(folder, format)
    whole = (folder / entry).read_bytes()
    (folder / entry).write_bytes(whole[: len(whole) // 2])
    chromium.hold(f"**/{entry}")
    with chromium.opening(folder, SMALL, hurry=True):
        said(chromium, "Still waiting", entry, "quadterra view")
        chromium.release()
        said(chromium, "Damaged", entry, "quadterra build")
        (folder / entry).write_bytes(whole)
        chromium.wait("viewer.shown().length && !problem.textContent")


def test_a_missing_file_of_models_is_not_blamed_on_a_tile(chromium, folder):
    core.export(wood(), folder)
    (file,) = folder.glob("tiles/*.bin")
    aside = file.rename(folder / "aside")
    with chromium.opening(folder, SMALL, hurry=True):
        assert "Damaged" not in said(chromium, "Missing", file.name)
        aside.rename(file)
        chromium.wait("viewer.shown().length && !problem.textContent")


def test_the_pins_are_those_of_the_tested_packages(chromium):
    for path, digest in pins().items():
        assert hashlib.sha256((MODULES / path).read_bytes()).digest() == base64.b64decode(digest)


def test_the_default_start_loads_the_pinned_files_and_no_others(chromium, tmp_path):
    asked = set()
    for format in "3dtiles", "quadlod", "x3d":
        export(tmp_path / format, format, compress=format == "3dtiles")
        chromium.standIn(CDN, str(MODULES))
        with chromium.opening(tmp_path / format, SMALL, libraries=None) as viewer:
            assert chromium.started() and chromium.problems() == []
            own = viewer.url, "blob:", "data:"
            asked |= {url for url in chromium.requests() if not url.startswith(own)}
    pinned = (path.partition("/") for path in pins())
    assert asked == {f"{CDN}{name}@{LIBRARIES[name]}/{rest}" for name, _, rest in pinned}


@pytest.mark.parametrize(
    ("format", "altered"),
    [
        ("3dtiles", "three.core.js"),
        ("3dtiles", "draco_wasm_wrapper.js"),
        ("quadlod", "x_ite.css"),
        ("quadlod", "ScriptingComponent.min.js"),
    ],
)
def test_a_library_that_is_not_the_pinned_one_is_refused(chromium, folder, format, altered):
    export(folder, format, compress=format == "3dtiles")
    chromium.standIn(CDN, str(MODULES), altered)
    with chromium.opening(folder, SMALL, libraries=None):
        said(chromium, altered, "was not run", INSTALL)
        assert not chromium.evaluate("window.viewer?.shown().length")


@pytest.mark.parametrize(("fault", "words"), [("cut", "cannot be reached"), ("hold", "waiting")])
def test_without_the_internet_it_says_what_to_type(chromium, folder, fault, words):
    export(folder)
    chromium.cut(f"{CDN}**")
    getattr(chromium, fault)(f"{CDN}**")
    with chromium.opening(folder, SMALL, libraries=None, hurry=True):
        message = said(chromium, "cdn.jsdelivr.net", words, INSTALL)
        command = ["quadterra", "view", str(folder), "--libraries", "node_modules"]
        assert shlex.split(message.splitlines()[-1]) == command
