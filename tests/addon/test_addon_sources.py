"""The other ways in and out."""

from fnmatch import fnmatch

import numpy as np
import pytest
import rasterio
from helpers import blender
from helpers.blender import bpy, built, built_voxels, heights_of, hills, imported, terrain_of
from helpers.points import SOUTH, WEST, ground, las, scattered
from helpers.rasters import other_format
from PIL import Image
from quadterra import core
from quadterra.core.sources import rasters, voxels
from rasterio.warp import transform

ops = blender.ops


def geotiff(path, crs, west, north, cell):
    place = rasterio.Affine(cell, 0, west, 0, -cell, north)
    with rasterio.open(path, "w", "GTiff", 65, 65, 1, crs, place, "float32") as file:
        file.write(hills(), 1)
    return str(path)


def on_map(obj, i, j, crs):
    """Where BlenderGIS takes a terrain's sample to be."""
    from mathutils import Vector

    scene, (dx, dy) = bpy.context.scene, terrain_of(obj).cell_size
    x, y, _ = obj.matrix_world @ Vector((i * dx, j * dy, 0))
    scale = scene.get("scale", 1)
    found = transform(
        scene["SRID"], crs, [scene["crs x"] + x * scale], [scene["crs y"] + y * scale]
    )
    return found[0][0], found[1][0]


@pytest.mark.parametrize(
    ("crs", "west", "north", "cell"),
    [
        ("EPSG:32632", 400_000, 5_000_000, 30),
        ("EPSG:4326", 7, 45, 0.001),
        ("EPSG:4326", 7, 1, 0.001),
        ("EPSG:3857", 800_000, 5_600_000, 40),
        ("EPSG:2232", 3_100_000, 1_700_000, 100),
    ],
)
def test_it_sits_at_the_origin_and_lines_up(ops, tmp_path, crs, west, north, cell):
    for name, shift in ("a", 0), ("b", 100 * cell):
        ops.import_heightmap(
            filepath=geotiff(tmp_path / f"{name}.tif", crs, west + shift, north, cell)
        )
        obj = bpy.context.object
        corner = west + shift + 64.5 * cell, north - 0.5 * cell
        assert on_map(obj, 64, 64, crs) == pytest.approx(corner, abs=cell / 100)
        assert np.allclose(obj.scale, 1, atol=0.01)
    assert bpy.data.objects["a"].location.length < 0.01


def test_it_joins_a_scene_of_another_system(ops, tmp_path):
    scene = bpy.context.scene
    scene["SRID"], scene["crs x"], scene["crs y"] = "32632", 340_000.0, 4_980_000.0
    ops.import_heightmap(filepath=geotiff(tmp_path / "a.tif", "EPSG:4326", 7, 45, 0.0001))
    assert (scene["SRID"], scene["crs x"]) == ("32632", 340_000)
    scene["SRID"] = "EPSG:32632"
    corner = pytest.approx((7.00645, 44.99995), abs=1e-5)
    assert on_map(bpy.context.object, 64, 64, "EPSG:4326") == corner


def test_layering_and_reloading_keep_hand_edits(ops, tmp_path):
    obj = built(ops, tmp_path, tile_size=64)
    bpy.context.scene.quadterra.strength = 1
    ops.stroke(brush="FLATTEN", start=(50, 50, 99))
    edited = heights_of(obj)[50, 50]
    np.save(tmp_path / "site.npy", np.full((9, 9), 21, np.float32))
    ops.add_source(filepath=str(tmp_path / "site.npy"), fidelity="FEATURES")
    np.save(tmp_path / "hills.npy", hills() + 2)
    ops.reload()
    heights = heights_of(obj)
    assert (heights[50, 50], heights[4, 4]) == (edited, 21)
    assert heights[60, 5] == pytest.approx(hills()[4, 5] + 2, abs=0.01)


def test_reloading_a_source_that_was_written_over_changes_nothing(ops, tmp_path):
    path = geotiff(tmp_path / "a.tif", "EPSG:32632", 400_000, 5_000_000, 10)
    ops.import_heightmap(filepath=path, exaggeration=2)
    for _ in range(2):
        ops.export_source(filepath=path)
        ops.reload()
        assert np.allclose(heights_of(bpy.context.object), 2 * hills()[::-1])


