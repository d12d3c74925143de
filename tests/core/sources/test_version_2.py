from conftest import ROOT
from helpers.layered_sample import check_layered, layered
from quadterra import core

VERSION_2 = ROOT / "tests" / "samples" / "worlds" / "version_2"


def test_the_sample_is_what_its_check_says():
    check_layered(layered())


def test_a_world_of_version_2_opens():
    tiles = check_layered(core.open_world(VERSION_2)["layered"])
    [tent] = [place for tile in tiles.leaves() for place in tiles.instances(tile).get("tent", ())]
    assert tent[:3, 3].tolist() == [30, 5, 10]
