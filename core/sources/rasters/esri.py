"""The text grids of ESRI and GRASS."""

import re
from pathlib import Path

import numpy as np

from ...support.errors import QuadTerraError
from .raster import MAX_SAMPLES_IN_MEMORY, Raster, check_size
from .sidecars import checked_georeference
from .text import MISSING, Text

_KEYWORD = re.compile(
    r"(?i)\W*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|dx|dy|nodata(?:_value)?"
    r"|(?:north|south|east|west|rows|cols|null|multiplier|type)(?=\s*:))[\s=:;,\"]+"
    rf"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|-?nan|-?inf|{MISSING}|int|float|double)[\s;,\"]*$"
)
_BLANKS = str.maketrans(dict.fromkeys(',;"\x1a', " "))


def keywords(text: Text) -> dict[int, re.Match[str]]:
    """The header's lines, by their numbers."""
    return {
        n: match for n, line in enumerate(text.head, 1) if (match := _KEYWORD.match(line[:200]))
    }


def begins(path: Path) -> bool:
    """Is this such a grid, whatever its name?"""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return sum(bool(_KEYWORD.match(line[:200])) for line in file.read(1024).splitlines()) >= 5


def read(text: Text) -> Raster:
    path, found = text.path, keywords(text)
    header = {
        match[1].lower(): text.number(line, text.with_points(match[2], line))
        for line, match in found.items()
        if match[1].lower() != "type"
    }

    def given(*names: str) -> float:
        for name in names:
            if np.isfinite(header.get(name, np.nan)):
                return header[name]
        raise QuadTerraError(f"{path.name} has no line with {names[0]} and a number")

    columns, rows = int(given("ncols", "cols")), int(given("nrows", "rows"))
    check_size(path.name, (rows, columns), MAX_SAMPLES_IN_MEMORY, "save it as a GeoTIFF")
    if "west" in header:
        header |= {"xllcorner": given("west"), "dx": (given("east") - given("west")) / columns}
        header |= {"yllcorner": given("south"), "dy": (given("north") - given("south")) / rows}
    east, north = given("cellsize", "dx"), abs(given("cellsize", "dy"))
    x = given("xllcorner", "xllcenter") + east / 2 * ("xllcorner" in header)
    y = given("yllcorner", "yllcenter") + north / 2 * ("yllcorner" in header)
    place = checked_georeference(path, "", (east, 0, x, 0, -north, y + (rows - 1) * north))

    start = max(found)
    commas_part = not any(re.search(r"\d[ \t;]+-?\d", line) for line in text.head[start:])
    heights = np.concatenate([_values(text, *batch) for batch in text.batches(start, commas_part)])
    if len(heights) != rows * columns:
        raise QuadTerraError(
            f"{path.name} holds {len(heights):,} values", f"{columns} × {rows} as its header says"
        )
    with np.errstate(over="ignore"):
        for name in header.keys() & {"nodata_value", "nodata", "null"}:
            heights[heights == np.float32(header[name])] = np.nan
        heights *= header.get("multiplier", 1)
    return text.grid(heights.reshape(rows, columns), place)


def _values(text: Text, first: int, batch: str) -> np.ndarray:
    """Rows may be wrapped anywhere. Only a batch with something odd in it is read word by word."""
    batch = batch.translate(_BLANKS)
    try:
        row = batch.replace("\n", " ")
        values = np.loadtxt([row], comments=None, ndmin=1) if row.strip() else np.empty(0)
    except ValueError:
        lines = enumerate(batch.split("\n"), first)
        values = np.array([text.number(n, word) for n, line in lines for word in line.split()])
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
