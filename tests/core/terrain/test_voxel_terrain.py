import pickle

import numpy as np
import pytest
from quadterra import core
from quadterra.core.materials.material import Material
from quadterra.core.sources import load
from quadterra.core.support.errors import QuadTerraError
from quadterra.core.terrain.fidelity import Fidelity
from quadterra.core.terrain.heights.terrain import HeightTerrain
from quadterra.core.terrain.stored import dump, restore
from quadterra.core.terrain.voxels import edits
from quadterra.core.terrain.voxels.blocky import Layer, blocky
from quadterra.core.terrain.voxels.rays import cast_ray
from quadterra.core.terrain.voxels.terrain import VoxelTerrain
from quadterra.core.tree import Circle, Node, Polygon, QuadTree, Rect
from reference.voxels import blobs, palette

LOW, HIGH = (-12, -10, -6), (12, 10, 6)
"""A box across four regions."""
Z, Y, X = np.mgrid[-6:6, -10:10, -12:12]


def terrain_of(seed):
    cells, terrain = blobs(seed, X.shape), VoxelTerrain(palette=palette())
    terrain.write(cells, LOW)
    return cells, terrain


def smallest_leaf_count(terrain, cells):
    """Of the trees in which equal columns have equal values."""
    columns = np.pad(cells, [(0, 0), (1, 1), (1, 1)]).reshape(len(cells), -1)
    ids = np.unique(columns, axis=1, return_inverse=True)[1].reshape(22, 26)
    world = np.pad(ids[1:-1, 1:-1], [(502, 502), (500, 500)])
    squares = (world[512 * (n.y + 1) :, 512 * (n.x + 1) :][:512, :512] for n in terrain.regions)
    return sum(QuadTree.from_array(square).leaf_count for square in squares)


def random_solid(random):
    """A solid, and the cells whose centres lie in it."""
    x, y, z = X + 0.5, Y + 0.5, Z + 0.5
    a, b, c = random.uniform(-2, 2, 3) * (3, 2, 1)
    radius, kind = random.uniform(0, 4), random.integers(5)
    slab = (c - radius <= z) & (z < c + 2)
    if kind == 0:
        return edits.Sphere(a, b, c, radius), (x - a) ** 2 + (y - b) ** 2 + (
            z - c
        ) ** 2 <= radius**2
    if kind == 1:
        inside = (x - a) ** 2 + (y - b) ** 2 <= radius**2
        return edits.Prism(Circle(a, b, radius), c - radius, c + 2), inside & slab
    if kind == 2:
        inside = (x > a) & (y > b) & (x - a + y - b < 5)
        return edits.Prism(
            Polygon([(a, b), (a + 5, b), (a, b + 5)]), c - radius, c + 2
        ), inside & slab
    if kind == 3:
        low, high = np.sort(random.integers(LOW, HIGH, (2, 3)), axis=0).tolist()
        inside = [(lo <= n) & (n < hi) for lo, n, hi in zip(low, (X, Y, Z), high, strict=True)]
        return edits.box(low, high), np.all(inside, axis=0)
    inside = random.random(X.shape) < 0.02
    return edits.Cells(X[inside], Y[inside], Z[inside]), inside


@pytest.mark.parametrize("seed", range(4))
def test_edits_match_an_array_and_leave_the_smallest_trees(seed):
    random, (cells, terrain) = np.random.default_rng(seed), terrain_of(seed)
    fidelities = np.full(X.shape[1:], Fidelity.SURFACE, np.uint8)
    for _ in range(20):
        solid, inside = random_solid(random)
        material, fidelity = random.integers(1, 3), Fidelity(random.integers(2, 6))
        inside &= fidelities <= fidelity
        edit = random.choice([edits.insert, edits.remove, edits.paint])
        if edit is edits.remove:
            edit(terrain, solid, fidelity)
            material = 0
        else:
            edit(terrain, solid, material, fidelity)
        inside &= (cells > 0) | (edit is edits.insert)
        is_write = edit is edits.insert and isinstance(solid, edits.Cells)
        fidelities[(inside & (is_write | (cells != material))).any(axis=0)] = fidelity
        cells[inside] = material
        assert (terrain.cells(LOW, HIGH) == cells).all()
    assert (terrain.fidelity_window(Rect(*LOW[:2], *HIGH[:2])) == fidelities).all()
    assert terrain.leaf_count == smallest_leaf_count(terrain, cells)


