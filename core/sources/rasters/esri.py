"""ESRI ASCII grids."""

import re

import numpy as np

from ...support.errors import QuadTerraError
from .raster import MAX_SAMPLES_IN_MEMORY, Raster, check_size
from .sidecars import checked_georeference
from .text import MISSING, Text

_KEYWORD = re.compile(
    r"(?i)\W*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|dx|dy|nodata(?:_value)?)[\s=:;,\"]+"
    rf"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|-?nan|-?inf|{MISSING})[\s;,\"]*$"
)
_BLANKS = str.maketrans(dict.fromkeys(',;"\x1a', " "))


def keywords(text: Text) -> dict[int, re.Match[str]]:
    """The header's lines, by their numbers."""
    return {
        n: match for n, line in enumerate(text.head, 1) if (match := _KEYWORD.match(line[:200]))
    }


def read(text: Text) -> Raster:
    path, found = text.path, keywords(text)
    header = {
        match[1].lower(): text.number(line, text.with_points(match[2], line))
        for line, match in found.items()
    }

    def given(*names: str) -> float:
        for name in names:
            if np.isfinite(header.get(name, np.nan)):
                return header[name]
        raise QuadTerraError(f"{path.name} has no line with {names[0]} and a number")

    columns, rows = int(given("ncols")), int(given("nrows"))
    check_size(path.name, (rows, columns), MAX_SAMPLES_IN_MEMORY, "save it as a GeoTIFF")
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
        void = np.float32(header.get("nodata_value", header.get("nodata", np.nan)))
    heights[heights == void] = np.nan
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
