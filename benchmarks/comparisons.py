"""The tables of docs/performance.md: python benchmarks/comparisons.py [--write] NAME...

`--write` puts each table into the page, in place of the one after its command. The measurements
are those of the other scripts, which are imported only when asked for, as each needs its own peer.
"""

import argparse
import io
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import numpy as np
from measuring import best_time, heights, table, write_geotiff
from quadterra import core

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"

Rows = Iterator[Sequence[object]]
"""The header comes first."""


def meshers(_: Path) -> Rows:
    from height_meshers import GROUNDS, LARGE, SMALL, compare, pymartini

    yield "Samples", "Mesher", "Triangles", "True error, m", "Seconds"
    for size in SMALL, LARGE:
        grid = pymartini.Martini(size)
        for row in compare(GROUNDS[0], GROUNDS[0].coarse, grid, {}, slow=size == SMALL):
            yield row[1], *row[3:]


def views(_: Path) -> Rows:
    from views import GROUNDS, per_view

    yield "Terrain", "Triangles in a view", "With pydelatin", "Ratio"
    for name, (read, cell) in GROUNDS.items():
        z = read()
        tiles = core.build(core.from_heights(z[::-1], cell), textures=False)
        ours, theirs = map(geometric_mean, per_view(tiles, z, cell).reshape(-1, 2).T.tolist())
        yield name, round(ours), round(theirs), ours / theirs


def exports(folder: Path) -> Rows:
    from building import DRAFT, PLAIN, Delatin, build

    samples, error = heights("mackay.tif", 4097), 10
    source = write_geotiff(folder / "terrain.tif", samples)
    yield "4097² samples", "Seconds", "Memory, MB"
    yield "pydelatin, one mesh", best_time(lambda: Delatin(samples, max_error=error), 1)[0], ""
    for name, options in {
        "Draft, flat and without textures": PLAIN,
        "Draft": DRAFT,
        "Compact (the default)": [],
    }.items():
        yield name, *build(source, "--max-error", error, *options)


def large(folder: Path) -> Rows:
    from building import DRAFT, build

    source = write_geotiff(folder / "terrain.tif", heights("mackay.tif", 16385))
    yield "Source", "Seconds", "Memory, MB"
    yield "16,385² samples, at draft quality", *build(source, "--max-error", 10, *DRAFT)


def downloads(_: Path) -> Rows:
    from downloads import rows

    yield "Source", "Triangles", "Bytes a triangle", "With `--compress`"
    yield from (row[:4] for row in rows())


def blender(folder: Path) -> Rows:
    import blender as addon

    addon.quadterra.register()
    with addon.quietly():
        rows = [addon.house(), addon.dabs(folder, 4097), addon.dabs(folder, 4097, "PAINT")]
        rows += addon.against_decimate(folder)
    addon.quadterra.unregister()
    yield f"Blender {addon.bpy.app.version_string}", "Time"
    yield from ((job, measured) for job, _, measured in rows)


def erosion(_: Path) -> Rows:
    from erosion import SIDE, compared

    ground = heights("N00E010_utm.tif", SIDE) + np.random.default_rng(0).random((SIDE, SIDE))
    seconds = compared("", ground)
    yield "1025² samples", "fastscapelib, s", "QuadTerra, s"
    yield "One step", *seconds[1:3]
    yield "Its 50 steps, and our default", *seconds[4:6]


def scatter(_: Path) -> Rows:
    from scattering import CELL, ours, theirs

    terrain = core.from_heights(heights("N00E010_utm.tif", 4097), CELL)
    tiles = core.build(terrain, quality="draft", textures=False, max_error=30)
    yield "Scattered by", "Instances", "Seconds"
    yield "Distribute Points on Faces", *theirs(tiles)[::-1]
    start = time.process_time()
    yield "QuadTerra", ours(tiles, terrain), time.process_time() - start


def voxels(_: Path) -> Rows:
    from voxel_meshers import greedy, terrain_with_caves

    cells = terrain_with_caves()
    yield "Mesher", "Seconds", "Triangles"
    yield "npm's `voxel`, greedy", *greedy(cells)
    for quality in "draft", "compact":
        seconds, mesh = best_time(lambda quality=quality: core.mesh_voxels(cells, quality), 7)
        yield f"QuadTerra {quality}", seconds, len(mesh.triangles)


def reading(folder: Path) -> Rows:
    import lidar
    import reading as rasters
    from voxel_sources import regions

    yield "Source", "Library", "Its seconds", "QuadTerra's"
    for name, theirs, ours, *_ in rasters.reading(folder, heights("mackay.tif", rasters.SIZE)):
        yield f"4097², {name}", "rasterio", theirs, ours
    name, theirs, ours, *_ = next(lidar.lidar(folder, 8_000_000))
    yield f"8 million points, {name}", "laspy", theirs, ours
    name, theirs, ratio, *_ = next(regions())
    yield f"A region of {name}", "nbtlib", theirs, theirs * ratio


TABLES = meshers, views, exports, large, downloads, blender, erosion, scatter, voxels, reading


def written(page: str, name: str, text: str) -> str:
    """With `text` in place of the first table after the command."""
    found = re.search(rf"comparisons\.py {name}`.*?^((?:\|[^\n]*\n)+)", page, re.DOTALL | re.M)
    if not found:
        raise SystemExit(f"{PAGE} has no table for {name}")
    return page[: found.start(1)] + text.rstrip() + "\n" + page[found.end(1) :]


def main() -> None:
    tables = {rows.__name__: rows for rows in TABLES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=tables)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.names:
        with TemporaryDirectory() as scratch:
            header, *rows = tables[name](Path(scratch))
        with redirect_stdout(io.StringIO()) as text:
            table([*map(str, header)], rows)
        print(text.getvalue(), end="", flush=True)
        if arguments.write:
            PAGE.write_text(written(PAGE.read_text("utf-8"), name, text.getvalue()), "utf-8")


if __name__ == "__main__":
    main()
