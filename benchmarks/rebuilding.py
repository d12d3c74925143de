"""What a rebuild costs after one dab, as the map grows. Arguments are the maps' sizes."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from measuring import heights, table
from quadterra import core
from quadterra.addon.jobs.rebuilding import rebuild_steps
from quadterra.core.settings import BuildSettings
from quadterra.core.support.steps import finish
from quadterra.core.terrain import stored
from quadterra.core.tiles.store import FolderStore


def after_dabs(terrain: core.HeightTerrain, rebuild: Callable[[], object]) -> float:
    """The median CPU time of a rebuild."""
    times = []
    for place in 300, 420, 700:
        core.edits.raise_ground(terrain, core.Circle(place, place, 16), 5, falloff=16)
        start = time.process_time()
        rebuild()
        times.append(time.process_time() - start)
    return median(times)


def rebuilds(size: int, has_materials: bool) -> tuple[float, float]:
    """With `reuse`; and as the add-on's jobs do it, from a stored terrain and a folder."""
    rules = {"material_rules": "natural"} if has_materials else {}
    terrain = core.from_heights(heights("mackay.tif", size), cell_size=30, **rules)
    if has_materials:
        coat = core.Circle(size // 2, size // 2, size // 4)
        core.edits.paint_material(terrain, coat, 1, falloff=size // 8, strength=0.5)
    settings = BuildSettings(max_error=20, quality="draft", workers=1)
    built = [finish(rebuild_steps(terrain, settings, {}, None))]
    with tempfile.TemporaryDirectory() as folder:
        store, automatic = FolderStore(Path(folder)), built[0].automatic
        store.update(built[0].store)
        packed = {key: data() for key, data in stored.dump(terrain)[1].items()}
        edited = terrain.copy()

        def as_a_job() -> None:
            header, blobs = stored.dump(edited)
            opened = stored.restore(header, lambda key: packed.get(key) or blobs[key]())
            finish(rebuild_steps(opened, settings, store, automatic))

        job = after_dabs(edited, as_a_job)
    return after_dabs(terrain, lambda: built.append(core.build(terrain, reuse=built.pop()))), job


def rows(sizes: list[int], has_materials: bool) -> Iterator[list[object]]:
    first = None
    for size in sizes:
        reuse, job = rebuilds(size, has_materials)
        first = first or (reuse, job)
        name = f"{size}², with rules and paint" if has_materials else f"{size}²"
        yield [name, reuse, reuse / first[0], job, job / first[1], "at most 2.5"]


if __name__ == "__main__":
    header = "Samples", "`reuse` (s)", "Ratio", "The add-on's job (s)", "Ratio", "Target"
    sizes = [int(size) for size in sys.argv[1:]]
    table(header, [*rows(sizes or [1025, 8193], False), *rows(sizes or [1025, 4097], True)])
