"""Each test does with the files what the engine's importer does, by the numbers that we give."""

import re
import subprocess

import numpy as np
import OpenEXR
import pytest
from conftest import SHARED, require
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from quadterra import core
from quadterra.core import Circle, edits

EAST, NORTH = 280, 150


def ground(x, y):
    return -20 + 0.3 * x + 0.1 * y + 5 * np.sin(y / 30)


def snow(x, y):
    t = np.clip((ground(x, y) - 30) / 20 + 0.5, 0, 1)
    return t * t * (3 - 2 * t)


def lattice(columns, rows):
    """South first."""
    return np.meshgrid(np.linspace(0, EAST, columns), np.linspace(0, NORTH, rows))


@pytest.fixture
def terrain():
    heights = ground(*lattice(141, 76))[::-1]
    return core.from_heights(heights, cell_size=2, material_rules="grass, snow above 30 blend 20")


def typed(path):
    lines = path.with_name(path.stem + "_import.txt").read_text().splitlines()[2:]
    return dict(line.split(": ") for line in lines)


def numbers(text):
    return [float(number) for number in re.findall(r"-?[\d.]+(?:e-?\d+)?", text)]


def exr(path):
    with OpenEXR.File(str(path)) as file:
        return next(iter(file.channels().values())).pixels.copy()


def test_unreal_gets_a_landscape_of_whole_components(terrain, tmp_path):
    core.write_heightmap(terrain, path := tmp_path / "land.png", preset="unreal")
    codes, told = np.array(Image.open(path), np.float64)[::-1], typed(path)
    quads = numbers(told["Section Size"])[0] * numbers(told["Sections Per Component"])[0]
    assert codes.shape[::-1] == tuple(n * quads + 1 for n in numbers(told["Number of Components"]))
    assert codes.shape == (127, 253)
    scale, location = numbers(told["Scale"]), numbers(told["Location"])
    assert_allclose([252 * scale[0], 126 * scale[1]], [100 * EAST, 100 * NORTH])
    centimetres = (codes - 32768) / 128 * scale[2] + location[2]
    assert_allclose(centimetres / 100, ground(*lattice(253, 127)), atol=0.005)
    grass, white = (np.array(Image.open(tmp_path / told[f"Layer {n}"])) for n in ("grass", "snow"))
    assert_array_equal(grass + white.astype(np.int64), 255)
    assert_allclose(white[::-1] / 255, snow(*lattice(253, 127)), atol=0.005)


def test_unity_gets_a_square_raw_file_and_splat_maps(terrain, tmp_path):
    edits.paint_material(terrain, Circle(0, 0, 0.5), terrain.palette.push(core.Material((1, 0, 0))))
    core.write_heightmap(terrain, path := tmp_path / "land.raw", preset="unity")
    told = typed(path)
    assert (told["Resolution"], told["Flip Vertically"]) == ("257", "off")
    (east, height, north), position = numbers(told["Terrain Size"]), numbers(told["Position"])
    metres = np.fromfile(path, "<u2").reshape(257, 257) / 65536 * height + position[1]
    assert (east, north) == (EAST, NORTH)
    assert_allclose(metres, ground(*lattice(257, 257)), atol=0.005)
    splat = np.array(Image.open(tmp_path / "land_splat1.png"))[::-1]
    assert_array_equal(splat.sum(axis=2), 255)
    assert_allclose(splat[..., 1] / 255, snow(*lattice(256, 256)), atol=0.005)
    assert splat[0, 0].tolist() == [0, 0, 255, 0]


def test_terrain3d_gets_metres_and_a_control_map_with_holes(terrain, tmp_path):
    edits.cut_hole(terrain, Circle(20, 20, 3))
    core.write_heightmap(terrain, path := tmp_path / "land.exr", preset="terrain3d")
    expected, told = terrain.window(terrain.bounds), typed(path)
    heights, control = exr(path)[::-1], exr(tmp_path / "land_control.exr")[::-1].view(np.uint32)
    assert np.isfinite(heights).all()
    assert_array_equal(np.where(control >> 2 & 1, np.nan, heights), expected)
    is_snow = np.array([told.get(f"Texture {n}") == "snow" for n in range(32)])
    blend = (control >> 14 & 255) / 255
    share = is_snow[control >> 27] * (1 - blend) + is_snow[control >> 22 & 31] * blend
    assert_allclose(share, snow(*lattice(141, 76)), atol=0.005)
    assert (told["Vertex Spacing"], told["Texture 0"]) == ("2", "grass")


def test_a_preset_replaces_only_its_own_files_and_names_the_ending(terrain, tmp_path):
    (tmp_path / "land_snow.png").write_bytes(b"mine")
    with pytest.raises(core.QuadTerraError, match="not written by QuadTerra"):
        core.write_heightmap(terrain, tmp_path / "land.png", preset="unreal")
    assert [file.name for file in tmp_path.iterdir()] == ["land_snow.png"]
    for _ in range(2):
        core.write_heightmap(terrain, tmp_path / "other.r16", preset="unreal")
    with pytest.raises(core.QuadTerraError, match=r"\.exr"):
        core.write_heightmap(terrain, tmp_path / "x.png", preset="terrain3d")


@pytest.mark.outside
def test_godot_reads_every_bit_of_a_control_map(tmp_path):
    """As floats, some of its values are NaN or denormal."""
    program = SHARED / "tools" / "godot4"
    require(program.exists(), "Godot 4")
    terrain = core.from_heights(np.arange(1024.0).reshape(32, 32))
    row, column = np.indices((32, 32))
    weights = {n + 1: 0.6 * (row == n) + 0.4 * (column == n) for n in range(32)}
    terrain.write_weights(terrain.bounds, weights)
    core.write_heightmap(terrain, tmp_path / "land.exr", preset="terrain3d")
    (tmp_path / "project.godot").write_text("config_version=5\n")
    (tmp_path / "read.gd").write_text(
        "extends SceneTree\nfunc _init():\n"
        ' for name in ["land", "land_control"]:\n'
        '  var image = Image.load_from_file("res://%s.exr" % name)\n'
        '  FileAccess.open("res://" + name, FileAccess.WRITE).store_buffer(image.get_data())\n'
        " quit()\n"
    )
    subprocess.run(
        [program, "--headless", "--path", tmp_path, "-s", "read.gd"], check=True, timeout=300
    )
    assert_array_equal(np.fromfile(tmp_path / "land", "<f4"), np.arange(1024))
    control = np.fromfile(tmp_path / "land_control", "<u4").reshape(32, 32)[::-1]
    assert_array_equal(control, row << 27 | column << 22 | 102 * (row != column) << 14)
