"""What the .blend keeps of each terrain (`object.quadterra`) and scene (`scene.quadterra`)."""

from typing import Any

import bpy
from bpy import props

from ...core.settings import BuildSettings, ExportSettings
from ...core.support.steps import finish
from ..jobs import tasks
from ..preview import ground_object, updating, views
from . import options, paths, sessions
from .layer_items import LayerItem, list_layers
from .options import distance, factor
from .palette_items import MaterialItem, RuleItem


def _changed(preview: Any, _: Any) -> None:
    """In the window, the timer notices."""
    if bpy.app.background:
        finish(updating.update(preview.id_data, tasks.here))


def _is_camera(preview: Any, obj: Any) -> bool:
    return obj.type == "CAMERA"


def _shows_trait(preview: Any) -> bool:
    return preview.tint == "TRAIT"


def _traits(preview: Any, _context: Any, _text: str) -> list[str]:
    palette = sessions.terrain_of(preview.id_data).palette
    return sorted({trait for material in palette for trait in material.traits})


_LIVE: dict[str, Any] = {"update": _changed, "options": set()}
_PIXELS: dict[str, Any] = {"min": 0.1, "max": 1000, "subtype": "PIXEL"}
_DRAWN: dict[str, Any] = {"update": lambda _preview, _context: views.redraw(), "options": set()}


class PreviewOptions(bpy.types.PropertyGroup):
    mode: props.EnumProperty(
        name="Choose By",
        items=[
            ("ERROR", "Screen Error", "Show the coarsest tiles that look right from the view"),
            ("BOXES", "As in QuadLOD", "Switch tiles at the distances that a QuadLOD export does"),
            ("DEPTH", "One Depth", "Show and render one depth, wherever the view is"),
        ],
        **_LIVE,
    )
    depth: props.IntProperty(
        name="Depth", description="Show this depth; 0 is the coarsest", min=0, max=40, **_LIVE
    )
    screen_error: props.FloatProperty(
        name="Viewport Error",
        description="Switch to finer tiles where they would move the ground by this many pixels",
        default=4,
        soft_max=64,
        **_PIXELS | _LIVE,
    )
    render_error: props.FloatProperty(
        name="Render Error",
        description="Keep the error in renders under this many pixels",
        default=1,
        soft_max=16,
        **_PIXELS,
    )
    camera: props.PointerProperty(
        type=bpy.types.Object,
        name="Follow Camera",
        description="Choose tiles for this camera, and not for the viewport",
        poll=_is_camera,
        update=_changed,
    )
    cull: props.BoolProperty(
        name="Frustum Culling", description="Hide tiles outside the view", default=True, **_LIVE
    )
    freeze: props.BoolProperty(
        name="Freeze", description="Keep the tiles that are shown now, to inspect them", **_LIVE
    )
    loading: props.EnumProperty(
        name="Keep Loaded",
        items=[
            ("AUTO", "Automatic", "Keep all tiles of a small terrain, and few of a large one"),
            ("ALL", "All Tiles", "Keep an object for every tile of every depth"),
            ("VISIBLE", "Visible Tiles", "Load tiles on approach, and unload them on leaving"),
        ],
        **_LIVE,
    )
    tint: props.EnumProperty(
        name="Tint",
        items=[
            ("NONE", "None", "Show the terrain as it is"),
            ("DEPTH", "Depth", "Give each depth a colour"),
            ("FIDELITY", "Data Quality", "Show which ground is guessed, imported or edited"),
            ("NODES", "Merged Nodes", "Outline the squares that are stored as one value"),
            ("DETAIL", "Painted Detail", "Show where a tighter error was asked for"),
            ("TRAIT", "Tag", "Highlight the materials that have a tag"),
        ],
        **_DRAWN,
    )
    highlight: props.BoolProperty(
        name="Highlight Tag",
        description="Show where the materials with a tag are",
        get=_shows_trait,
        set=lambda preview, is_on: setattr(preview, "tint", "TRAIT" if is_on else "NONE"),
        **_DRAWN,
    )
    trait: props.StringProperty(
        name="Tag",
        description="Highlight the materials with this tag",
        search=_traits,
        **_DRAWN,
    )
    show_boxes: props.BoolProperty(
        name="Bounding Boxes", description="Draw the box of each tile that is shown", **_DRAWN
    )
    show_switch_boxes: props.BoolProperty(
        name="QuadLOD Ranges",
        description="Draw how near the camera must come for QuadLOD to show finer tiles",
        **_DRAWN,
    )

    def values_now(self) -> tuple[Any, ...]:
        """All that decides which tiles are shown and loaded."""
        names = "mode", "depth", "screen_error", "camera", "cull", "freeze", "loading"
        return tuple(getattr(self, name) for name in names)


def _ground_changed(ground: Any, _: Any) -> None:
    if bpy.app.background:
        finish(ground_object.refresh(ground.id_data, tasks.here))


_GROUND: dict[str, Any] = {"update": _ground_changed, "options": set()}
_PLAN: dict[str, Any] = {"size": 2, "subtype": "XYZ", "unit": "LENGTH", **_GROUND}


