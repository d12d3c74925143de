"""`compress`: promises 1 to 4 on the decoded files."""

import io
import json
import struct

import DracoPy
import numpy as np
import pytest
from conftest import files
from helpers.export_samples import blocks, tiles_of
from PIL import Image
from quadterra import core
from quadterra.core.formats.gltf import draco
from quadterra.core.formats.reading.tilesets import read_export
from quadterra.core.support.steps import finish
from quadterra.core.terrain.georeference import Georeference
from quadterra.core.tiles.verifying import verify_steps
from rasterio.warp import transform
from reference.tiles import check_promises, landscape

WEST, SOUTH, STEP = 10, 60, 1 / 512


def chunks(path):
    data = path.read_bytes()
    (length,) = struct.unpack_from("<I", data, 12)
    return json.loads(data[20 : 20 + length]), data[28 + length :]


def decoded(folder, node=None):
    """Each tile's node, and its (m, 3, 6) corners with their normals, z up. No code of ours."""
    node = node or json.loads((folder / "tileset.json").read_text())["root"]
    document, binary = chunks(folder / node["content"]["uri"])
    corners = []
    for primitive in document["meshes"][0]["primitives"]:
        packed = primitive["extensions"]["KHR_draco_mesh_compression"]
        view = document["bufferViews"][packed["bufferView"]]
        mesh = DracoPy.decode(binary[view["byteOffset"] :][: view["byteLength"]])
        for name, index in primitive["attributes"].items():
            rows = mesh.get_attribute_by_unique_id(packed["attributes"][name])["data"]
            assert len(rows) == document["accessors"][index]["count"]
        points = mesh.points * np.array(document["nodes"][0].get("scale", 1.0))
        corners.append(np.float32(np.c_[points, mesh.normals])[mesh.faces])
    yield node, np.vstack(corners)[..., [0, 2, 1, 3, 5, 4]] * np.float32([1, -1, 1] * 2)
    for child in node.get("children", ()):
        yield from decoded(folder, child)


def unordered(corners):
    """(m, 3, k) triangles, whichever corner each starts from."""
    return sorted(min(t, t[1:] + t[:1], t[2:] + t[:2]) for t in corners.tolist())


def test_promises_on_the_globe_at_the_users_error(tmp_path):
    heights = landscape(3, (33, 33))
    georeference = Georeference("EPSG:4326", (STEP, 0, WEST, 0, STEP, SOUTH))
    terrain = core.from_heights(heights, cell_size=georeference.cell_size(16, 16))
    terrain.georeference = georeference
    tiles = core.build(terrain, placement="globe", geoid_offset=0, max_error=0.7, tile_size=16)
    core.export(tiles, tmp_path, compress=True)
    found = list(decoded(tmp_path))
    to_tiles = np.linalg.inv(np.reshape(found[0][0]["transform"], (4, 4)).T)

    def placed(i, j, above):
        z = heights[::-1][j, i].astype(float) + above
        centred = transform("EPSG:4979", "EPSG:4978", WEST + i * STEP, SOUTH + j * STEP, z)
        return (to_tiles @ np.vstack([centred, np.ones(len(i))]))[:3].T

    leaves = {}
    for node, corners in found:
        level, x, y = node["extras"]["key"]
        inner = np.arange(1, 16 << level, 1 + level)
        i, j = (n.ravel() for n in np.meshgrid(inner + (x << 4 + level), inner + (y << 4 + level)))
        a, b, c = corners[..., :3].astype(float).transpose(1, 0, 2)
        worst = 0
        for point, up in zip(placed(i, j, 0), placed(i, j, 1) - placed(i, j, 0), strict=True):
            axes = np.stack([b - a, c - a, np.broadcast_to(up, a.shape)], axis=2)
            u, v, height = (np.linalg.pinv(axes) @ (point - a)[..., None])[..., 0].T
            is_ground = np.linalg.det(axes) > 1000
            hit = is_ground & (np.minimum(u, v) > -1e-5) & (u + v < 1 + 1e-5)
            worst = max(worst, abs(height[hit]).min())
        assert 0 < worst <= node["geometricError"] and (level or worst <= 0.7)
        for holder in node, found[0][0]:
            middle, *half = np.reshape(holder["boundingVolume"]["box"], (4, 3))
            assert (abs(corners[..., :3] - middle) <= np.diag(half) + 1e-9).all()
        if not level:
            leaves[x, y] = corners.reshape(-1, 6)

    # On the meridian between two tiles, both have the same vertices with the same normals.
    assert len(leaves) == 4
    line = placed(np.full(17, 16), np.arange(17), 0)
    west, east = (
        {*map(tuple, rows[np.linalg.norm(rows[:, None, :3] - line, axis=2).min(axis=1) < 0.01])}
        for rows in (leaves[0, 0], leaves[1, 0])
    )
    assert west == east and len(west) > 2
    for node, corners in found:
        mesh = tiles.mesh(tiles.tiles[tuple(node["extras"]["key"])])
        assert unordered(corners[..., :3]) == unordered(mesh.positions[mesh.triangles])
    assert finish(verify_steps(read_export(tmp_path)[0], terrain)) == []


