"""Lists of x, y and z that lie on a grid."""

import csv
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...support.errors import QuadTerraError
from .raster import MAX_SAMPLES_IN_MEMORY, Raster, check_size
from .sidecars import checked_georeference, prj_beside
from .text import Text
from .units import metres_in

# For x, y and z, the likelier titles first.
_TITLES = (
    (r"(point_?)?x(_?coord\w*)?|east\w*|rechts\w*", r"lon\w*|lng", "e"),
    (r"(point_?)?y(_?coord\w*)?|north\w*|hoch\w*", r"lat\w*", "n"),
    (r"height\w*|elev\w*", r"(point_?)?z(_?coord\w*)?|h|alt\w*", r"value|grid_?code|depth\w*"),
)
_NO_HEIGHTS = r"|(f|o|point|object)?id_?|band|spatial_ref"
_UNIT = re.compile(r"\s*[(\[](.*?)[)\]]?$|[_ ](m|ft|feet|met(?:er|re)s|cm|mm|deg)$")
_DELIMITERS = ";", "\t", "|", ",", None
_LIKE_NUMBER = re.compile(r"[-+−(]?[.,]?\d[\d\xa0\u202f.,．']*(?:[eE][-+]?\d+)?[-)]?")
# Coordinates are often rounded, so points may miss their place by this part of a cell.
_SLACK = 0.1
_MAX_CELLS_PER_POINT = 50


class Column(NamedTuple):
    place: int
    title: str = ""
    unit: str = ""


def read(text: Text) -> Raster:
    path = text.path
    start = next((n for n, line in enumerate(text.head) if _is_point(line)), None)
    if start is None:
        raise QuadTerraError(
            f"{path.name} holds no heights", "an ESRI grid or lines of x, y and z, in UTF-8"
        )
    delimiter = _delimiter(text.head[start])
    columns = _columns(path, text.head[:start], text.head[start], delimiter)
    width = len(_fields(text.head[start], delimiter))
    places = [column.place for column in columns]
    batches = text.batches(start, delimiter == ",")
    x, y, z = np.concatenate([_table(text, *b, delimiter, places, width) for b in batches]).T

    (i, west, east), (j, south, north) = _lattice(path, x), _lattice(path, y)
    shape = int(j.max()) + 1, int(i.max()) + 1
    # A column that numbers the points is evenly spaced too.
    if shape[0] * shape[1] > _MAX_CELLS_PER_POINT * len(z) or max(shape) >= len(z):
        raise _scattered(path)
    check_size(path.name, shape, MAX_SAMPLES_IN_MEMORY, "save it as a GeoTIFF")
    heights = np.full(shape, np.nan, np.float32)
    with np.errstate(over="ignore"):
        z = z.astype(np.float32)
    heights[j, i] = z
    if len(twice := np.flatnonzero((heights[j, i] != z) & ~np.isnan(z))):
        raise QuadTerraError(f"{path.name} has two heights at {x[twice[0]]}, {y[twice[0]]}")

    is_degrees = columns[1].title.startswith("lat") and np.abs(y).max() <= 90
    crs = "EPSG:4326" if is_degrees and not prj_beside(path) else ""
    place = checked_georeference(path, crs, (east, 0, west, 0, north, south))
    grid = text.grid(heights, place, columns[2].unit)
    if (metres := metres_in(columns[0].unit)) not in (None, 1):
        grid = replace(grid, cell_size=(east * metres, north * metres))
    if columns[2].title.startswith("depth") and (z > 0).sum() > (z < 0).sum():
        grid = replace(grid, scale=-grid.scale)
        grid.note(f"{path.name} lists depths, so they were turned into heights.")
    if heights.size > len(z):
        grid.note(f"{path.name} lacks {heights.size - len(z):,} points of its grid.")
    return grid


