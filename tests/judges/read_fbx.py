"""Prints, as JSON, what ufbx finds in an FBX file when it forgives nothing."""

import json
import os
import sys

import ufbx


def at_corners(attribute):
    values = [tuple(value) for value in attribute.values]
    return [values[index] for index in attribute.indices]


scene = ufbx.load_file(sys.argv[1], strict=True)
# The binding hands an element out again without counting the reference, and then frees it twice.
# So none is let go, and the process ends without cleaning up.
kept = []


def keep(elements):
    kept.append([*elements])
    return kept[-1]


found = {
    "up": ufbx.CoordinateAxis(scene.settings.axes.up).name,
    "metres": scene.settings.unit_meters,
    "warnings": [warning.description for warning in scene.metadata.warnings],
    "nodes": {
        node.name: {
            "kind": ufbx.ElementType(node.attrib_type).name,
            "children": [child.name for child in keep(node.children)],
        }
        for node in keep(scene.nodes)
    },
    "meshes": {
        mesh.name: {
            "positions": at_corners(mesh.vertex_position),
            "normals": at_corners(mesh.vertex_normal),
            "smooth": [*mesh.face_smoothing],
        }
        for mesh in keep(scene.meshes)
    },
    "materials": {
        material.name: {
            each.material_prop: keep([each.texture])[0].relative_filename
            for each in keep(material.textures)
        }
        for material in keep(scene.materials)
    },
}
print(json.dumps(found), flush=True)
os._exit(0)
