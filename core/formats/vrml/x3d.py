"""X3D 4: a file per tile, whose sensors load the finer ones on approach. It has no script."""

import html
import json
import math

from ...support.steps import Steps
from ...tiles.choosing import square_box, switch_box
from ...tiles.content import Part
from ...tiles.tileset import Box, Tile
from ...tree import Node
from ..instancing import switching
from ..output import TileOutput, printable
from .environment import AMBIENT, SKY, SUN, SUNLIGHT, TILT, Overview
from .instances import X3dModels
from .nodes import X3D_END, X3D_START, attributes, info, material, quoted, vector
from .numbers import to_text

ENTRY = "terrain.x3d"

# The coarse tile gives way once all children have loaded, and comes back as the viewer leaves.
_WIRING = """\
<BooleanTrigger DEF="Left"/>
<IntegerTrigger DEF="ShowCoarse" integerKey="0"/>
<IntegerTrigger DEF="ShowFine" integerKey="1"/>
<BooleanFilter DEF="Complete"/>
<ROUTE fromNode="Sensor" fromField="exitTime" toNode="Left" toField="set_triggerTime"/>
<ROUTE fromNode="Left" fromField="triggerTrue" toNode="ShowCoarse" toField="set_boolean"/>
<ROUTE fromNode="Loading" fromField="isLoaded" toNode="Complete" toField="set_boolean"/>
<ROUTE fromNode="Complete" fromField="inputTrue" toNode="ShowFine" toField="set_boolean"/>
<ROUTE fromNode="ShowCoarse" fromField="triggerValue" toNode="Choice" toField="whichChoice"/>
<ROUTE fromNode="ShowFine" fromField="triggerValue" toNode="Choice" toField="whichChoice"/>
"""


def write(output: TileOutput) -> Steps[bytes]:
    names: dict[Node, str] = {}
    models = X3dModels(output)
    for tile, progress in output.children_first():
        groups = output.instancer.groups(tile)
        geometry = _geometry(output, tile, models.nodes(groups))
        if tile.children:
            geometry = _switch(
                output, switching(tile, groups, output.settings.screen_error), geometry, names
            )
        names[tile.key] = output.add(tile, "x3d", [X3D_START.encode(), *geometry, X3D_END.encode()])
        yield progress

    root = output.tiles.root
    view = Overview.of(root.box)
    middle = root.box.centre[[0, 2, 1]] * (1, 1, -1)
    files = quoted(json.dumps({"files": output.attached}))
    scene = f"""<WorldInfo title={_attribute(output.tiles.name)} info={_attribute(files)}/>
<NavigationInfo type='"EXAMINE" "FLY" "ANY"' headlight="false" speed="{view.speed:.3g}"
 avatarSize="{vector(view.avatar_size)}" visibilityLimit="{view.visibility_limit:.3g}"/>
<Background skyColor="{vector(SKY)}"/>
<Viewpoint DEF="Overview" description="Overview" position="{vector(view.position)}"
 orientation="1 0 0 {-TILT:.6f}" centerOfRotation="{vector(middle)}"/>
<Transform DEF="Terrain" rotation="1 0 0 {-math.pi / 2:.7f}">
<DirectionalLight direction="{vector(SUN)}" intensity="{SUNLIGHT}" ambientIntensity="{AMBIENT}"/>
<Inline url='"tiles/{names[root.key]}"' {_bounds(root.box)}/>
</Transform>
"""
    return (X3D_START + scene + X3D_END).encode()


def _switch(
    output: TileOutput, tile: Tile, coarse: list[bytes], names: dict[Node, str]
) -> list[bytes]:
    box = switch_box(output.tiles, tile, output.settings.screen_error)
    inlines, watched, routes = "", "", ""
    for number, child in enumerate(output.tiles.children(tile), 1):
        name, url = f"Fine{number}", quoted(names[child.key])
        inlines += f'<Inline DEF="{name}" load="false" url=\'{url}\' {_bounds(child.box)}/>\n'
        watched += f'<Inline USE="{name}"/>'
        routes += (
            f'<ROUTE fromNode="Sensor" fromField="isActive" toNode="{name}" toField="load"/>\n'
        )
    before = f"""<ProximitySensor DEF="Sensor" center="{vector(box.centre)}"
 size="{vector(box.size)}"/>
<Switch DEF="Choice" whichChoice="0" {_bounds(square_box(output.tiles, tile))}>
"""
    after = f"""<Group>
{inlines}</Group>
</Switch>
<LoadSensor DEF="Loading">{watched}</LoadSensor>
{_WIRING}{routes}"""
    return [before.encode(), *coarse, after.encode()]


def _geometry(output: TileOutput, tile: Tile, instances: list[bytes]) -> list[bytes]:
    start = f"<Group {_bounds(tile.box)}>\n<WorldInfo info={_attribute(info(output, tile))}/>\n"
    parts = output.tiles.content(tile).parts
    shapes = (piece for part in parts for piece in _shape(output, tile, part))
    return [start.encode(), *shapes, *instances, b"</Group>\n"]


def _shape(output: TileOutput, tile: Tile, part: Part) -> list[bytes]:
    images = {role: output.add(tile, one.suffix, one.data) for role, one in part.images.items()}

    def image(role: str, container: str) -> str:
        fields = f'containerField="{container}" repeatS="false" repeatT="false"'
        return f"<ImageTexture url='{quoted(images[role])}' {fields}/>" if role in images else ""

    fields = material(part, output.tiles.shadings)
    start = f"""<Shape>
<Appearance>{image("color", "texture")}
<Material {" ".join(f'{name}="{value}"' for name, value in fields.items())}>
{image("normal", "normalTexture")}</Material>
</Appearance>
<IndexedTriangleSet normalPerVertex="{"false" if part.shading.is_faceted else "true"}"
 solid="{"false" if part.shading.is_double_sided else "true"}" index=\""""
    pieces = [start.encode(), to_text(part.mesh.triangles), b'">\n']
    for _, node, field, text in attributes(part, output.tiles.shadings):
        pieces += [f'<{node} {field}="'.encode(), text, b'"/>\n']
    pieces.append(b"</IndexedTriangleSet>\n</Shape>\n")
    if part.shading.collides:
        return pieces
    return [b'<Collision enabled="false">\n', *pieces, b"</Collision>\n"]


def _attribute(text: str) -> str:
    """XML reads a bare line break or tab in an attribute as a space."""
    return '"' + html.escape(printable(text)).replace("\n", "&#10;").replace("\t", "&#9;") + '"'


def _bounds(box: Box) -> str:
    return f'bboxCenter="{vector(box.centre)}" bboxSize="{vector(box.size)}"'