@pytest.mark.parametrize(("seed", "cell", "error"), [(0, 30.0, 1), (1, 0.3, 0.05), (2, 7.1, 0)])
def test_promises_in_a_flat_frame(tmp_path, seed, cell, error):
    heights = landscape(seed, (33, 27), voids=seed == 1)
    heights = heights if seed else heights.round()
    terrain = core.from_heights(heights, cell_size=cell)
    tiles = core.build(terrain, max_error=error, tile_size=16)
    core.export(tiles, tmp_path, compress=True)
    for node, corners in decoded(tmp_path):
        mesh = tiles.mesh(tiles.tiles[tuple(node["extras"]["key"])])
        assert unordered(corners[..., :3]) == unordered(mesh.positions[mesh.triangles])
    if error:
        check_promises(read_export(tmp_path)[0], heights, (cell, cell), error)


@pytest.mark.parametrize(("origin", "size"), [((-40, -3, -7), 0.1), ((100_000, 0, 0), 0.3)])
def test_voxels_stay_exact(tmp_path, origin, size):
    tiles = core.build(blocks(origin=origin, size=size), tile_size=32)
    core.export(tiles, tmp_path, compress=True)
    for node, corners in decoded(tmp_path):
        mesh = tiles.mesh(tiles.tiles[tuple(node["extras"]["key"])])
        assert unordered(corners[..., :3]) == unordered(mesh.positions[mesh.triangles])
        a, b, c = corners[..., :3].transpose(1, 0, 2)
        assert (corners[..., 3:] == np.sign(np.cross(b - a, c - a))[:, None]).all()
    back, _ = read_export(tmp_path)
    for tile, twin in zip(tiles, back, strict=True):
        assert labelled(back.mesh(twin)) == labelled(tiles.mesh(tile))


def labelled(mesh):
    labels = 2 * mesh.materials + (np.arange(len(mesh.triangles)) >= len(mesh.surface))
    return unordered(np.dstack([mesh.positions[mesh.triangles], np.tile(labels[:, None], 3)]))


@pytest.mark.parametrize("seed", range(40))
def test_any_triangles_come_back_bit_for_bit(seed):
    """On lattices of every fineness and on none, with corners that meet."""
    rng = np.random.default_rng(seed)
    whole = rng.integers(-1, 2 ** (seed % 27), (12, 3), dtype=np.int64)
    points = np.float32(whole * 2.0 ** rng.integers(-20, 8))
    triangles = np.array([rng.permutation(12)[:3] for _ in range(9)])
    normals = np.tile(np.float32([0, 1, 0]), (12, 1))
    tangents = rng.integers(-127, 128, (12, 4), dtype=np.int8)
    given = {"POSITION": points, "NORMAL": normals, "TANGENT": tangents}
    data, ids, count = draco.encode(given, triangles, 4)
    found, faces = draco.decode(data, ids)
    before, after = (np.c_[each["POSITION"], each["TANGENT"]] for each in (given, found))
    assert len(after) == count
    for part in np.s_[:5], np.s_[5:]:
        assert unordered(after[faces[part]]) == unordered(before[triangles[part]])


@pytest.mark.parametrize("kind", ["hills", "painted"])
def test_images_and_shading_stay_close(tmp_path, kind):
    tiles = tiles_of(kind, tile_size=64)
    small = core.export(tiles, tmp_path, compress=True)["bytes"]
    back, _ = read_export(tmp_path)
    ours, theirs = (each.mesh(each.leaves()[0]) for each in (tiles, back))
    rows = {tuple(p): n for n, p in enumerate(ours.positions.tolist())}
    same = [rows[tuple(p)] for p in theirs.positions.tolist()]
    for name, most in ("normals", 0.009), ("tangents", 0.005), ("uvs", 0.0002):
        assert abs(getattr(theirs, name) - getattr(ours, name)[same]).max() < most
    for role, most in ("color", 0 if kind == "painted" else 3), ("normal", 5):
        one, other = (
            np.array(Image.open(io.BytesIO(each.textures(each.leaves()[0])[role].data)), float)
            for each in (tiles, back)
        )
        assert abs(one - other).mean() <= most
    assert small < core.export(tiles, tmp_path)["bytes"] / 3
    assert not any("extensionsRequired" in chunks(p)[0] for p in tmp_path.glob("tiles/*.glb"))


def test_godot_is_never_given_what_it_cannot_read(tmp_path):
    for compress in False, True:
        folder = tmp_path / str(compress)
        core.export(tiles_of("hills", tile_size=64), folder, format="godot", compress=compress)
    assert files(tmp_path / "True") == files(tmp_path / "False")
