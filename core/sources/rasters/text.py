"""Heights as text: ESRI ASCII grids, and lists of x, y and z that lie on a grid."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ...errors import QuadTerraError
from ...settings import RasterSettings
from .arrays import array_grid
from .grid import MAX_SAMPLES_IN_MEMORY, Grid, check_size
from .sidecars import checked_georeference

SUFFIXES = ".asc", ".xyz", ".csv", ".txt"
_HEADER_LINES = 100
_BATCH_CHARACTERS = 1 << 22
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
_KEYWORD = re.compile(
    r"(?i)\W*(ncols|nrows|[xy]ll(?:corner|center)|cellsize|dx|dy|nodata(?:_value)?)"
    rf"[\s=:;,\"]+({_NUMBER}|-?nan|-?inf)[\s;,\"]*$"
)
_COLUMN_NAMES = (
    r"x|e|east\w*|lon\w*|lng|point_x|x_?coord\w*|rechts\w*",
    r"y|n|north\w*|lat\w*|point_y|y_?coord\w*|hoch\w*",
    r"z|h|height\w*|elev\w*|alt\w*|point_z|z_?coord\w*|value",
)
_LIKE_NUMBER = re.compile(r"[-+−(]?[.,]?\d[\d\s.,．']*(?:[eE][-+]?\d+)?[-)]?")
_MISSING = re.compile(r"(?i)#?n/?a|null|none|\*|-?1\.#(?:qnan|ind)\d*|")
# Coordinates are often rounded, so points may miss their place by this part of a cell.
_SLACK = 0.1
_MAX_CELLS_PER_POINT = 50


def open_grid(path: Path, _settings: RasterSettings) -> Grid:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = list(islice(file, _HEADER_LINES))
        if any("\0" in line for line in head):
            raise QuadTerraError(f"{path.name} is not UTF-8 text", advice="save it as UTF-8")
        is_esri = any(_KEYWORD.match(line[:200]) for line in head)
        return (_esri if is_esri else _points)(path, head, file)


def _esri(path: Path, head: list[str], file: TextIO) -> Grid:
    found = {n: match for n, line in enumerate(head) if (match := _KEYWORD.match(line[:200]))}
    header = {match[1].lower(): float(match[2].replace(",", ".")) for match in found.values()}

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

    start = max(found) + 1
    # Commas are decimal where blanks part the values and nothing else marks the decimals.
    body = "".join(head[start:])
    comma = "." if "." not in body and re.search(r"\d[ \t;]+-?\d", body) else " "
    marks = str.maketrans({",": comma, ";": " ", '"': " ", "\x1a": " ", "−": "-"})
    batches = [_values(path, lines, first, marks) for first, lines in _batches(head, start, file)]
    heights = np.concatenate(batches)
    if len(heights) != rows * columns:
        raise QuadTerraError(
            f"{path.name} holds {len(heights):,} values", f"{columns} × {rows} as its header says"
        )
    with np.errstate(over="ignore"):
        void = np.float32(header.get("nodata_value", header.get("nodata", np.nan)))
    heights[heights == void] = np.nan
    return replace(_grid(path, heights.reshape(rows, columns)), georeference=place)


def _values(path: Path, lines: list[str], first: int, marks: dict[int, str]) -> np.ndarray:
    text = "".join(lines).translate(marks).replace("\n", " ")
    try:
        values = np.loadtxt([text], comments=None, ndmin=1) if text.strip() else np.empty(0)
    except ValueError:
        words = (
            (n, w) for n, line in enumerate(lines, first) for w in line.translate(marks).split()
        )
        values = np.array([_number(path, n, word) for n, word in words])
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _points(path: Path, head: list[str], file: TextIO) -> Grid:
    start = next((n for n, line in enumerate(head) if _is_point(line)), None)
    if start is None:
        raise QuadTerraError(f"{path.name} holds no heights", "an ESRI grid or lines of x, y and z")
    delimiter = _delimiter(head[start])
    titles = next((line for line in reversed(head[:start]) if re.search(r"\w", line)), "")
    columns = _columns(path, _fields(titles.lstrip("#/ "), delimiter), head[start], delimiter)
    points = np.concatenate(
        [
            _table(path, lines, first, delimiter, columns)
            for first, lines in _batches(head, start, file)
        ]
    )
    x, y, z = points.T
    (i, west, east), (j, south, north) = _lattice(path, x), _lattice(path, y)
    shape = int(j.max()) + 1, int(i.max()) + 1
    if shape[0] * shape[1] > _MAX_CELLS_PER_POINT * len(z):
        raise _scattered(path)
    check_size(path.name, shape, MAX_SAMPLES_IN_MEMORY, "save it as a GeoTIFF")
    heights = np.full(shape, np.nan, np.float32)
    with np.errstate(over="ignore"):
        z = z.astype(np.float32)
    heights[j, i] = z
    if len(twice := np.flatnonzero((heights[j, i] != z) & ~np.isnan(z))):
        raise QuadTerraError(f"{path.name} has two heights at {x[twice[0]]}, {y[twice[0]]}")
    place = checked_georeference(path, "", (east, 0, west, 0, north, south))
    grid = replace(_grid(path, heights), georeference=place)
    if heights.size > len(z):
        grid.note(f"{path.name} lacks {heights.size - len(z):,} points of its grid.")
    return grid


def _table(
    path: Path, lines: list[str], first: int, delimiter: str | None, columns: list[int]
) -> np.ndarray:
    """(n, 3). Only a batch with something odd in it is read line by line."""
    # Beside decimal points, commas group thousands, and are refused.
    if delimiter != "," and "." not in (text := "".join(lines)):
        lines = text.replace(",", ".").split("\n")
    try:
        if _is_point(lines[0]):
            return np.loadtxt(
                lines, float, None, delimiter, usecols=columns, ndmin=2, quotechar='"'
            )
    except ValueError:
        pass
    points = []
    for n, line in enumerate(lines, first):
        if re.search(r"\w", line) and not re.match(r"#(?![A-Z/0]+[!?,;\t])|//", line):
            fields = _fields(line.replace("−", "-"), delimiter)
            if len(fields) <= max(columns):
                raise QuadTerraError(f"Line {n} of {path.name} is {line.strip()[:40]!r}", "x, y, z")
            points.append([_number(path, n, fields[column]) for column in columns])
    return np.array(points).reshape(-1, 3)


def _lattice(path: Path, coordinates: np.ndarray) -> tuple[np.ndarray, float, float]:
    """(index of each, first, spacing) of evenly spaced coordinates, of which some may be unused."""
    if not (np.abs(coordinates) < 1e15).all():
        raise QuadTerraError(f"{path.name} has a point without usable coordinates")
    distinct = np.unique(coordinates)
    gaps = np.diff(distinct)
    gaps = gaps[gaps > gaps.max(initial=0) * 1e-4]
    if not len(gaps):
        raise QuadTerraError(f"The points of {path.name} lie on one line", "a grid")
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    usual = gaps[np.abs(gaps - usual) < usual / 2].mean()
    spacing = float(distinct[-1] - distinct[0]) / np.rint(gaps / usual).sum()
    places = (coordinates - distinct[0]) / spacing
    if np.abs(places - np.rint(places)).max() > _SLACK:
        raise _scattered(path)
    return np.rint(places).astype(np.int64), distinct[0], spacing


def _scattered(path: Path) -> QuadTerraError:
    return QuadTerraError(
        f"The points of {path.name} are scattered",
        "a regular grid, in columns x, y and z",
        "grid them first, with gdal_grid for instance",
    )


def _columns(path: Path, titles: list[str], line: str, delimiter: str | None) -> list[int]:
    """The places of x, y and z, by their titles if there are any."""
    names = [re.sub(r"\s*[(\[].*", "", title.lower()) for title in titles]
    names = [name for name in names if name or delimiter]
    x, y, z = (
        next((n for n, name in enumerate(names) if re.fullmatch(pattern, name)), None)
        for pattern in _COLUMN_NAMES
    )
    fields = _fields(line, delimiter)
    used = [n for n, field in enumerate(fields) if field]
    if len(used) < 3 and len(fields) == 3:
        return [0, 1, 2]
    if x is None or y is None or len(names) < len(used):
        if len(used) > 3 and path.suffix.lower() != ".xyz":
            raise QuadTerraError(
                f"{path.name} has {len(used)} columns", "three", "or title them x, y and z"
            )
        return used[:3]
    return [
        x,
        y,
        next(n for n in [*used[max(x, y) :], *used] if n not in (x, y)) if z is None else z,
    ]


def _delimiter(line: str) -> str | None:
    if mark := re.search(r"[;|]|\t(?![^\t]* )", line.strip()):
        return mark[0]
    has_decimal_commas = len(line.split()) >= 3 and not re.search(r',\s|\s,|\.|"', line)
    return "," if "," in line and not has_decimal_commas else None


def _fields(line: str, delimiter: str | None) -> list[str]:
    line = line[:10_000].strip("\n")
    fields = next(csv.reader([line], delimiter=delimiter), []) if delimiter else line.split()
    return [field.strip().strip('"') for field in fields]


def _is_point(line: str) -> bool:
    """Even a damaged one, which must not pass for a title."""
    fields = _fields(line, _delimiter(line[:999]))
    numbers = sum(bool(_LIKE_NUMBER.fullmatch(field[:50])) for field in fields)
    is_comment = line.startswith(("# ", "//"))
    return not is_comment and (numbers >= 3 or (numbers == 2 and len(fields) == 3))


def _number(path: Path, line: int, word: str) -> float:
    try:
        return np.nan if _MISSING.fullmatch(word) else float(word)
    except ValueError:
        raise QuadTerraError(f"Line {line} of {path.name} has {word[:40]!r}", "a number") from None


def _batches(head: list[str], start: int, file: TextIO) -> Iterator[tuple[int, list[str]]]:
    """(number of the first line, lines)."""
    first = start + 1
    for lines in chain([head[start:]], iter(lambda: file.readlines(_BATCH_CHARACTERS), [])):
        yield first, lines
        first += len(lines)


def _grid(path: Path, heights: np.ndarray) -> Grid:
    is_whole = not (np.floor(heights) < heights).any()
    return replace(array_grid(path.name, heights), shades=None, step=float(is_whole))