@pytest.mark.parametrize("seed", range(3))
def test_every_view_agrees_with_the_array(seed):
    cells, terrain = terrain_of(seed)
    filled = cells > 0
    assert sorted(zip(*terrain.points(), strict=True)) == sorted(
        zip(X[filled], Y[filled], Z[filled], cells[filled], strict=True)
    )
    assert (terrain.materials_at(X, Y, Z) == cells).all()
    assert (terrain.cells((-3, -2, -1), (5, 4, 2)) == cells[5:8, 8:14, 9:17]).all()
    assert [(z, m) for low, high, m in terrain.column(-12, -10) for z in range(low, high)] == [
        (z, m) for z, m in enumerate(cells[:, 0, 0], -6) if m
    ]
    facts = terrain.facts()
    assert facts["extent"] == [np.ptp(n[filled]) + 1 for n in (X, Y, Z)]
    assert (facts["voxels"], facts["materials"]) == (filled.sum(), len(set(cells[filled])))


@pytest.mark.parametrize("level", [0, 1, 10])
def test_surface(level):
    cells, terrain = terrain_of(1)
    terrain.cell_height = 0.5
    tops, bottoms, materials = terrain.surface(Rect(-3, -2, 2, 3), level)
    for (row, column), top in np.ndenumerate(tops):
        here = (cells > 0) & (column - 3 == X >> level) & (row - 2 == Y >> level)
        if here.any():
            assert (top * 2 - 1, bottoms[row, column] * 2) == (Z[here].max(), Z[here].min())
            assert materials[row, column] in cells[here & (Z[here].max() == Z)]
        else:
            assert np.isnan([top, bottoms[row, column]]).all()
            assert materials[row, column] == 0


def test_writing_again_keeps_hand_edits_and_replaces_the_rest():
    terrain = VoxelTerrain()
    terrain.write(np.ones((9, 1, 3), int))
    edits.paint(terrain, edits.Cells(1, 0, 8), 7)
    terrain.write(np.full((2, 1, 3), 2), fidelity=np.array([[3, 3, 0]]))
    assert [terrain.column(x, 0) for x in range(3)] == [
        [(0, 2, 2)],
        [(0, 8, 1), (8, 9, 7)],
        [(0, 9, 1)],
    ]


def test_later_chunks_and_points_win():
    terrain = VoxelTerrain()
    chunks = [(np.full((m, 1, 2), m), (m, 0, 0), Fidelity.SURFACE) for m in (1, 2)]
    terrain.write_chunks(chunks)
    terrain.write_points([3, 3, 3], 0, [0, 0, 1], [5, 65_535, 0])
    assert terrain.cells((1, 0, 0), (4, 1, 2))[:, 0].tolist() == [[1, 2, 65_535], [0, 2, 0]]


def test_remap_merges_runs_and_trees():
    cells, terrain = terrain_of(2)
    table = np.array([0, 1, 1, 1, 0, 1, 1])
    terrain.remap(table)
    assert (terrain.cells(LOW, HIGH) == table[cells]).all()
    assert terrain.leaf_count == smallest_leaf_count(terrain, table[cells])


def test_the_table_of_columns_does_not_grow_with_edits():
    terrain = VoxelTerrain()
    for height in range(1, 40):
        edits.insert(terrain, edits.box((0, 0, 0), (4, 4, height)), 1)
    assert len(terrain.regions[Node(0, 0, 0)].arrays["counts"]) <= 3


def test_the_inside_of_a_large_prism_is_one_shared_region():
    terrain = VoxelTerrain()
    edits.insert(terrain, edits.box((-5120, -5120, -9), (5120, 5120, 900_000)), 1)
    assert (terrain.leaf_count, len(set(terrain.regions.values()))) == (400, 1)
    assert terrain.column(-5120, 5119) == [(-9, 900_000, 1)]


