"""Promise 6: a folder holds the old content or the new, and other people's files stay."""

import errno
import itertools
import json
import os
import pathlib
import shutil

import pytest
from quadterra import core
from quadterra.core.support import folders
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.support.folders import open_folder


def save(path, version, kind="export"):
    with open_folder(path, kind) as folder:
        names = ["tiles/same", f"tiles/{version}/a", f"tiles/{version}/b"]
        for name in names:
            folder.add(name, name.encode())
        folder.commit("entry", json.dumps(names).encode(), {"stable": version.encode()})


def files(path):
    found = (file for file in path.rglob("*") if file.is_file() and ".quadterra" not in file.parts)
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in found}


def version_in(path):
    names = json.loads((path / "entry").read_text())
    assert all((path / name).read_text() == name for name in names)
    return names[1].split("/")[1]


def test_only_our_orphans_go_and_unchanged_files_are_not_rewritten(tmp_path):
    save(tmp_path, "old")
    (tmp_path / "tiles/old/a.meta").write_text("theirs")
    same = (tmp_path / "tiles/same").stat().st_ino
    save(tmp_path, "new")
    ours = {"entry", "stable", "tiles/same", "tiles/new/a", "tiles/new/b"}
    assert files(tmp_path).keys() == ours | {"tiles/old/a.meta"}
    assert (tmp_path / "tiles/same").stat().st_ino == same


@pytest.mark.parametrize("chunks", [[b"ab", b"c"], [b"ab"], [b"ab", b"cd"], [b"a", b"bd"], []])
def test_content_in_chunks_is_written_if_it_differs(tmp_path, chunks):
    inodes = []
    for content in b"abc", [*map(memoryview, chunks)]:
        with open_folder(tmp_path, "export") as folder:
            folder.commit("entry", content)
        inodes.append((tmp_path / "entry").stat().st_ino)
    assert files(tmp_path) == {"entry": b"".join(chunks)}
    assert folder.sizes == {"entry": len(b"".join(chunks))}
    assert (inodes[0] == inodes[1]) == (b"".join(chunks) == b"abc")


@pytest.mark.parametrize("damage", ["cut", "tiles/sane"])
def test_a_damaged_file_of_ours_is_written_again(tmp_path, damage):
    save(tmp_path, "old")
    (tmp_path / "tiles/same").write_text(damage)
    save(tmp_path, "old")
    assert version_in(tmp_path) == "old"


def test_saving_and_exporting_again_mend_every_flipped_bit(tmp_path):
    terrain = core.generate(size=33)
    tiles = core.build(terrain, tile_size=16, workers=1)
    core.save_world({"kept": terrain, "saved": terrain}, tmp_path / "world")
    core.export(tiles, tmp_path / "export")
    before = files(tmp_path)
    del before["world/world.json"]  # Without it, nothing says what else the world holds.
    for name, content in before.items():
        (tmp_path / name).write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    core.save_world({"saved": terrain}, tmp_path / "world")
    core.export(tiles, tmp_path / "export")
    assert files(tmp_path).items() >= before.items()


def test_a_file_that_is_open_elsewhere_leaves_the_old_or_the_new(tmp_path):
    save(tmp_path, "old")
    before = files(tmp_path)
    with (tmp_path / "entry").open("rb"):
        if os.name == "nt":
            with pytest.raises(QuadTerraError, match="entry is open in another program"):
                save(tmp_path, "new")
            assert files(tmp_path) == before
    with (tmp_path / "tiles/old/a").open("rb"):
        save(tmp_path, "new")
    assert version_in(tmp_path) == "new"
    save(tmp_path, "new")
    assert not (tmp_path / "tiles/old").exists()


