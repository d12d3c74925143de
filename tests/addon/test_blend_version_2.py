import re

from conftest import ROOT
from helpers import blender
from helpers.blender import bpy, heights_of, terrain_of
from helpers.layered_sample import check_layered

ops = blender.ops

VERSION_2 = ROOT / "tests" / "samples" / "version2.blend"


def test_a_file_of_version_2(ops, tmp_path):
    """Blender 4.2 wrote it: the layered sample, and a further road at 10.5 m on a curve."""
    with bpy.data.libraries.load(str(VERSION_2)) as (_, wanted):
        wanted.collections = ["Level"]
    bpy.context.scene.collection.children.link(wanted.collections[0])
    obj = bpy.data.objects["layered"]
    check_layered(terrain_of(obj))
    assert heights_of(obj)[58, 40] == 10.5
    obj.quadterra.layers[-1].object.location.z += 0.25
    bpy.context.view_layer.update()
    ops.select(name=obj.name)
    ops.export(directory=str(tmp_path))
    assert heights_of(obj)[58, 40] == 10.75
    assert any(child.name.startswith("tent") for child in obj.children)
    assert not re.search(rb"/(tmp|work|home|root)/", VERSION_2.read_bytes())