def test_copies_and_stored_terrain_are_whole_and_apart():
    cells, terrain = terrain_of(0)
    assert terrain.marks
    header, blobs = dump(terrain)
    twins = (
        terrain.copy(),
        pickle.loads(pickle.dumps(terrain)),
        restore(header, lambda n: blobs[n]()),
    )
    facts = terrain.facts()
    edits.remove(terrain, edits.Prism(Circle(0, 0, 99)))
    assert terrain.occupied() is None
    for twin in twins:
        assert (twin.cells(LOW, HIGH) == cells).all()
        assert twin.facts() == facts


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.write(np.ones((2, 2), int)),
        lambda t: t.write(np.ones((2, 2, 2))),
        lambda t: t.write(np.full((1, 1, 1), 65_536)),
        lambda t: t.write(np.ones((2, 1, 1), int), (0, 0, 999_999)),
        lambda t: t.write_points([0, 1 << 40], 0, 0, 1),
        lambda t: t.write_points(0, np.nan, 0, 1),
        lambda t: t.write_points([0, 1], [0, 1, 2], 0, 1),
        lambda t: t.remap([0, 1]),
        lambda t: t.cells((0, 0, 0), (9999, 9999, 9999)),
        lambda t: t.cells((0, 0, 0), (1, -1, 1)),
        lambda t: edits.insert(t, edits.Sphere(0, 0, 0, np.nan), 1),
        lambda t: edits.insert(t, edits.Sphere(0, 0, 0, np.inf), 1),
        lambda t: edits.insert(t, edits.Sphere(0, 0, 0, 5), -1),
        lambda t: edits.insert(t, edits.Sphere(0, 0, 0, 50_000), 1),
        lambda t: edits.insert(t, edits.Prism(Circle(0, 0, 1e7), 0, 1), 1),
        lambda t: cast_ray(t, (0, 0, 0), (0, 0, 0)),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(change):
    _, terrain = terrain_of(0)
    before = dict(terrain.regions)
    with pytest.raises(QuadTerraError):
        change(terrain)
    assert dict(terrain.regions) == before


def test_rays_hit_the_nearest_voxel():
    random, (cells, terrain) = np.random.default_rng(0), terrain_of(3)
    terrain.cell_size = 0.5, 2.0
    voxels = np.stack([n[cells > 0] for n in (X, Y, Z)], axis=1)
    hits = 0
    for _ in range(60):
        start, step = random.uniform(-20, 20, 3), random.uniform(-9, 9, 3)
        step -= start
        near, far = np.sort((np.stack([voxels, voxels + 1]) - start) / step, axis=0)
        entry = near.max(axis=1).clip(min=0)
        entry[entry >= far.min(axis=1)] = np.inf
        hit = cast_ray(terrain, start * terrain.voxel_size, step * terrain.voxel_size)
        if entry.min() == np.inf:
            assert hit is None
            continue
        hits += 1
        assert hit.cell == tuple(voxels[entry.argmin()])
        assert hit.material == terrain.materials_at(*hit.cell)
        assert np.allclose(hit.position, (start + entry.min() * step) * terrain.voxel_size)
        assert entry.min() == 0 or terrain.materials_at(*np.add(hit.cell, hit.normal)) == 0
    assert hits > 10


def test_rays_along_axes_and_from_afar():
    terrain = VoxelTerrain()
    terrain.write_points([0, 5000], 0, 3, [1, 2])
    assert cast_ray(terrain, (0.5, 0.5, 1e5), (0, 0, -1))[:3] == ((0, 0, 3), (0, 0, 1), 1)
    assert cast_ray(terrain, (1.5, 0.5, 3.5), (1, 0, 0))[:3] == ((5000, 0, 3), (-1, 0, 0), 2)
    assert cast_ray(terrain, (0.5, 0.5, 9), (0, 0, 1)) is None