def test_files_that_belong_together_are_replaced_together(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "b").mkdir()
    with pytest.raises(QuadTerraError, match="is a folder"):
        folders.write_files({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert files(tmp_path) == {"a": b"old"}


def test_a_protected_folder_is_refused_at_once(tmp_path, monkeypatch):
    """Windows denies the write although `os.access` allows it."""

    def denied(*args, **kwargs):
        raise PermissionError(errno.EACCES, "Permission denied")

    for owner, name in (os, "mkdir"), (os, "open"), (pathlib.Path, "open"):
        monkeypatch.setattr(owner, name, denied)
    with pytest.raises(QuadTerraError, match="Permission denied"):
        folders.write_file(tmp_path / "a", b"new")


def test_what_is_not_ours_is_refused_and_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "thesis.txt", tmp_path / "thesis.txt" / "below"):
        with pytest.raises(QuadTerraError):
            save(path, "new")
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_folder_that_looks_empty_is(tmp_path):
    (tmp_path / ".DS_Store").write_text("the Finder's")
    save(tmp_path, "new")
    assert version_in(tmp_path) == "new" and files(tmp_path)[".DS_Store"] == b"the Finder's"


@pytest.mark.parametrize("obstacle", ["tiles/new/a", "tiles/new"])
def test_a_name_collision_changes_nothing(tmp_path, obstacle):
    save(tmp_path, "old")
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("theirs")
    before = files(tmp_path)
    with pytest.raises(QuadTerraError):
        save(tmp_path, "new")
    assert files(tmp_path) == before


def test_an_export_never_replaces_a_world(tmp_path):
    save(tmp_path, "old", "world")
    with pytest.raises(QuadTerraError, match="world"):
        save(tmp_path, "new")


def test_a_manifest_cannot_name_files_outside(tmp_path):
    save(tmp_path / "out", "old")
    (tmp_path / "thesis.txt").write_text("mine")
    manifest = tmp_path / "out/.quadterra/manifest.json"
    manifest.write_text(manifest.read_text().replace("tiles/old/a", "../thesis.txt"))
    with pytest.raises(QuadTerraError, match="damaged"):
        save(tmp_path / "out", "new")
    assert (tmp_path / "thesis.txt").exists()


def test_a_failed_first_run_leaves_no_folder(tmp_path):
    with pytest.raises(QuadTerraError), open_folder(tmp_path / "a" / "b", "export") as folder:
        folder.add("tiles/x", b"x")
        raise QuadTerraError("No")
    assert not any(tmp_path.iterdir())


def test_two_runs_at_once(tmp_path):
    save(tmp_path, "old")
    with open_folder(tmp_path, "export") as first:
        first.add("tiles/mine", b"1")
        with pytest.raises(QuadTerraError, match="Another run"):
            save(tmp_path, "new")
        first.commit("entry", b"first")
    assert files(tmp_path) == {"tiles/mine": b"1", "entry": b"first"}


def stop_at(count, stop, patch):
    """Call `stop` in place of the count-th change to the disk."""
    calls = itertools.count()
    for owner, name in ((folders, "_write"), (pathlib.Path, "replace"), (pathlib.Path, "unlink")):

        def counted(*args, real=getattr(owner, name), **kwargs):  # noqa: B008
            return stop() if next(calls) == count else real(*args, **kwargs)

        patch(owner, name, counted)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_point_leaves_the_old_or_the_new(tmp_path):
    save(tmp_path / "clean", "next")
    seen = set()
    for count in itertools.count():
        path = tmp_path / str(count)
        save(path, "old")
        if not (child := os.fork()):
            stop_at(count, lambda: os._exit(9), setattr)
            save(path, "new")
            os._exit(0)
        killed = os.waitpid(child, 0)[1]
        seen.add(version := version_in(path))
        assert files(path).get("stable") in (version.encode(), None)
        save(path, "next")
        assert files(path) == files(tmp_path / "clean")
        if not killed:
            break
    assert seen == {"old", "new"}
    assert count > 10


def test_a_full_disk_at_any_point_leaves_the_old_or_the_new(tmp_path):
    def full():
        raise OSError(errno.ENOSPC, "No space left on device")

    for count in range(15):
        shutil.rmtree(tmp_path)
        save(tmp_path, "old")
        with pytest.MonkeyPatch.context() as patch, pytest.raises(QuadTerraError, match="No space"):
            stop_at(count, full, patch.setattr)
            save(tmp_path, "new")
        assert (tmp_path / "stable").read_text() == version_in(tmp_path)
