"""Files in, terrain out. Each format's reader is found through one table."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..layers import Erosion
from ..layers.managing import place_for
from ..settings import BuildSettings, ReadSettings
from ..support.errors import QuadTerraError
from ..support.steps import Steps, finish
from ..terrain.base import Terrain
from ..terrain.heights.natural_rules import sea_level
from ..terrain.heights.terrain import HeightTerrain
from ..terrain.origins import MATERIALS_READ, SourceFiles, as_read
from ..terrain.voxels.blocky import blocky_steps
from . import rasters, voxels, worlds
from .voxels import reading as voxel_reading

Reader = Callable[[Sequence[Path], ReadSettings], Steps[Terrain]]

# (does it take this path?, reader). The first that does, reads.
READERS: list[tuple[Callable[[Path], bool], Reader]] = [
    (worlds.takes, worlds.read),
    (voxel_reading.takes, voxel_reading.read),
    (rasters.takes, rasters.read),
]


def load(*sources: str | os.PathLike[str], workers: int | None = None, **settings: Any) -> Terrain:
    """Read files or folders into one terrain. Keywords are those of `ReadSettings`.

    `workers` is as for a build, and serves the regions of a Minecraft world.
    """
    workers = BuildSettings(workers=workers).workers
    return finish(load_steps(sources, ReadSettings.of(**settings), workers))


def load_steps(
    sources: Sequence[str | os.PathLike[str]],
    settings: ReadSettings,
    workers: int | None = None,
    erode: float = 0,
) -> Steps[Terrain]:
    """`erode` is the amount of an Erosion layer to add."""
    paths = paths_of(sources)
    first, *others = map(reader_of, paths)
    for path, reader in zip(paths[1:], others, strict=True):
        if reader is not first:
            raise QuadTerraError(f"{paths[0].name} and {path.name} are different kinds of source")
    if first is voxel_reading.read:
        first = partial(voxel_reading.read, workers=workers)
    terrain = yield from first(paths, settings)
    if erode:
        _add_erosion(HeightTerrain.check_kind(terrain), erode)
    if settings.blocky and isinstance(terrain, HeightTerrain):
        terrain = yield from blocky_steps(terrain, cell_height=settings.block_height)
    if first is not worlds.read:
        terrain.sources = [SourceFiles(paths, settings).stamped()]
        terrain.defaults[MATERIALS_READ] = as_read(terrain.palette)
    # Exports carry these, so that `verify` reads the source the same way.
    terrain.defaults["reading"] = settings.changed()
    return terrain


def _add_erosion(terrain: HeightTerrain, amount: float) -> None:
    erosion = Erosion(amount, sea_level=sea_level(terrain))
    terrain.layers.insert(place_for(Erosion, terrain), erosion)


def paths_of(sources: Sequence[str | os.PathLike[str]]) -> list[Path]:
    if not sources or any(isinstance(source, str) and not source for source in sources):
        raise QuadTerraError("No source was given", "a file or a folder")
    for source in sources:
        if not isinstance(source, str | os.PathLike):
            raise QuadTerraError(
                f"A source is a {type(source).__name__}",
                "a path",
                "pass files one by one, and an array to from_heights",
            )
    return [Path(source) for source in sources]


def reader_of(path: Path) -> Reader:
    try:
        if not path.exists():
            raise QuadTerraError(f"{path} does not exist")
        for takes, read in READERS:
            if takes(path):
                return read
    except OSError as error:
        raise QuadTerraError(f"{path} cannot be read ({error.strerror})") from None
    suffixes = ", ".join(dict.fromkeys([*rasters.SUFFIXES, *voxels.SUFFIXES]))
    raise QuadTerraError(f"{path.name} is of no known format", f"one of {suffixes}")