def test_blocky_layers_follow_the_surface():
    heights = HeightTerrain(cell_size=(2.0, 2.0))
    heights.write(Rect(-1, 0, 2, 1), np.array([[-4.2, np.nan, 11.1]], np.float32))
    sand = heights.palette.push(Material((1, 1, 0, 1)))
    heights.write_materials(Rect(1, 0, 2, 1), np.array([[sand]], np.uint16))
    layers = [Layer(Material((0, n / 4, 0, 1)), n) for n in (1, 2, 3)]
    terrain = blocky(heights, layers)
    assert [terrain.column(x, 0) for x in (-1, 0, 1)] == [
        [(-9, -5, 4), (-5, -3, 3), (-3, -2, 2)],
        [],
        [(-9, 3, 4), (3, 5, 3), (5, 6, sand)],
    ]
    assert blocky(heights, layers[:1], cell_height=0.1).column(-1, 0)[-1][1] == -42
    with pytest.raises(QuadTerraError):
        blocky(heights, [])


def test_blocky_water_stands_on_its_bed():
    heights = core.from_heights(np.float32([[-4.2, np.nan, -0.9, -0.45, -0.3]] * 2))
    heights.layers.append(core.layers.Sea(level=-0.4))
    terrain = blocky(heights, [Layer(RED)])
    assert [terrain.column(x, 0) for x in range(5)] == [
        [(-7, -4, 1), (-4, 0, 2)],
        [],
        *[[(-7, -1, 1), (-1, 0, 2)]] * 2,
        [(-7, 0, 1)],
    ]
    water = terrain.palette.get(2)
    assert water.is_transparent and water.traits == {"no_collision"}
    heights.layers[0] = core.layers.Sea(level=-3.9)
    assert blocky(heights, [Layer(RED)]).column(0, 0) == [(-7, -5, 1), (-5, -4, 2)]


def test_a_blocky_island_has_its_sea_and_each_material_once():
    terrain = blocky(core.generate(size=33))
    names = [material.name for material in terrain.palette]
    assert len(set(names)) == len(names)
    column = terrain.column(0, 0)
    assert [names[index - 1] for *_, index in column] == ["stone", "dirt", "seabed", "water"]
    assert column[-1][1] == 0 and not terrain.notices


def test_a_heightmap_loads_as_blocks(data):
    path = data / "heightmaps/mackay_some_nodata.tif"
    heights, terrain = load(path), load(path, blocky=True, block_height=0.5)
    expected = heights.window(heights.bounds)
    assert np.allclose(terrain.surface(heights.bounds)[0], expected, 0, 0.25, equal_nan=True)


RED = core.Material((1, 0, 0))
MISTAKES = [
    (lambda t: core.Material("red"), "no material"),
    (lambda t: core.Material((1, 0, 0), traits=[1]), "no material"),
    (lambda t: core.Palette([(1, 0, 0)]), "a list of Material"),
    (lambda t: t.palette.add((1, 0, 0)), "expected a Material"),
    (lambda t: core.load_palette(None), "a path"),
    (lambda t: core.VoxelTerrain(cell_height=-1), "lengths above 0"),
    (lambda t: core.cast_voxel_ray(t, (1, 1), (0, 0, 1)), "x, y and z"),
    (lambda t: core.cells_with(None, "fire"), "a terrain"),
    (lambda t: core.voxel_edits.insert(t, (0, 0, 2, 2), 1), "a box, Sphere"),
    (lambda t: core.voxel_edits.insert(t, core.voxel_edits.Prism((1, 1, 3)), 1), "stands on"),
    (lambda t: core.voxel_edits.insert(t, core.voxel_edits.Sphere(0, 0, 0, 2), RED), "whole"),
    (lambda t: t.write([[[1]]], (0, 0)), "3 values"),
    (lambda t: t.materials_at([1, 2], [1, 2, 3], 0), "differ in their lengths"),
    (lambda t: t.surface((0, 0, 2, 2), -1), "level is -1"),
    (lambda t: core.build(t, drape="photo.png"), "for heightmaps"),
]


@pytest.mark.parametrize(("call", "message"), MISTAKES)
def test_a_mistake_is_named(call, message):
    terrain = core.VoxelTerrain(cell_size=0.5)
    terrain.write([[[1]]])
    with pytest.raises(core.QuadTerraError, match=message):
        call(terrain)
    assert core.build(terrain).root.box == ((0, 0, 0), (0.5, 0.5, 0.5))
