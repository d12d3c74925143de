"""One view in Cycles and in Godot, against colours that are worked out here and against each other.

Sixteen materials lie in squares on one tile. North of them are a cliff, a blend and built-in
textures, which cross the borders of tiles.
"""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
from helpers import blender
from helpers.judging import godot
from mathutils import Vector
from PIL import Image
from quadterra import core

pytestmark = pytest.mark.outside
ops = blender.ops

WIDTH, HEIGHT = 256, 192
EYE, TARGET = (26, -14, 52), (32, 30, 0)
SUN = np.array([-0.587, -0.492, 0.643])
AMBIENT = 0.17
"""As judges/fly.gd has them."""
UP, SOUTH = (0, 0, 1), (0, -0.98, 0.196)
COLORS = np.random.default_rng(5).integers(70, 200, (17, 2, 2, 3), np.uint8)
"""Each material's image is four squares, 8 m across."""
RUST, SLATE = (190, 90, 70), (70, 110, 190)
CLIFF, LOW, HIGH, TILTED, ROCK = 17, 18, 19, 20, 21


def linear(srgb):
    return ((np.asarray(srgb) / 255 + 0.055) / 1.055) ** 2.4


def make_terrain():
    y, x = np.indices((65, 65))
    terrain = core.from_heights(np.clip((y - 52) * 5.0, 0, 20)[::-1])

    def add(color, **images):
        made = core.textured(core.Material(roughness=1), color, **images, size=8)
        terrain.palette.push(replace(made, textures=replace(made.textures, shuffle=False)))

    for squares in COLORS:
        add(squares.repeat(8, 0).repeat(8, 1))
    ridges = np.tile(np.repeat([0.0, 1.0], 8), (16, 1))
    add(np.uint8([[RUST]]), height=1 - ridges)
    add(np.uint8([[SLATE]]), height=ridges)
    add(np.uint8([[[160, 160, 160]]]), normal=np.uint8([[[128, 64, 238]]]))
    terrain.palette.push(replace(core.natural_material("rock"), color=(0.6, 0.5, 0.4)))
    indices = np.where(x < 48, np.where(y < 34, TILTED, LOW), ROCK)
    indices = np.where((y > 49) & (x < 48), CLIFF, indices)
    squares = 1 + np.minimum(x // 8, 3) + 4 * np.minimum(y // 8, 3)
    indices = np.where((x <= 32) & (y <= 33), squares, indices)
    weights = {n: (indices == n) * 1.0 for n in range(1, ROCK + 1)}
    weights[LOW] = weights[HIGH] = weights[LOW] / 2
    terrain.write_weights(terrain.bounds, weights)
    return terrain


def spots():
    """Place, normal and linear colour. An image's first row is its north, or its top on a cliff."""
    for number, squares in enumerate(COLORS[:16]):
        for row, column in np.ndindex(2, 2):
            x, y = number % 4 * 8 + 2 + 3.6 * column, number // 4 * 8 + 5.6 - 3.6 * row
            yield (x, y, 0), UP, linear(squares[row, column])
    for row, column in np.ndindex(2, 2):
        z = 14 - 4 * row
        yield (18 + 4 * column, 52 + z / 5, z), SOUTH, linear(COLORS[16, row, column])
    for x in 10, 18, 26, 34:  # At equal weights, the higher texel all but hides the lower.
        yield (x, 42, 0), UP, 0.97 * linear(RUST) + 0.03 * linear(SLATE)
        yield (x + 4, 42, 0), UP, 0.97 * linear(SLATE) + 0.03 * linear(RUST)
    yield (41, 16, 0), (0, -0.447, 0.894), linear(160)


def pixel(place, eye):
    turn = (Vector(TARGET) - Vector(eye)).to_track_quat("-Z", "Y")
    x, y, z = turn.inverted() @ (Vector(place) - Vector(eye))
    scale = HEIGHT / 2 / math.tan(math.pi / 6) / -z
    return int(HEIGHT / 2 - y * scale), int(WIDTH / 2 + x * scale)


def in_blender(ops, folder, engine="CYCLES"):
    from quadterra.addon.data import sessions

    core.save_world(make_terrain(), folder / "world")
    ops.import_world(filepath=str(folder / "world" / "world.json"))
    ops.build(tile_size=16, quality="DRAFT", max_error=0.01)
    ops.export(directory=str(folder / "ground"), format="GODOT", screen_error=0.5)
    tiles = sessions.tiles_of(bpy.context.object)
    assert max(len(tiles.splat(tile).materials) for tile in tiles.leaves()) == 16
    for tile in bpy.context.object.children:
        tile.visible_shadow = tile.visible_diffuse = tile.visible_glossy = False
    scene = blender.prepare_render(folder, WIDTH)
    scene.render.engine, scene.render.resolution_y, scene.cycles.samples = engine, HEIGHT, 3
    scene.cycles.filter_width, scene.eevee.taa_render_samples = 1, 1
    scene.world.color = [AMBIENT] * 3
    for node in scene.world.node_tree.nodes if scene.world.node_tree else ():
        if node.type == "BACKGROUND":
            node.inputs[0].default_value = AMBIENT, AMBIENT, AMBIENT, 1
    bpy.ops.object.light_add(type="SUN", rotation=Vector(SUN).to_track_quat("Z", "Y").to_euler())
    bpy.context.object.data.energy, bpy.context.object.data.use_shadow = math.pi, False
    camera = blender.add_camera(
        EYE, (Vector(TARGET) - Vector(EYE)).to_track_quat("-Z", "Y").to_euler()
    )
    camera.data.sensor_fit, camera.data.angle_y = "VERTICAL", math.pi / 3
    bpy.ops.render.render(write_still=True)
    return np.asarray(Image.open(scene.render.filepath)).astype(float)


def misses(picture):
    """For each spot, in codes of sRGB."""
    found = []
    for place, normal, color in spots():
        light = color * (SUN @ normal + AMBIENT)
        row, column = pixel(place, EYE)
        seen = np.median(picture[row - 1 : row + 2, column - 1 : column + 2, :3], axis=(0, 1))
        found.append(np.abs(seen - (1.055 * light ** (1 / 2.4) - 0.055) * 255).max())
    return np.round(found).astype(int).tolist()


def test_cycles_and_godot_show_the_same_ground(ops, tmp_path):
    cycles = in_blender(ops, tmp_path)
    views = {"ground": {"views": [(EYE, TARGET, 1)], "rays": []}}
    godot(tmp_path, views, size=f"{WIDTH}x{HEIGHT}")
    game = np.asarray(Image.open(tmp_path / "ground-0.png")).astype(float)
    assert max(misses(cycles)) <= 5, misses(cycles)
    assert max(misses(game)) <= 5, misses(game)

    # The built-in rock is shifted, enlarged and mottled in the same places.
    places = [pixel((x, y, 0), EYE) for x in range(51, 62, 2) for y in range(12, 48, 2)]
    ours, theirs = (
        np.array([own[r - 1 : r + 2, c - 1 : c + 2, 1].mean() for r, c in places])
        for own in (cycles, game)
    )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.6
    # Godot's mipmaps flatten the rock's bumps, where Cycles lights each one.
    assert abs(ours.mean() - theirs.mean()) < 8
