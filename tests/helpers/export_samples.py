"""Small terrains with deep trees, and where a picture of them must show ground."""

import math
from functools import cache

import numpy as np
from quadterra import core

NASTY = 'a "b" \\" \\ ]} # <script>&amp;</script> \'$x\n\t\0\x1b\udc80 é漢😀\nShape { QuadLOD { \\'
STONE, GRASS, WATER, GLASS, LAMP, FLOWER = range(1, 7)
CELL = 10.0


@cache
def hill_heights():
    """[y, x], with row 0 to the south. It does not fill its root's square."""
    y, x = np.mgrid[:101, :121]
    waves = 90 * np.sin(x / 13) * np.cos(y / 17) + 25 * np.sin(x / 3.1 + y / 4.3)
    return (500 + waves + np.random.default_rng(1).normal(0, 3, x.shape)).astype(np.float32)


def hills(name="hills", painted=False):
    terrain = core.from_heights(hill_heights()[::-1], cell_size=CELL, name=name)
    if painted:
        terrain.palette.push(core.Material((0.2, 0.6, 0.1), "grass", traits={name}))
        terrain.palette.push(core.Material((0.8, 0.8, 0.4), "sand"))
        terrain.write_materials(terrain.bounds, 1 + (hill_heights() < 470).astype(np.uint16))
    return terrain


@cache
def block_tops():
    """[y, x]: how many solid cells each column has."""
    y, x = np.mgrid[:56, :64]
    return (12 + 7 * np.sin(x / 6) * np.cos(y / 7) + 2 * np.sin(x + 2 * y)).astype(int)


@cache
def block_cells():
    """Ground with lakes, and on it flowers, a lamp and a pane of glass."""
    z, tops = np.arange(26)[:, None, None], block_tops()
    cells = np.select([z < tops - 1, z < tops, z < 9], [STONE, GRASS, WATER]).astype(np.uint16)
    for x, y, material in (15, 3, FLOWER), (16, 4, FLOWER), (10, 2, LAMP), (9, 4, GLASS):
        cells[tops[y, x], y, x] = material
    return cells


def blocks(name="blocks", origin=(0, 0, 0), size=1.0):
    palette = [
        core.Material((0.4, 0.5, 0.4), "stone"),
        core.Material((0.3, 0.65, 0.2), name, traits={name}),
        core.Material((0.1, 0.5, 0.7, 0.6), "water", roughness=0.1, traits={"no_collision"}),
        core.Material((0.7, 0.9, 0.9, 0.3), "glass"),
        core.Material((1.0, 0.9, 0.4), "lamp", emission=3.0),
        core.Material((0.9, 0.8, 0.1), "flower", traits={"no_collision"}),
    ]
    terrain = core.VoxelTerrain(
        name=name, palette=core.Palette(palette), cell_size=(size, size), cell_height=size
    )
    terrain.write(block_cells(), origin=origin)
    return terrain


@cache
def tiles_of(kind, **settings):
    """ "hills", "painted" or "blocks"."""
    if kind == "blocks":
        return core.build(blocks(), **{"tile_size": 8, **settings})
    terrain = hills(painted=kind == "painted")
    return core.build(terrain, **{"tile_size": 16, "max_error": 2, "quality": "draft", **settings})


@cache
def wood():
    """Level ground 16 m wide, under crowns 10 m up that each cover all of it."""
    terrain = core.from_heights(np.zeros((17, 17), np.float32), cell_size=1)
    corners = np.array([[-60, -40, 10], [60, -40, 10], [0, 60, 10]], np.float32)
    crown = core.layers.SceneModel.of("crown", corners, np.array([[0, 1, 2]]))
    terrain.layers.append(core.layers.Scatter(name="trees", density=0.02, model=crown))
    tiles = core.build(terrain, quality="draft")
    assert tiles.plantings[0].count
    return tiles


def viewpoints(kind, count):
    """(eye, target) over the terrain. Every other one grazes it."""
    ground, cell = _ground(kind)
    rng, extent = np.random.default_rng(5), np.array(ground.shape[::-1]) * cell
    for number in range(count):
        angle = rng.uniform(0, 2 * np.pi)
        way = np.array([np.cos(angle), np.sin(angle)]) * extent
        above = (0.02 if number % 2 else rng.uniform(0.1, 0.6)) * extent[0]
        yield (
            (*(extent / 2 + 0.42 * way), ground.max() + above),
            (*(extent / 2 - 0.1 * way), ground.mean()),
        )


def holes(picture, kind, eye, target):
    """How many pixels show the magenta background though their rays meet the source.

    The picture is 60 degrees high. A share of a pixel counts.
    """
    ground, cell = _ground(kind)
    # Coarse blocks only grow. A coarse height tile may sink by its error.
    floor = ground - (0 if kind == "blocks" else tiles_of(kind).root.error)
    red, green, blue = picture.astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero(np.minimum(red, blue) - green > 12)
    assert len(rows) < 0.95 * red.size, "The picture shows no terrain"
    ahead = np.subtract(target, eye) / math.dist(target, eye)
    right = np.cross(ahead, (0, 0, 1))
    right /= np.linalg.norm(right)
    pixel = 2 * math.tan(math.radians(30)) / len(red)
    # Two pixels higher, to stay clear of the skyline.
    across, up = columns + 0.5 - red.shape[1] / 2, len(red) / 2 - rows + 1.5
    rays = ahead + pixel * (across[:, None] * right + up[:, None] * np.cross(right, ahead))
    met = np.zeros(len(rays), bool)
    lowest = np.lib.stride_tricks.sliding_window_view(floor, (7, 7)).min(axis=(2, 3))
    for distance in np.linspace(0, 1.5 * cell * max(ground.shape), 100):
        x, y, z = (eye + distance * rays).T
        i, j = (np.floor(n / cell).astype(int) - 3 for n in (x, y))
        over = (i >= 0) & (j >= 0) & (i < lowest.shape[1]) & (j < lowest.shape[0])
        met[over] |= z[over] < lowest[j[over], i[over]]
    return int(met.sum())


def _ground(kind):
    return (block_tops() * 1.0, 1.0) if kind == "blocks" else (hill_heights().astype(float), CELL)
