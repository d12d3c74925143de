"""From a file to finished 3D Tiles on the command line. With --large, also at 16,385²."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import best_time, heights, table, write_geotiff
from pydelatin import Delatin

# Raster, cell size, and a fine and a coarse error, in metres.
CASES = [("mackay.tif", 30, (5, 20)), ("palouse_hires.tif", 2, (0.05, 0.3))]
DRAFT = ["--quality", "draft"]
PLAIN = [*DRAFT, "--no-textures", "--placement", "local"]


def build(source: Path, *options: object) -> tuple[float, float]:
    """The seconds of a fresh export, and the peak megabytes of its processes together."""
    out = source.with_name("out")
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "quadterra", "build", source, "--out", out, *map(str, options)]
    peaks = [0]

    def watch() -> None:
        while process.returncode is None:
            with suppress(psutil.Error):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
                peaks.append(sum(member.memory_info().rss for member in family))
            time.sleep(0.2)

    start = time.perf_counter()
    process = subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE)
    threading.Thread(target=watch).start()
    assert json.loads(process.communicate()[0])["tiles"]
    return time.perf_counter() - start, max(peaks) / 1e6


def best_build(source: Path, *options: object) -> float:
    return min(build(source, *options)[0] for _ in range(2))


def against_delatin(folder: Path) -> Iterator[tuple]:
    for name, cell, errors in CASES:
        samples = heights(name, 4097)
        source = write_geotiff(folder / "terrain.tif", samples, cell)
        for error in errors:
            peer, _ = best_time(lambda: Delatin(samples, max_error=error), 1)  # noqa: B023
            plain = best_build(source, "--max-error", error, *PLAIN)
            textured = best_build(source, "--max-error", error, *DRAFT, "--placement", "local")
            placed = best_build(source, "--max-error", error, *DRAFT)
            yield name, error, peer, plain, plain / peer, textured, textured / plain, placed


def workers(source: Path) -> Iterator[tuple]:
    for name, options in ("draft, plain", PLAIN), ("draft", DRAFT), ("defaults", []):
        one, two = (build(source, "--workers", count, *options)[0] for count in (1, 2))
        yield name, one, two, one / two


def scale(folder: Path) -> Iterator[tuple]:
    first = None
    for size in 4097, 16385:
        source = write_geotiff(folder / "terrain.tif", heights("mackay.tif", size))
        seconds, megabytes = build(source, "--max-error", 10, *DRAFT)
        each = seconds / size**2 * 1e9
        first = first or each
        yield f"{size:,}²", seconds, each, each / first, megabytes


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "quadterra", "--help"]
    seconds, _ = best_time(lambda: subprocess.run(command, capture_output=True, check=True))
    print(f"`quadterra --help`: {seconds:.2f} s (target: under 0.3)\n")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = ["4097² from", "Error, m", "pydelatin, s", "Draft, s", "Ratio (< 1)"]
        header += ["With textures, s", "Ratio to draft (≤ 2)", "And on the globe, s"]
        table(header, against_delatin(folder))
        source = write_geotiff(folder / "terrain.tif", heights("mackay.tif", 4097))
        table(["4097²", "One worker, s", "Two, s", "Speed-up (≥ 1.6)"], workers(source))
        if "--large" in sys.argv:
            header = ["Samples", "Seconds", "ns per sample", "Growth (≤ 1.25)", "MB (< 1,500)"]
            table(header, scale(folder))


if __name__ == "__main__":
    main()