def test_lidar_and_gis_rasters_are_imported(ops, tmp_path):
    ops.import_heightmap(filepath=str(las(tmp_path / "a.laz", *scattered(5000, 50))), surface="TOP")
    assert heights_of(bpy.context.object)[25, 25] == pytest.approx(
        ground(WEST + 25, SOUTH + 25), abs=0.1
    )
    ops.import_heightmap(filepath=str(other_format(tmp_path / "a.nc", hills())))
    assert np.array_equal(heights_of(bpy.context.object), np.rint(hills())[::-1])


@pytest.mark.parametrize("operator", ["import_heightmap", "add_source"])
def test_the_file_browser_shows_every_format(ops, operator):
    text = getattr(ops, operator).get_rna_type().properties["filter_glob"].default
    globs = text[:255].split(";")
    for suffix in rasters.SUFFIXES + voxels.SUFFIXES * (operator == "add_source"):
        assert any(fnmatch(f"a{suffix}", glob) for glob in globs), suffix
    assert not any(
        fnmatch(f"a.{s}", glob) for s in ("blend", "prj", "xml", "hdr") for glob in globs
    )


def test_lidar_and_gis_rasters_can_be_dropped(ops):
    dropped = bpy.types.FileHandler.bl_rna_get_subclass_py("QUADTERRA_FH_heightmap")
    assert {".laz", ".nc", ".gz", ".grd"} <= set(dropped.bl_file_extensions.split(";"))


def test_reloading_voxels_keeps_hand_edits(ops, tmp_path):
    obj = built_voxels(ops, tmp_path)
    ops.stroke(brush="CARVE", start=(30.5, 30.5, 3.5))
    carved = terrain_of(obj).column(30, 30)
    np.save(tmp_path / "slab.npy", np.ones((6, 40, 40), np.uint16))
    ops.reload()
    assert (terrain_of(obj).column(30, 30), terrain_of(obj).column(11, 11)) == (carved, [(0, 6, 1)])


def test_reloading_keeps_edited_rules(ops, tmp_path):
    rules = imported(ops, tmp_path, material_rules="natural").quadterra.rules
    ops.add_natural_materials()
    rules[1].max_height = 3
    ops.reload()
    assert (len(rules), rules[1].max_height) == (4, 3)


def test_reloading_keeps_edited_materials_on_their_voxels(ops, tmp_path):
    obj = built_voxels(ops, tmp_path)
    obj.quadterra.materials[1].color = 1, 0, 0, 1
    obj.quadterra.materials[1].traits = "lava"
    ops.remove_material()
    ops.reload()
    terrain = terrain_of(obj)
    assert terrain.column(11, 11) == [(4, 8, 1)]
    assert (terrain.palette.get(1).color, terrain.palette.get(1).traits) == ((1, 0, 0, 1), {"lava"})


@pytest.mark.parametrize("packed", [False, True])
def test_a_16_bit_image_gets_no_gamma(ops, tmp_path, packed):
    codes = np.arange(20, dtype=np.uint16).reshape(4, 5) * 3000
    Image.fromarray(codes).save(tmp_path / "a.png")
    image = bpy.data.images.load(str(tmp_path / "a.png"))
    if packed:
        image.pack()
        (tmp_path / "a.png").unlink()
    ops.from_image(image="a.png", height_range=(0, 65535))
    assert np.allclose(heights_of(bpy.context.object), codes[::-1])


def test_painting_on_a_16_bit_image_leaves_the_other_heights(ops, tmp_path):
    codes = np.arange(20, dtype=np.uint16).reshape(4, 5) * 3000
    Image.fromarray(codes).save(tmp_path / "a.png")
    bpy.data.images.load(str(tmp_path / "a.png")).pixels[:3] = 1, 1, 1
    ops.from_image(image="a.png", height_range=(0, 65535))
    codes[-1, 0] = 65535
    assert np.allclose(heights_of(bpy.context.object), codes[::-1], atol=20)


def test_an_image_that_only_blender_reads(ops, tmp_path):
    codes = np.arange(20, dtype=np.uint8).reshape(4, 5) * 12
    Image.fromarray(codes).save(tmp_path / "a.tga")
    bpy.data.images.load(str(tmp_path / "a.tga"))
    ops.from_image(image="a.tga", height_range=(0, 255))
    assert np.allclose(heights_of(bpy.context.object), codes[::-1], atol=1e-3)


