"""Promise 6 for every format: whenever an export stops, its folder holds the old one or the new."""

import pathlib

import numpy as np
import pytest
from conftest import files
from helpers.export_samples import blocks, hill_heights
from quadterra import core
from quadterra.core.formats import FORMATS

COPIES = {"palette.json", "marks.json", "terrain.json"}


@pytest.fixture(scope="module")
def versions():
    """Pairs of tile sets that differ in their meshes, images, palettes and marks."""
    hills = [core.from_heights(hill_heights()[:17, :17] * n, cell_size=10) for n in (1, 2)]
    return [
        [core.build(terrain, tile_size=8, max_error=2, quality="draft") for terrain in hills],
        [core.build(blocks(n, (0, 0, z)), tile_size=32) for n, z in (("a", 0), ("b", 20))],
    ]


def shown(folder):
    return {str(n): data for n, data in files(folder).items() if n.parts[0] != ".quadterra"}


def states(tiles, folder, format):
    """What a kill would leave, before each change to the folder's files."""
    found = []
    with pytest.MonkeyPatch.context() as patch:
        for name in "replace", "unlink":

            def noted(*args, real=getattr(pathlib.Path, name), **kwargs):  # noqa: B008
                found.append(shown(folder))
                return real(*args, **kwargs)

            patch.setattr(pathlib.Path, name, noted)
        core.export(tiles, folder, format=format)
    return found


def is_whole(state, export):
    """A copy under a fixed name may be away, if the file that it copies is there."""
    return all(
        state.get(name) == data or (name in COPIES - state.keys() and data in state.values())
        for name, data in export.items()
    )


@pytest.mark.parametrize("format", FORMATS)
def test_a_killed_export_is_the_old_or_the_new(versions, tmp_path, format):
    for before, after in versions:
        core.export(before, tmp_path, format=format)
        old = shown(tmp_path)
        found = states(after, tmp_path, format)
        new, entry = shown(tmp_path), FORMATS[format].entry
        is_new = np.array([state[entry] == new[entry] for state in found])
        assert is_new.any() and not is_new.all()
        for state, has_switched in zip(found, is_new, strict=True):
            assert is_whole(state, new if has_switched else old)


def test_an_entry_never_outlives_its_tiles(versions, tmp_path):
    tiles = versions[0][0]
    core.export(tiles, tmp_path)
    old = shown(tmp_path)
    for state in states(tiles, tmp_path, "godot"):
        assert "tileset.json" not in state or is_whole(state, old)


@pytest.mark.parametrize("format", FORMATS)
def test_the_entry_names_what_is_copied(versions, tmp_path, format):
    core.export(versions[1][0], tmp_path, format=format)
    export = shown(tmp_path)
    assert {"palette.json", "marks.json"} <= export.keys()
    for name in COPIES & export.keys():
        (original,) = tmp_path.glob(f"tiles/{name.replace('.', '.*.')}")
        assert original.read_bytes() == export[name]
        assert original.name.encode() in export[FORMATS[format].entry]
