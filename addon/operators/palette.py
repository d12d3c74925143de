"""The buttons of the Materials panel."""

import colorsys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from bpy import props

from ...core.materials.material import Material
from ...core.materials.palette import Palette
from ...core.materials.traits import DRAWING_TRAITS, NO_COLLISION, ORIGINAL_TRAITS
from ...core.sources.palettes import load_palette
from ...core.support.errors import QuadTerraError
from ...core.support.folders import write_file
from ...core.support.steps import Steps
from ...core.terrain.base import Terrain
from ...core.terrain.heights.natural_rules import add_natural_rules
from ...core.terrain.heights.rules import Rule
from ...core.terrain.heights.terrain import HeightTerrain
from ..data import creating, sessions
from ..data.options import factor
from ..data.paths import path_of
from ..jobs import tasks, work
from ..preview import stand_ins
from .base import (
    TERRAINS,
    Dialog,
    FileChooser,
    LongOperator,
    Operator,
    Outcome,
    path_property,
    patterns,
)

KNOWN_TRAITS = NO_COLLISION, *DRAWING_TRAITS, *ORIGINAL_TRAITS


class PaletteEdit(Operator):
    kinds = TERRAINS
    edit: Callable[..., None]
    """It gets the terrain, of one of those kinds, and the object's properties."""

    def act(self, context: Any, obj: Any) -> None:
        with sessions.editing(obj) as terrain:
            self.edit(terrain, obj.quadterra)
        if self.is_watched:  # A script gets the final colours at once.
            stand_ins.show_palette(obj)
        self.catch_up(obj)


class NeedsMaterial(Operator):
    needs = "materials", "Add a material first"


class AddMaterial(PaletteEdit):
    """Add a material to the palette"""

    bl_idname, bl_label = "quadterra.add_material", "Add Material"
    bl_options = {"UNDO"}

    def edit(self, terrain: Terrain, state: Any) -> None:
        count = len(terrain.palette)
        color = colorsys.hsv_to_rgb((0.05 + 0.382 * count) % 1, 0.55, 0.75)
        terrain.palette.push(Material((*color, 1), f"Material {count + 1}"))
        state.active_material = count


class AddNaturalMaterials(PaletteEdit):
    """Add grass, sand, snow and rock, with rules that place them by height and slope"""

    bl_idname, bl_label = "quadterra.add_natural_materials", "Add Natural Materials"
    kinds = ("heights",)

    def edit(self, terrain: HeightTerrain, state: Any) -> None:
        add_natural_rules(terrain)
        if terrain.base.levels("materials"):
            self.report({"INFO"}, "Rules show only where no paint or material map covers them")


class ToggleTrait(NeedsMaterial, PaletteEdit):
    """Give the active material a common tag, or take it away"""

    bl_idname, bl_label = "quadterra.toggle_trait", "Toggle Tag"
    trait: props.EnumProperty(
        name="Tag", items=[(t, t.replace("_", " ").title(), "") for t in KNOWN_TRAITS]
    )

    def edit(self, terrain: Terrain, state: Any) -> None:
        material = terrain.palette.get(state.paint)
        terrain.palette.set(state.paint, replace(material, traits=material.traits ^ {self.trait}))


class LoadPalette(FileChooser, PaletteEdit):
    """Take colours from a .pal, .gpl, .vox or image file"""

    bl_idname, bl_label = "quadterra.load_palette", "Load Palette"
    filepath: path_property()
    filter_glob: patterns([".pal", ".gpl", ".vox", ".png"])
    append: props.BoolProperty(
        name="Append", description="Add the colours as new materials, and recolour none"
    )

    def edit(self, terrain: Terrain, state: Any) -> None:
        loaded, own = load_palette(path_of(self.filepath)), list(terrain.palette)
        if self.append:
            terrain.palette.merge(loaded)
            return
        recolored = [replace(old, color=new.color) for old, new in zip(own, loaded, strict=False)]
        terrain.palette = Palette([*recolored, *own[len(loaded) :], *list(loaded)[len(own) :]])