def test_a_painted_image(ops):
    shades = np.linspace(0, 1, 12).reshape(3, 4)
    image = bpy.data.images.new("painted", 4, 3, float_buffer=True)
    image.pixels = np.dstack([shades] * 3 + [np.ones((3, 4))]).ravel().tolist()
    ops.from_image(image="painted", height_range=(-10, 10), cell_size=2)
    assert np.allclose(heights_of(bpy.context.object), shades * 20 - 10, atol=1e-5)
    assert terrain_of(bpy.context.object).cell_size == (2, 2)


def test_heights_from_an_object_with_modifiers(ops):
    bpy.ops.mesh.primitive_grid_add(size=8, location=(10, 20, 0))
    source = bpy.context.object
    for vertex in source.data.vertices:
        vertex.co.z = vertex.co.x / 2 + vertex.co.y / 4
    source.modifiers.new("twice", "ARRAY").relative_offset_displace = 0, 0, 1
    ops.from_object(kind="HEIGHTS", resolution=16)
    y, x = np.indices((17, 17)) / 2 - 4
    assert np.allclose(heights_of(bpy.context.object), x / 2 + y / 4 + 6, atol=1e-4)
    assert bpy.context.object.location[:] == pytest.approx((6, 16, 0))


def test_voxels_from_a_torus_are_those_inside(ops):
    bpy.ops.mesh.primitive_torus_add(
        major_radius=12, minor_radius=4, major_segments=96, minor_segments=48
    )
    ops.from_object(kind="VOXELS", resolution=32)
    z, y, x = np.indices((8, 32, 32)) + 0.5 - np.reshape((4, 16, 16), (3, 1, 1, 1))
    depth = 4 - np.hypot(np.hypot(x, y) - 12, z)
    filled = terrain_of(bpy.context.object).cells((0, 0, 0), (32, 32, 8)) > 0
    assert filled[depth > 0.03].all() and not filled[depth < -0.03].any()


