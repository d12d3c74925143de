"""Adding water to finished height tiles. It reads the ground, and no job of the ground reads it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...support.steps import Steps
from ...terrain.stack.water import Waters, grown
from ...tree import Node, Rect
from ..runner import Runner, keys_in
from ..store import fetch
from ..tileset import Box, Tile
from .sampling import Sampler
from .water_parts import WaterFrame, WaterSamples, shades_of, water_tiles

UNDER_BANKS = 8
"""The cells for which a river's surface is carried on, so that its squares can be large."""


def add_water(
    tiles: Mapping[Node, Tile], waters: Waters, sampler: Sampler, runner: Runner
) -> Steps[dict[Node, Tile]]:
    terrain, grid, tiles = sampler.terrain, sampler.grid, dict(tiles)
    frame = WaterFrame(terrain.cell_size, grid.cells, sampler.globe, sampler.settings.textures)
    blocks: defaultdict[tuple[Node, int], list[Node]] = defaultdict(list)
    for key in tiles if waters.bodies else ():
        if key <= grid.root:
            blocks[sampler.block_of(key), key.level].append(key)
    parents = {key.parent() for keys in blocks.values() for key in keys}

    def around(label: tuple[Node, int]) -> tuple[Rect, int]:
        return grid.square(label[0]).at_level(label[1]).grown(UNDER_BANKS), label[1]

    def arguments(label: tuple[Node, int]) -> tuple:
        return frame, *(_samples(waters, sampler, key, key in parents) for key in blocks[label])

    def fingerprint(label: tuple[Node, int]) -> tuple:
        own = str([(*key, key in parents) for key in blocks[label]])
        marks = sampler.fingerprint(label[0]), waters.fingerprint(*around(label))
        return own, frame.has_images, *marks

    labels = [label for label in blocks if waters.near(*around(label))]
    names = yield from runner.run(
        "Adding water", water_tiles, labels, arguments, fingerprint, lambda b: len(blocks[b])
    )
    for label, name in names.items():
        index, keys = fetch(runner.store, name, np.ndarray).tolist(), blocks[label]
        for key, part, (count, *ends) in zip(keys, keys_in(name, len(keys)), index, strict=True):
            # Those above the root are lighter copies of it.
            for own in [k for k in tiles if k >= key] if key == grid.root else [key]:
                if count:
                    tiles[own] = _with_part(tiles[own], part, int(count), ends)
    return tiles


def _with_part(tile: Tile, part: str, count: int, ends: list[float]) -> Tile:
    low, high = map(min, tile.box.low, ends[:3]), map(max, tile.box.high, ends[3:])
    box, count = Box(tuple(low), tuple(high)), tile.triangle_count + count  # pyright: ignore
    return replace(tile, box=box, triangle_count=count, part_keys=(*tile.part_keys, part))


def _samples(waters: Waters, sampler: Sampler, key: Node, is_parent: bool) -> WaterSamples | None:
    """None if the tile is dry."""
    if not (near := waters.near(sampler.grid.square(key).at_level(key.level).grown(1), key.level)):
        return None
    level = key.level if is_parent else max(sampler.finest(key) or 0, sampler.lattice(key.level))
    samples, layers = sampler.samples(key, level), [waters.bodies[n][0] for n in near]
    masks = [sampler.read(key, level, own.mask.window) if own.mask else None for own in layers]
    ground, columns, rows = samples.heights, samples.columns, samples.rows
    flood = waters.flood(ground, columns, rows, level, dict(zip(near, masks, strict=True)))
    inner = np.s_[1:-1, 1:-1]
    needed = _any_corner(flood.is_wet[inner]) & ~_any_corner(np.isnan(ground[inner]))
    if not needed.any():
        return None

    present = np.flatnonzero(np.bincount(flood.owner[flood.is_wet]))
    numbers = np.zeros(len(waters.bodies), np.int16)
    numbers[present] = np.arange(len(present), dtype=np.int16)
    layers, bodies = zip(*(waters.bodies[n] for n in present), strict=True)
    owner, buried = numbers[flood.owner], np.full(ground.shape, np.nan, np.float32)
    for body in bodies:
        own = body.surface(columns, rows, UNDER_BANKS << level)
        np.fmax(buried, own, out=buried, where=own <= ground)
    is_shown = flood.is_wet | (flood.surface <= ground)
    depth = np.where(is_shown, flood.surface - ground, np.float32(0))
    shades = shades_of(depth / np.float32([layer.clarity for layer in layers])[owner]) * is_shown
    surface = np.where(np.isnan(flood.surface), buried, flood.surface)
    surface[np.isnan(ground)] = np.nan
    is_sloped = np.array([not body.is_level for body in bodies])[owner] & flood.is_wet
    columns, rows = columns[1:-1].astype(np.int64), rows[1:-1].astype(np.int64)
    return WaterSamples(
        surface[inner],
        shades[inner],
        owner[inner],
        np.array([(*layer.color, layer.opacity) for layer in layers]),
        needed,
        columns,
        rows,
        _crossings(waters, grown(grown(is_sloped))[inner], columns, rows),
    )


def _any_corner(marks: np.ndarray) -> np.ndarray:
    return marks[1:, 1:] | marks[1:, :-1] | marks[:-1, 1:] | marks[:-1, :-1]


def _crossings(
    waters: Waters, is_sloped: np.ndarray, columns: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Tiles of every level take a river's border from level 0, so that no crack opens."""
    found = [np.zeros((0, 3))]
    for end in 0, -1:
        for xs, ys in (
            (columns[is_sloped[end]], rows[[end]]),
            (columns[[end]], rows[is_sloped[:, end]]),
        ):
            if len(xs) and len(ys):
                line = Rect(int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1)
                flood = waters.flood_over(line.grown(2), 0)
                is_river = np.array([not body.is_level for _, body in waters.bodies])[flood.owner]
                surface = flood.surface[2:-2, 2:-2]
                y, x = np.nonzero(grown(is_river & flood.is_wet)[2:-2, 2:-2] & ~np.isnan(surface))
                found.append(np.c_[x + line.x0, y + line.y0, surface[y, x]])
    return np.concatenate(found)