class SavePalette(FileChooser, NeedsMaterial):
    """Write the palette's colours as a Cubos .pal file"""

    bl_idname, bl_label = "quadterra.save_palette", "Save Palette"
    bl_options = set()
    kinds = TERRAINS
    filepath: path_property()
    filter_glob: patterns([".pal"])
    check_existing: props.BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> Outcome:
        self.filepath = "palette.pal"
        return super().invoke(context, event)

    def act(self, context: Any, obj: Any) -> None:
        if (path := path_of(self.filepath)).suffix.lower() != ".pal":
            raise QuadTerraError(f"{path.name} is no palette's name", "one ending in .pal")
        write_file(path, sessions.terrain_of(obj).palette.to_bytes())


class RemoveMaterial(NeedsMaterial, LongOperator):
    """Remove the active material, with its voxels, paint and rules"""

    bl_idname, bl_label = "quadterra.remove_material", "Remove Material"
    kinds = TERRAINS

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        palette, index = sessions.terrain_of(obj).palette, obj.quadterra.paint
        fewer = Palette(material for n, material in enumerate(palette, 1) if n != index)
        return _renumber(
            obj, fewer, np.insert(np.arange(len(palette), dtype=np.uint16), index, 0), run
        )


class MergeMaterials(Dialog, NeedsMaterial, LongOperator):
    """Make similar materials one, so that more of the terrain merges"""

    bl_idname, bl_label = "quadterra.merge_materials", "Merge Similar"
    kinds = TERRAINS
    similarity: factor(
        "Similarity",
        "Merge colours that are at least this alike; 1 merges only equal ones",
        default=0.97,
    )

    def work(self, obj: Any, run: tasks.Run) -> Steps[Any]:
        palette, table = sessions.terrain_of(obj).palette.merge_similar(self.similarity)
        yield from _renumber(obj, palette, table, run)
        self.report({"INFO"}, f"{len(table) - 1:,} materials became {len(palette):,}")
        return obj


class AddRule(NeedsMaterial, PaletteEdit):
    """Add a rule that places the active material by height and slope"""

    bl_idname, bl_label = "quadterra.add_rule", "Add Rule"
    kinds = ("heights",)

    def edit(self, terrain: HeightTerrain, state: Any) -> None:
        low, high = terrain.height_range() or (0, 0)
        middle, blend = float(f"{(low + high) / 2:.4g}"), float(f"{(high - low) / 25:.2g}")
        terrain.rules.append(Rule(state.paint, middle, height_blend=blend, slope_blend=8))
        state.active_rule = len(terrain.rules) - 1


class HasRule(PaletteEdit):
    kinds, needs = ("heights",), ("has_active_rule", "Select a rule first")


class RemoveRule(HasRule):
    """Remove the active rule"""

    bl_idname, bl_label = "quadterra.remove_rule", "Remove Rule"

    def edit(self, terrain: HeightTerrain, state: Any) -> None:
        del terrain.rules[state.active_rule]
        state.active_rule -= 1


class MoveRule(HasRule):
    """Move the active rule. A later rule covers an earlier one"""

    bl_idname, bl_label = "quadterra.move_rule", "Move Rule"
    by: props.IntProperty(name="By", description="Move it this many places later", default=1)

    def edit(self, terrain: HeightTerrain, state: Any) -> None:
        rule = terrain.rules.pop(state.active_rule)
        state.active_rule = min(max(state.active_rule + self.by, 0), len(terrain.rules))
        terrain.rules.insert(state.active_rule, rule)


def _renumber(obj: Any, palette: Palette, table: np.ndarray, run: tasks.Run) -> Steps[Any]:
    state = obj.quadterra
    # Of entries that merge, the first stays.
    entries = [(int(table[entry.position + 1]), entry) for entry in state.materials][::-1]
    shown = {index: entry.material for index, entry in entries if entry.material}
    originals = {index: entry.original for index, entry in entries}
    active = int(table[state.paint]) or min(state.paint, len(palette))
    yield from creating.change_terrain(obj, run, work.remap, palette, table)
    for index, entry in enumerate(state.materials, 1):
        entry.original = originals[index]
        if entry.material != shown.get(index):
            # Its images are in the palette already, and may have been changed there since.
            entry.taken = entry.material = shown.get(index)
    state.active_material = active - 1
    return obj
