import itertools
import struct

import numpy as np
import pytest
from helpers.voxel_samples import (
    RED_RAMP,
    chunk,
    group,
    ints,
    model,
    pairs,
    rgb,
    saved,
    shape,
    transform,
    vox,
    voxels_of,
)
from quadterra.core.sources import load
from quadterra.core.sources.palettes import load_palette
from quadterra.core.support.errors import QuadTerraError

DOTS = [model((1, 1, 1), [(0, 0, 0, color)]) for color in (10, 20, 30)]


@pytest.fixture
def reds(tmp_path):
    """{cell: stored colour index} of a file made of these chunks."""

    def read(*chunks, **settings):
        terrain = load(saved(tmp_path / "a.vox", vox(*chunks, RED_RAMP)), **settings)
        return voxels_of(terrain, lambda material: rgb(material)[0])

    return read


def orientations():
    for axes in itertools.permutations(range(3)):
        for flips in itertools.product((0, 1), repeat=3):
            matrix = np.zeros((3, 3))
            matrix[range(3), axes] = 1 - 2 * np.array(flips)
            yield axes[0] | axes[1] << 2 | flips[0] << 4 | flips[1] << 5 | flips[2] << 6, matrix


@pytest.mark.parametrize("size", [(2, 3, 4), (3, 4, 5)])
@pytest.mark.parametrize("outer", [0, 13, 46])
def test_all_48_orientations_turn_voxel_centres_about_the_pivot(reds, size, outer):
    cells = list(np.ndindex(size))
    outer_bits, outer_matrix = list(orientations())[outer]
    chunks = [
        model(size, [(*cell, n) for n, cell in enumerate(cells, 1)]),
        transform(0, 1, {"r": outer_bits, "t": "5 -7 3"}),
        group(1, *range(3, 51)),
        shape(2, 0),
    ]
    expected = {}
    for n, (bits, matrix) in enumerate(orientations()):
        chunks.append(transform(3 + n, 2, {"r": bits, "t": f"{8 * n} 1 -2"}))
        for color, cell in enumerate(cells, 1):
            centre = matrix @ (np.add(cell, 0.5) - np.array(size) // 2) + (8 * n, 1, -2)
            expected[tuple(np.floor(outer_matrix @ centre + (5, -7, 3)))] = color
    assert len(expected) == 48 * len(cells)
    assert reds(*chunks) == expected


def test_hidden_nodes_groups_and_layers_are_left_out_and_the_later_instance_wins(reds):
    assert reds(
        *DOTS,
        transform(0, 1),
        group(1, 2, 3, 4, 5, 6),
        transform(2, 10),
        transform(3, 11),
        transform(4, 12, hidden=1),
        transform(5, 12, layer=1),
        transform(6, 7, layer=1),
        group(7, 8),
        transform(8, 12, {"t": "4 0 0"}),
        *(shape(10 + n, n) for n in range(3)),
        chunk(b"LAYR", ints(0), pairs(hidden=0), ints(-1)),
        chunk(b"LAYR", ints(1), pairs(hidden=1), ints(-1)),
    ) == {(0, 0, 0): 20}


def test_a_frame_chooses_the_model_and_interpolates_the_place(reds):
    moving = transform(0, 1, {"f": 0, "t": "0 0 0"}, {"f": 4, "t": "8 0 -4"})
    chunks = *DOTS, moving, shape(1, (0, 0), (1, 2), (2, 6))
    assert [reds(*chunks, frame=frame) for frame in (0, 1, 2, 6)] == [
        {(0, 0, 0): 10},
        {(2, 0, -1): 10},
        {(4, 0, -2): 20},
        {(8, 0, -4): 30},
    ]
    with pytest.raises(QuadTerraError, match="no frame 7, expected 0 to 6"):
        reds(*chunks, frame=7)


def test_models_without_a_scene_are_frames(reds):
    assert reds(chunk(b"PACK", ints(3)), *DOTS, frame=2) == {(0, 0, 0): 30}


def test_a_reordered_palette_keeps_the_colours_and_shows_the_new_order(reds, tmp_path):
    assert reds(DOTS[0], chunk(b"IMAP", bytes(range(255, -1, -1)))) == {(0, 0, 0): 10}
    assert [rgb(m)[0] for m in load_palette(tmp_path / "a.vox")] == list(range(255, 0, -1))


def test_the_default_palette(tmp_path):
    palette = load_palette(saved(tmp_path / "a.vox", vox(DOTS[0], version=150)))
    expected = {1: "ffffff", 2: "ffffcc", 7: "ffccff", 215: "000033", 216: "ee0000"}
    expected |= {226: "00ee00", 245: "000011", 255: "111111"}
    assert {index: bytes(rgb(palette.get(index))).hex() for index in expected} == expected


def test_only_the_sliders_of_the_chosen_type_count(tmp_path):
    sliders = {"rough": 0.25, "metal": 0.75, "alpha": 0.5, "emit": 0.5, "flux": 2}
    kinds = "_diffuse", "_metal", "_glass", "_emit", "_blend"
    chunks = [chunk(b"MATL", ints(n), pairs(type=k, **sliders)) for n, k in enumerate(kinds, 1)]
    chunks.append(chunk(b"MATL", ints(6), pairs(type="_glass", weight=1, rough=0)))
    chunks.append(chunk(b"MATT", struct.pack("<iifif", 7, 1, 0.5, 2, 0.125)))
    palette = load_palette(saved(tmp_path / "a.vox", vox(DOTS[0], *chunks)))
    assert [(m.color[3], m.roughness, m.metalness, m.emission) for m in list(palette)[:7]] == [
        (1, 0.9, 0, 0),
        (1, 0.25, 0.75, 0),
        (0.5, 0.25, 0, 0),
        (1, 0.9, 0, 2),
        (0.5, 0.25, 0.75, 2),
        (0.2, 0, 0, 0),
        (1, 0.125, 0.5, 0),
    ]