class GroundOptions(bpy.types.PropertyGroup):
    object: props.PointerProperty(type=bpy.types.Object)
    max_triangles: props.IntProperty(
        name="Max Triangles",
        description="Take coarser tiles if the finest of the area have more triangles than this",
        default=2_000_000,
        min=1,
        max=20_000_000,
        **_GROUND,
    )
    use_area: props.BoolProperty(
        name="Limit to Area", description="Cover a rectangle, and not the whole site", **_GROUND
    )
    center: props.FloatVectorProperty(name="Center", description="Centre the area here", **_PLAN)
    size: props.FloatVectorProperty(name="Size", description="Set the area's size", min=0, **_PLAN)

    def values_now(self) -> tuple[Any, ...]:
        area = (*self.center, *self.size) if self.use_area else None
        return self.object and (self.object.session_uid, self.object.mode), self.max_triangles, area


@options.declaring(BuildSettings)
class BuildOptions(bpy.types.PropertyGroup):
    pass


@options.declaring(ExportSettings)
class ExportOptions(bpy.types.PropertyGroup):
    pass


class RegionLink(bpy.types.PropertyGroup):
    """Its name is the region's checksum."""

    block: props.PointerProperty(type=bpy.types.Text)


class SourceFile(bpy.types.PropertyGroup):
    path: paths.linked("path", name="File", description="Read this file when reloading")
    path_link: paths.LINK


class SourceLink(bpy.types.PropertyGroup):
    files: props.CollectionProperty(type=SourceFile)
    companions: props.CollectionProperty(type=SourceFile, description="Named by their settings")
    settings: props.StringProperty(description="`ReadSettings` as JSON")
    fidelity: props.IntProperty()


class TerrainState(bpy.types.PropertyGroup):
    kind: props.StringProperty(description="Empty unless the object is a terrain")
    identity: props.StringProperty(description="Tells it from its duplicates and namesakes")
    header: props.StringProperty(description="The stored form, with its version, as JSON")
    revision: props.StringProperty(description="The header's checksum")
    content: props.StringProperty(description="A checksum of what tiles are made from")
    regions: props.CollectionProperty(type=RegionLink)
    tiles: props.StringProperty(description="The last build without its meshes, as JSON")
    built: props.StringProperty(description="A checksum of `tiles`")
    built_from: props.StringProperty(description="What `content` was at the last build")

    sources: props.CollectionProperty(type=SourceLink)
    materials: props.CollectionProperty(type=MaterialItem)
    active_material: props.IntProperty(name="Material", description="Paint with this", min=0)
    show_unused: props.BoolProperty(
        name="Show Unused Colors", description="List the file's colours that no voxel has, too"
    )
    rules: props.CollectionProperty(type=RuleItem)
    active_rule: props.IntProperty(name="Rule", description="Edit this rule", min=0)
    layers: props.CollectionProperty(type=LayerItem)
    active_layer: props.IntProperty(name="Layer", description="Edit this layer", min=0)
    building: props.PointerProperty(type=BuildOptions)
    exporting: props.PointerProperty(type=ExportOptions)
    directory: paths.linked(
        "directory", "DIR_PATH", name="Folder", description="Export to this folder"
    )
    directory_link: paths.LINK
    preview: props.PointerProperty(type=PreviewOptions)
    ground: props.PointerProperty(type=GroundOptions)

    @property
    def paint(self) -> int:
        """The palette index of the active material; 0 if the palette is empty."""
        return min(self.active_material + 1, len(self.materials))

    @property
    def layer(self) -> Any:
        """The active one's row."""
        return self.layers[min(self.active_layer, len(self.layers) - 1)]

    def list_layers(self, stored: list[dict[str, Any]]) -> None:
        list_layers(self.layers, stored)

    @property
    def has_active_rule(self) -> bool:
        return self.active_rule < len(self.rules)


class SceneState(bpy.types.PropertyGroup):
    active: props.StringProperty(description="The name of the terrain that was active last")
    radius: distance(
        "Radius", "Set the brush's radius; F, [ and ] change it too", default=10, min=1e-4
    )
    strength: factor("Strength", "Set how much each dab does", default=0.5)
    softness: factor("Softness", "Fade the brush out over this share of its radius", default=0.8)
    use_height: props.BoolProperty(
        name="Height", description="Level to this height, and not to where the stroke begins"
    )
    height: distance("Height", "Level to this height of the terrain")
    step: distance("Step", "Make terraces this far apart in height", default=10, min=1e-3)
    thickness: props.IntProperty(
        name="Thickness",
        description="Make a box that is dragged along a face this many voxels thick",
        default=1,
        min=1,
        max=1024,
    )
    alpha: props.PointerProperty(
        type=bpy.types.Image, name="Alpha", description="Give the brush the shape of this image"
    )
    alpha_angle: props.FloatProperty(name="Angle", description="Turn the image", subtype="ANGLE")
    airbrush: props.BoolProperty(
        name="Airbrush", description="Go on dabbing while the pointer is held still"
    )
    pressure_radius: props.BoolProperty(
        name="Radius Pressure", description="Let the pen's pressure scale the radius"
    )
    pressure_strength: props.BoolProperty(
        name="Strength Pressure",
        description="Let the pen's pressure scale the strength",
        default=True,
    )


def register() -> None:
    for owner, kind in (bpy.types.Object, TerrainState), (bpy.types.Scene, SceneState):
        setattr(owner, "quadterra", props.PointerProperty(type=kind))  # noqa: B010


def unregister() -> None:
    for owner in bpy.types.Object, bpy.types.Scene:
        delattr(owner, "quadterra")
