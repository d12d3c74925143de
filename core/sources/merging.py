"""Bringing newly read sources into a base that holds hand edits and an edited palette."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from ..materials.material import Material
from ..materials.palette import Palette
from ..support.errors import QuadTerraError
from ..support.steps import Progress, Steps
from ..terrain.base import Terrain
from ..terrain.fidelity import HAND_EDIT, Fidelity
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.origins import MATERIALS_READ, SourceFiles, as_read, material_keys
from ..terrain.storage import blends, channels
from ..terrain.storage.changes import apply, changed
from ..terrain.storage.channels import EMPTY, MATERIAL_BITS
from ..terrain.storage.region import Region
from ..terrain.storage.regions import SQUARE, Regions, square_of
from ..terrain.storage.spill import Spill
from ..terrain.voxels.terrain import VoxelTerrain
from ..tree import Node, QuadTree
from . import load_steps, worlds
from .voxels.minecraft.folders import is_world

_GROUND = "heights", "fidelity"


def bare_ground(terrain: HeightTerrain) -> Steps[HeightTerrain]:
    """The heights of the base alone."""
    bare = HeightTerrain(
        cell_size=terrain.cell_size, bounds=terrain.bounds, georeference=terrain.georeference
    )
    spill = Spill()
    for done, (node, entry) in enumerate(terrain.base.entries.items()):
        if entry.leaves.keys() == {*_GROUND}:
            bare.base[node] = entry
        elif "heights" in entry.leaves:
            yield Progress("Keeping the ground", done, len(terrain.base))
            region = terrain.base[node]
            bare.base[node] = Region({name: region.trees[name] for name in _GROUND}, region.arrays)
            spill.relieve(bare.base, [node])
    return bare


def merge_heights(
    terrain: HeightTerrain, fresh: HeightTerrain, fidelities: Collection[Fidelity]
) -> Steps[bool]:
    """Give the base the ground of `fresh`, made of sources of these fidelities. Did any change?

    What stays is hand edits, other data that is better, and all where `fresh` has nothing.
    """
    old, base, spill = terrain.base, terrain.base.copy(), Spill()
    table = _indices(terrain, fresh.palette, range(1, len(fresh.palette) + 1), terrain.palette.add)
    is_renumbered = table.tolist() != list(range(len(table)))
    nodes = sorted(old.entries.keys() | fresh.base.entries.keys())
    for done, node in enumerate(nodes):
        yield Progress("Keeping edits", done, len(nodes))
        if is_renumbered or not _is_same(old, fresh.base, node):
            _merge_region(base, fresh.base, node, fidelities, table)
            spill.relieve(base, {node} & base.entries.keys())
    terrain.base = base
    for node in [node for node in old if node.level and "heights" in old.entries[node].leaves]:
        best = Fidelity(old.entries[node].summary.fidelities[1])
        if best == HAND_EDIT or best not in fidelities:
            terrain.drop_worse(square_of(node), node.level, best)
    terrain.extend(fresh.bounds)
    terrain.rounding = max(terrain.rounding, fresh.rounding)
    terrain.height_step = fresh.height_step or terrain.height_step
    terrain.notices = list(dict.fromkeys(terrain.notices + fresh.notices))
    terrain.defaults |= {k: v for k, v in fresh.defaults.items() if k.startswith("read ")}
    return not all(_is_same(old, base, node) for node in nodes)


def _is_same(one: Regions, other: Regions, node: Node) -> bool:
    first, second = one.entries.get(node), other.entries.get(node)
    return first is second or bool(first and second and first.checksum == second.checksum)


def _merge_region(
    base: Regions, fresh: Regions, node: Node, fidelities: Collection[Fidelity], table: np.ndarray
) -> None:
    square, old, new = square_of(node), base.get(node, Region({})), fresh.get(node, Region({}))
    before, after = ({n: r.cells(node, n, EMPTY[n]) for n in _GROUND} for r in (base, fresh))
    stays = _stays(
        before["fidelity"], channels.best_fidelity(fresh, square, node.level), fidelities
    )
    is_same = all(np.array_equal(before[n][~stays], after[n][~stays], True) for n in _GROUND)
    ground = old if is_same else new
    trees = {name: tree for name, tree in old.trees.items() if name not in _GROUND}
    trees |= {name: tree for name, tree in ground.trees.items() if name in _GROUND}
    if "materials" in new.trees:
        painted, read = (blends.own(regions, square, node.level) for regions in (base, fresh))
        tiers = painted[0] >> MATERIAL_BITS, read[0] >> MATERIAL_BITS
        kept = (read[0] == 0) | _stays(*tiers, fidelities)
        for name, cells in blends.by_tree(
            np.where(kept, painted, blends.remapped(read, table))
        ).items():
            trees[name] = QuadTree.from_array(cells)
    base[node] = Region(trees, ground.arrays)
    edits = before if stays.any() and not is_same else {}
    apply(base, changed(base, node, square, stays, edits))


def _stays(old: np.ndarray, new: np.ndarray, fidelities: Collection[Fidelity]) -> np.ndarray:
    """By the fidelities of what is there and of what the sources now give."""
    is_edit = (old == HAND_EDIT) & ((new < HAND_EDIT) | (HAND_EDIT not in fidelities))
    return is_edit | ((old > new) & ((new == 0) | ~np.isin(old, list(fidelities))))


def merge_voxels(terrain: VoxelTerrain, files: SourceFiles) -> Steps[None]:
    """Whole columns are replaced, except better and edited ones."""
    source = yield from load_steps(files.paths, files.settings)
    if not isinstance(source, VoxelTerrain):
        raise QuadTerraError(f"{files.paths[0].name} holds heights", "voxels to add to voxels")
    has_fidelities = any(worlds.takes(path) or is_world(path) for path in files.paths)
    # Blocks that only look alike stay apart.
    known = {material: index for index, material in enumerate(terrain.palette, 1)}
    used = np.flatnonzero(source.material_counts()).tolist()
    table = _indices(
        terrain, source.palette, used, lambda m: known.get(m) or terrain.palette.push(m)
    )
    spill = Spill()
    for done, node in enumerate(source.regions):
        yield Progress("Layering", done, len(source.regions))
        old, new, square = terrain.columns(node), source.columns(node), square_of(node)
        given = new.fidelity
        if not has_fidelities:
            # A model's empty columns count too, or what was erased from it would stay.
            given = np.zeros(SQUARE, np.uint8)
            given[square.overlap(source.bounds).within(square)] = files.fidelity
        places = np.flatnonzero((given > 0) & (given >= old.fidelity) & ~old.edited)
        ids, numbers = new.distinct(new.ids.ravel()[places])
        runs = new.runs(ids).mapped(table)
        edited = new.edited.ravel()[places]
        terrain.put(node, old.replaced(places, numbers, runs, given.ravel()[places], edited))
        spill.relieve(terrain.base, {node} & terrain.base.entries.keys())
    terrain.notices = list(dict.fromkeys(terrain.notices + source.notices))


def _indices(
    terrain: Terrain, palette: Palette, used: Iterable[int], add: Callable[[Material], int]
) -> np.ndarray:
    """The terrain's index for each of a source's, with what was merged, removed or edited since."""
    if not len(terrain.palette) and not terrain.defaults.get(MATERIALS_READ):
        terrain.palette, terrain.defaults[MATERIALS_READ] = palette.copy(), as_read(palette)
    read, keys, used = (
        terrain.defaults.setdefault(MATERIALS_READ, {}),
        material_keys(palette),
        [*used],
    )
    table = np.zeros(max([len(palette), *used]) + 1, np.uint16)
    for index in used:
        material, key = palette.get(index), keys[index - 1] if 0 < index <= len(keys) else ""
        if key in read:
            table[index] = read[key]
        else:
            table[index] = index if terrain.palette.get(index) == material else add(material)
            read |= {key: int(table[index])} if key else {}
    return table
