import errno
import hashlib
import json
import os
import pickle
import shutil
import zlib
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from helpers.capped import capped
from quadterra import core
from quadterra.core import Circle, Material, QuadTerraError, Rect, edits
from quadterra.core.sources.worlds import save_world_steps
from quadterra.core.support.steps import finish
from quadterra.core.terrain import stored
from quadterra.core.terrain.georeference import Georeference

VERSION_1 = Path(__file__).parents[2] / "samples" / "worlds" / "version_1"
AREA = Rect(500, -4, 520, 4)
CODES = np.arange(160, dtype=np.uint16).reshape(AREA.shape)
CELLS = (np.arange(60).reshape(3, 4, 5) % 3).astype(np.uint16)
equal = np.testing.assert_array_equal


def sample_world():
    """The committed world of version 1 was saved from this."""
    land = core.HeightTerrain(cell_size=(2.0, 3.0), rules=[core.Rule(1, max_slope=90)])
    land.georeference = Georeference("EPSG:32632", (2, 0, 4e5, 0, 3, 5e6))
    land.palette.push(Material((0.25, 0.5, 0, 1), "grass"))
    land.palette.push(Material((1, 0.25, 0, 1), "lava", traits=frozenset({"contact_damage"})))
    land.write(AREA, CODES, scale=0.5, offset=-10)
    land.write(Rect(0, 0, 3, 3), np.full((3, 3), 7.0), level=4, fidelity=core.Fidelity.BIOME_ONLY)
    edits.cut_hole(land, core.Points([501], [1]))
    edits.paint_material(land, Rect(510, 0, 514, 1), 2)
    edits.paint_detail(land, Rect(500, -4, 501, -3))
    caves = core.VoxelTerrain(palette=land.palette.copy(), cell_height=0.5)
    caves.write(CELLS, (-2, 0, -1))
    return {"land": land, "caves ✓": caves}


def check_sample(world):
    land, caves = world["land"], world["caves ✓"]
    heights, materials = CODES * 0.5 - 10, np.ones(AREA.shape)
    heights[5, 1], materials[5, 1], materials[4, 10:14] = np.nan, 0, 2
    equal(land.window(AREA), heights)
    equal(land.material_window(AREA), materials)
    equal(land.window(Rect(0, 0, 33, 33)), np.full((33, 33), 7))
    assert land.detail_window(AREA)[0, 0] == 255
    assert (land.finest_level(Rect(0, 0, 33, 33)), land.height_range()) == (4, (-10, 69.5))
    assert (land.cell_size, land.bounds) == ((2, 3), Rect(0, -4, 520, 33))
    assert land.georeference == Georeference("EPSG:32632", (2, 0, 4e5, 0, 3, 5e6))
    assert land.palette.get(2).traits == {"contact_damage"}
    equal(caves.cells((-2, 0, -1), (3, 4, 2)), CELLS)
    assert caves.voxel_size == (1, 1, 0.5)


@pytest.fixture
def saved(tmp_path):
    core.save_world(sample_world(), tmp_path / "world")
    return tmp_path / "world"


def files(folder):
    return {path.name: path.stat().st_ino for path in (folder / "regions").iterdir()}


def test_a_world_of_version_1_opens():
    check_sample(core.open_world(VERSION_1))


def test_a_world_comes_back_also_in_another_process(saved):
    check_sample(pickle.loads(pickle.dumps(core.open_world(saved))))
    equal(core.load(saved / "world.json", dimension="land").window(AREA)[0], CODES[0] / 2 - 10)
    with pytest.raises(QuadTerraError, match=r"'land'.*no dimension"):
        core.load(saved)
    with pytest.raises(QuadTerraError, match="cell_size does not apply"):
        core.load(saved, dimension="land", cell_size=3)


def test_the_stored_form_is_json_and_bytes_and_is_read_on_demand():
    header, blobs = stored.dump(sample_world()["land"])
    asked = []
    land = stored.restore(json.loads(json.dumps(header)), lambda c: asked.append(c) or blobs[c]())
    assert (land.finest_level(AREA), land.height_range()[0], asked) == (0, -10, [])
    land.window(Rect(515, 0, 516, 1))
    assert len(asked) == 1
    assert stored.dump(land)[0] == header


def test_only_changed_regions_are_written_and_other_dimensions_stay(saved):
    before, land = files(saved), core.load(saved, dimension="land")
    edits.raise_ground(land, Circle(517, 2, 1), 1)
    core.save_world(land, saved)
    after = files(saved)
    assert len(after.items() - before.items()) == len(before.items() - after.items()) == 1
    equal(core.load(saved, dimension="caves ✓").cells((-2, 0, -1), (3, 4, 2)), CELLS)
    core.save_world({}, saved, remove=["caves ✓"])
    equal(core.load(saved).window(AREA), land.window(AREA))


def test_an_opened_world_survives_being_saved_over(saved, tmp_path):
    world = core.open_world(saved)
    core.save_world({"land": core.from_heights(np.eye(4))}, saved, remove=["caves ✓"])
    assert len(files(saved)) == 1
    check_sample(world)
    core.save_world(world, saved)
    check_sample(core.open_world(saved))


def test_saving_repairs_a_damaged_file_from_memory(saved):
    for path in (saved / "regions").iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    core.save_world(sample_world(), saved)
    check_sample(core.open_world(saved))


