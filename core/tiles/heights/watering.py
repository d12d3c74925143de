"""Adding water to finished height tiles. It reads the ground, and no job of the ground reads it."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from ...support.steps import Steps
from ...terrain.stack.water import Waters, grown
from ...tree import Node, Rect
from ..content import Baked, Meshed
from ..runner import Runner, keys_in
from ..store import fetch
from ..tileset import Box, Tile
from .checks import on_grid
from .sampling import Sampler
from .shoals import paint_shoals
from .water_parts import WaterFrame, WaterSamples, shades_of, water_tiles

UNDER_BANKS = 8
"""The cells for which a river's surface is carried on, so that its squares can be large."""


@dataclass(eq=False)
class Watering:
    tiles: dict[Node, Tile]
    """They get their water in place."""
    waters: Waters
    sampler: Sampler
    runner: Runner

    def __post_init__(self) -> None:
        sampler, self._parents = self.sampler, {key.parent() for key in self.tiles}
        self._root, cell_size = sampler.grid.root, sampler.terrain.cell_size
        self._frame = WaterFrame(
            cell_size, sampler.grid.cells, sampler.globe, sampler.settings.textures
        )

    def run(self) -> Steps[None]:
        if self.waters.bodies:
            yield from self._add_parts()
            yield from self._paint_shoals()

    def _add_parts(self) -> Steps[None]:
        sampler, tiles, runner = self.sampler, self.tiles, self.runner
        blocks: defaultdict[tuple[Node, int], list[Node]] = defaultdict(list)
        for key in tiles:
            blocks[key if key > self._root else sampler.block_of(key), key.level].append(key)

        def around(label: tuple[Node, int]) -> tuple[Rect, int]:
            square, level = min(label[0], self._root), min(label[1], self._root.level)
            return sampler.grid.square(square).at_level(level).grown(UNDER_BANKS), level

        def fingerprint(label: tuple[Node, int]) -> tuple:
            own = str([(*key, self._slack(key)) for key in blocks[label]])
            ground = sampler.fingerprint(min(label[0], self._root))
            return own, self._frame.has_images, ground, self.waters.fingerprint(*around(label))

        names = yield from runner.run(
            "Adding water",
            water_tiles,
            [label for label in blocks if self.waters.near(*around(label))],
            lambda label: (self._frame, *map(self._samples, blocks[label])),
            fingerprint,
            lambda label: len(blocks[label]),
        )
        for label, name in names.items():
            index, keys = fetch(runner.store, name, np.ndarray).tolist(), blocks[label]
            for key, part, (count, *ends) in zip(
                keys, keys_in(name, len(keys)), index, strict=True
            ):
                if count:
                    tiles[key] = _with_part(tiles[key], part, int(count), ends)

    def _paint_shoals(self) -> Steps[None]:
        tiles, store, frame = self.tiles, self.runner.store, self._frame

        def arguments(key: Node) -> tuple:
            meshed = fetch(store, tiles[key].mesh_key, Meshed)
            baked = fetch(store, tiles[key].textures_key or "", Baked)
            assert meshed.places is not None
            places, z, _ = on_grid(
                meshed.mesh, meshed.places.T, np.array(frame.cell_size), frame.globe
            )
            colors, corners = Baked(images=baked.images, splat=baked.splat), meshed.mesh.surface
            return frame, self._samples(key), colors, places.T[corners], z[corners]

        coarse = [key for key, tile in tiles.items() if tile.part_keys and key in self._parents]
        names = yield from self.runner.run(
            "Adding water",
            paint_shoals,
            coarse if frame.has_images else [],
            arguments,
            lambda key: ("".join(tiles[key].store_keys),),
        )
        tiles |= {key: replace(tiles[key], textures_key=name) for key, name in names.items()}

    def _slack(self, key: Node) -> float:
        """0 for the finest tiles. It is round, so that an edit seldom changes it."""
        return 2.0 ** (math.frexp(self.tiles[key].error)[1] - 5) * (key in self._parents)

    def _samples(self, key: Node) -> WaterSamples | None:
        """Tiles above the root are lighter copies of it."""
        return _samples(self.waters, self.sampler, min(key, self._root), self._slack(key))


def _with_part(tile: Tile, part: str, count: int, ends: list[float]) -> Tile:
    low, high = map(min, tile.box.low, ends[:3]), map(max, tile.box.high, ends[3:])
    box, count = Box(tuple(low), tuple(high)), tile.triangle_count + count  # pyright: ignore
    return replace(tile, box=box, triangle_count=count, part_keys=(*tile.part_keys, part))


def _samples(waters: Waters, sampler: Sampler, key: Node, slack: float) -> WaterSamples | None:
    """None if the tile is dry."""
    if not (near := waters.near(sampler.grid.square(key).at_level(key.level).grown(1), key.level)):
        return None
    level = key.level if slack else max(sampler.finest(key) or 0, sampler.lattice(key.level))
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
    shades = (
        shades_of(depth / np.array([layer.clarity for layer in layers], np.float32)[owner])
        * is_shown
    )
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
        slack,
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