def _table(
    text: Text, first: int, batch: str, delimiter: str | None, places: list[int], width: int
) -> np.ndarray:
    """(n, 3). Only a batch with something odd in it is read line by line."""
    try:
        # Data frames leave a missing height empty.
        lines = batch.replace(",\n", ",nan\n").split("\n")
        if _is_point(lines[0]):
            # Without `usecols`, a number that is cut in two at its thousands is noticed.
            used = places if width > 3 else None
            table = np.loadtxt(lines, float, None, delimiter, usecols=used, ndmin=2, quotechar='"')
            if table.shape[1] == 3:
                return table if used else table[:, places]
    except ValueError:
        pass
    points = []
    for n, line in enumerate(batch.split("\n"), first):
        if re.search(r"\w", line) and not re.match(r"#(?![A-Z/0]+[!?,;\t])|//", line):
            fields = _fields(line, delimiter)
            if len(fields) <= max(places) or (width == 3 and _numbers(fields[3:])):
                found = f"Line {n} of {text.path.name} is {line.strip()[:40]!r}"
                raise QuadTerraError(found, "x, y and z")
            points.append([text.number(n, fields[place]) for place in places])
    return np.array(points).reshape(-1, 3)


def _lattice(path: Path, coordinates: np.ndarray) -> tuple[np.ndarray, float, float]:
    """(index of each, first, spacing) of evenly spaced coordinates, of which some may be unused."""
    if not (usable := np.abs(coordinates) < 1e15).all():
        raise QuadTerraError(f"Point {usable.argmin() + 1} of {path.name} has no usable x or y")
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
    return np.rint(places).astype(np.int64), float(distinct[0]), float(spacing)


def _scattered(path: Path) -> QuadTerraError:
    return QuadTerraError(
        f"The points of {path.name} are scattered",
        "a regular grid, in columns x, y and z",
        "title the columns, or grid the points first, with gdal_grid for instance",
    )


def _columns(path: Path, above: list[str], line: str, delimiter: str | None) -> list[Column]:
    """x, y and z, by the titles in the lines above the first point if there are any."""
    fields = _fields(line, delimiter)
    used = [n for n, field in enumerate(fields) if field or len(fields) == 3]
    rows = [_titles(row, delimiter) for row in above if re.search(r"\w", row)]
    for titles, below in reversed(list(zip(rows, [*rows[1:], []], strict=False))):
        if len(titles) == len(fields) - 1 and line.startswith('"'):
            # R gives its row names no title.
            titles = [Column(n + 1, title, unit) for n, title, unit in titles]
        units = {n: title for n, title, _ in below if metres_in(title)}
        titles = [Column(n, title, unit or units.get(n, "")) for n, title, unit in titles]
        x, y, z = (
            next((c for name in names for c in titles if re.fullmatch(name, c.title)), None)
            for names in _TITLES
        )
        if not (x and y) or used[-1] > titles[-1].place:
            continue
        others = [c for c in titles if c not in (x, y) and not re.fullmatch(_NO_HEIGHTS, c.title)]
        if not z and len(others) != 1:
            raise QuadTerraError(f"{path.name} has no column titled z, height or elevation")
        return [x, y, z or others[0]]
    if len(used) != 3 and (path.suffix.lower() != ".xyz" or len(used) < 3):
        raise QuadTerraError(
            f"{path.name} has {len(used)} columns",
            "three",
            "title them x, y and z, or give a table of heights an ESRI header",
        )
    return [Column(place) for place in used[:3]]


def _titles(line: str, delimiter: str | None) -> list[Column]:
    line = line.lstrip("#/ ").lower()
    # Where blanks part the titles, a unit in brackets belongs to the word before it.
    fields = _fields(line if delimiter else re.sub(r"\s+(?=[(\[])", "", line[:10_000]), delimiter)
    return [
        Column(n, field[: unit.start()], unit[1] or unit[2] or "")
        if (unit := _UNIT.search(field[:100]))
        else Column(n, field)
        for n, field in enumerate(fields)
    ]


def _delimiter(line: str) -> str | None:
    return max(_DELIMITERS, key=lambda delimiter: _numbers(_fields(line, delimiter)))


def _fields(line: str, delimiter: str | None) -> list[str]:
    line = line[:10_000].strip("\n")
    fields = next(csv.reader([line], delimiter=delimiter), []) if delimiter else line.split()
    return [field.strip().strip('"') for field in fields]


def _numbers(fields: list[str]) -> int:
    return sum(bool(_LIKE_NUMBER.fullmatch(field[:50])) for field in fields)


def _is_point(line: str) -> bool:
    """Even a damaged one, which must not pass for a title."""
    fields = _fields(line, _delimiter(line))
    is_comment = line.startswith(("# ", "//"))
    return not is_comment and _numbers(fields) >= 3 - (len(fields) == 3)