def test_every_damage_is_named(saved):
    for path in saved / "world.json", *(saved / "regions").iterdir():
        whole, middle = path.read_bytes(), path.stat().st_size // 2
        flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
        for data in b"", whole[:middle], flipped, b"[]":
            path.write_bytes(data)
            with pytest.raises(QuadTerraError, match=f"{path.stem}.* is damaged"):
                [dict(terrain.regions) for terrain in core.open_world(saved).values()]
        path.unlink()
        with pytest.raises(QuadTerraError, match=f"{path.stem}.* (is missing|cannot be read)"):
            [dict(terrain.regions) for terrain in core.open_world(saved).values()]
        path.write_bytes(whole)


@pytest.mark.parametrize("change", [(b'"<u2"', b'"|O"'), (b'"<u2"', b'"<u8"'), (b"fidelity", b"f")])
def test_a_region_that_another_program_wrote_wrongly_is_refused(change):
    header, blobs = stored.dump(sample_world()["land"])
    content = zlib.decompress(blobs[header["regions"][0][3]]()).replace(*change)
    header["regions"][0][3] = hashlib.sha256(content).hexdigest()[:32]
    del header["checksum"]
    terrain = stored.restore(stored.seal(header), lambda _: zlib.compress(content))
    with pytest.raises(QuadTerraError, match="damaged"):
        terrain.window(AREA)


def test_a_region_that_inflates_without_end_is_refused_under_caps(tmp_path):
    core.save_world(core.from_heights(np.eye(3)), tmp_path)
    packer = zlib.compressobj()
    start, more = (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    (region,) = (tmp_path / "regions").iterdir()
    region.write_bytes(start + more * 2000)
    assert "is damaged" in capped([tmp_path])[0]


def test_a_newer_world_asks_for_an_update(saved):
    (saved / "world.json").write_text('{"version": 3}')
    with pytest.raises(QuadTerraError, match=r"version 3.*update"):
        core.open_world(saved)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_save_leaves_the_old_or_the_new_world(saved, tmp_path):
    new, seen = sample_world(), set()
    edits.raise_ground(new["land"], AREA, 100)
    for step in count():
        folder = shutil.copytree(saved, tmp_path / str(step))
        if not (child := os.fork()):
            try:
                die_at(step)
                core.save_world(new, folder)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        world = core.open_world(folder)
        if is_new := world["land"].height_range()[1] > 100:
            equal(world["land"].window(AREA), new["land"].window(AREA))
        else:
            check_sample(world)
        seen.add((status, is_new))
        core.save_world(sample_world(), folder)
        assert files(folder).keys() == files(saved).keys()
        if status == 0:
            break
    assert seen == {(9, False), (9, True), (0, True)}


def test_a_save_that_meets_a_full_disk_leaves_the_old_or_the_new_world(saved, tmp_path):
    new, seen = sample_world(), set()
    edits.raise_ground(new["land"], AREA, 100)
    for step in count():
        folder, calls = shutil.copytree(saved, tmp_path / str(step)), count()

        def fsync(_, calls=calls, step=step):
            if next(calls) >= step:
                raise OSError(errno.ENOSPC, "No space left on device")

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                core.save_world(new, folder)
                break
            except QuadTerraError as error:
                assert "No space" in str(error)
        world = core.open_world(folder)
        seen.add(is_new := world["land"].height_range()[1] > 100)
        if is_new:
            equal(world["land"].window(AREA), new["land"].window(AREA))
        else:
            check_sample(world)
    assert step > 2 and False in seen


def test_of_two_saves_at_once_the_second_is_refused_and_the_first_stands(saved):
    first = save_world_steps({"first": core.from_heights(np.eye(3))}, saved)
    next(first)
    with pytest.raises(QuadTerraError, match="Another run"):
        core.save_world({"second": core.from_heights(np.eye(2))}, saved)
    check_sample(core.open_world(saved))
    finish(first)
    assert core.open_world(saved).keys() == {"land", "caves ✓", "first"}


def die_at(step):
    """End this process, with no cleaning up, at its nth change to the disk."""
    calls = count()
    for owner, name in (os, "fsync"), (Path, "replace"), (Path, "unlink"):
        real = getattr(owner, name)
        setattr(
            owner,
            name,
            lambda *a, real=real, **k: os._exit(9) if next(calls) == step else real(*a, **k),
        )


def test_a_namesake_does_not_replace_a_dimension_unasked(tmp_path):
    first, other = (core.from_heights(np.full((3, 3), h), name="island") for h in (1.0, 2.0))
    twin = first.copy()
    for terrain in first, twin:  # The same again loses nothing.
        core.save_world(terrain, tmp_path)
    for terrain in first, core.load(tmp_path):
        edits.flatten(terrain, Rect(0, 0, 3, 3), 5)
        core.save_world(terrain, tmp_path)
    for terrain in other, core.from_heights(np.ones((3, 3)), name="island"):
        with pytest.raises(QuadTerraError, match="another terrain named 'island'"):
            core.save_world(terrain, tmp_path)
    assert core.load(tmp_path).height_range() == (5, 5)
    core.save_world({"island": other}, tmp_path)
    assert core.load(tmp_path).height_range() == (2, 2)