def test_voxels_from_instances_and_from_an_open_surface(ops):
    bpy.ops.mesh.primitive_plane_add(size=8)
    plane = bpy.context.object
    ops.from_object(kind="VOXELS", resolution=8)
    assert terrain_of(bpy.context.object).facts()["voxels"] == 64

    group = bpy.data.node_groups.new("cubes", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = (
        "NodeGroupInput",
        "GeometryNodeMeshCube",
        "GeometryNodeInstanceOnPoints",
        "NodeGroupOutput",
    )
    points, cube, instances, output = map(group.nodes.new, kinds)
    group.links.new(points.outputs[0], instances.inputs[0])
    paint = group.nodes.new("GeometryNodeSetMaterial")
    paint.inputs["Material"].default_value = bpy.data.materials.new("brick")
    group.links.new(cube.outputs[0], paint.inputs[0])
    group.links.new(paint.outputs[0], instances.inputs[2])
    group.links.new(instances.outputs[0], output.inputs[0])
    plane.modifiers.new("cubes", "NODES").node_group = group
    plane.hide_set(False)
    bpy.context.view_layer.objects.active = plane
    ops.from_object(kind="VOXELS", resolution=18)
    terrain = terrain_of(bpy.context.object)
    assert terrain.facts()["voxels"] == 4 * 8
    assert terrain.palette.get(terrain.column(0, 0)[0][2]).name == "brick"


def test_a_curve_with_a_bevel_is_a_surface(ops):
    bpy.ops.curve.primitive_bezier_circle_add(radius=6)
    bpy.context.object.data.bevel_depth = 2
    ops.from_object(resolution=16)
    heights = heights_of(bpy.context.object)
    assert np.isnan(heights[8, 8]) and heights[8, 14] == pytest.approx(2, abs=0.05)


def test_voxels_from_a_mirrored_object_have_the_materials_that_it_shows(ops):
    bpy.ops.mesh.primitive_cube_add(size=4)
    cube = bpy.context.object
    cube.scale.x = -1
    for name in "side", "hidden":
        cube.data.materials.append(bpy.data.materials.new(name))
    cube.material_slots[1].link, cube.material_slots[1].material = (
        "OBJECT",
        bpy.data.materials.new("top"),
    )
    next(face for face in cube.data.polygons if face.normal.z > 0.5).material_index = 1
    ops.from_object(kind="VOXELS", resolution=4)
    terrain = terrain_of(bpy.context.object)
    assert (terrain.column(1, 2), terrain.palette.get(2).name) == ([(0, 4, 2)], "top")


def test_a_volume(ops, tmp_path):
    from quadterra.addon.data import volumes

    if not volumes.module_name():
        with pytest.raises(RuntimeError, match="no OpenVDB module"):
            ops.import_volume(filepath="a.vdb")
        return
    openvdb = __import__(volumes.module_name())
    density = np.random.default_rng(0).random((5, 6, 7), np.float32)
    grid = openvdb.FloatGrid()
    grid.copyFromArray(density, ijk=(-2, 0, 3))
    openvdb.write(str(tmp_path / "a.vdb"), grids=[grid])
    ops.import_volume(filepath=str(tmp_path / "a.vdb"), threshold=0.5)
    cells = terrain_of(bpy.context.object).cells((-2, 0, 3), (3, 6, 10))
    assert np.array_equal(cells.T, density >= 0.5)


def test_generator_horizon_and_blocky_copy(ops):
    ops.generate(size=33, seed=3, preset="MOUNTAINS")
    obj, same = bpy.context.object, core.generate(size=33, seed=3, preset="mountains")
    assert np.array_equal(heights_of(obj), same.window(same.bounds))
    ops.make_blocky()
    assert terrain_of(bpy.context.object).facts()["extent"][:2] == [33, 33]
    ops.select(name=obj.name)
    ops.extend_horizon(horizon=1500, ring_width=8)
    assert terrain_of(obj).bounds.x0 < -50


def test_flat_meshes(ops, tmp_path):
    pixels = np.zeros((8, 8, 4), np.float32)
    pixels[:4], pixels[7, 7] = (1, 0, 0, 1), (0, 1, 0, 1)
    bpy.data.images.new("level", 8, 8, alpha=True).pixels = pixels.ravel().tolist()
    ops.flat_mesh(image="level", cell_size=2)
    assert sorted(face.area for face in bpy.context.object.data.polygons) == [2] * 2 + [32] * 4
    built_voxels(ops, tmp_path)
    ops.flat_mesh()
    assert sum(face.area for face in bpy.context.object.data.polygons) == 40 * 40


def test_heightmaps_voxel_files_and_worlds_out(ops, tmp_path):
    obj = imported(ops, tmp_path)
    ops.stroke(brush="RAISE", start=(30, 30, 0))
    ops.export_source(filepath=str(tmp_path / "out.tif"))
    with rasterio.open(tmp_path / "out.tif") as file:
        assert np.array_equal(file.read(1)[::-1], heights_of(obj))
    built_voxels(ops, tmp_path)
    ops.export_source(filepath=str(tmp_path / "out.vox"))
    assert core.load(tmp_path / "out.vox").facts()["voxels"] == 6464
    ops.save_world(directory=str(tmp_path / "world"), all_terrains=True)
    assert core.open_world(tmp_path / "world").keys() == {"hills", "slab"}
    ops.import_world(directory=str(tmp_path / "world"), dimension="hills")
    assert np.array_equal(heights_of(bpy.context.object), heights_of(obj))


def test_open_in_browser(ops, tmp_path, monkeypatch):
    from http.client import HTTPConnection
    from urllib.parse import urlsplit

    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    built(ops, tmp_path, tile_size=64)
    ops.export(directory=str(tmp_path / "out"))
    ops.open_in_browser()
    connection = HTTPConnection(urlsplit(opened[0]).netloc)
    connection.request("GET", "/export/tileset.json")
    assert connection.getresponse().read() == (tmp_path / "out" / "tileset.json").read_bytes()
    connection.close()
    bpy.context.object.quadterra.directory = str(tmp_path)
    with pytest.raises(RuntimeError, match="nothing to view"):
        ops.open_in_browser()
    with pytest.raises(ConnectionError):
        connection.request("GET", "/")


def test_the_summary_before_importing(ops, tmp_path):
    from quadterra.addon.ui import file_summary
    from quadterra.core.sources.rasters import describe

    np.save(tmp_path / "a.npy", np.linspace(-5, 20, 600 * 300).reshape(300, 600))
    assert file_summary.lines_of(describe([tmp_path / "a.npy"]))[:4] == [
        "600 × 300 samples, 1 m apart",
        "599 m × 299 m",
        "Heights -5 m to 20 m",
        "Tiles: about 8. Memory: 1 MB",
    ]
