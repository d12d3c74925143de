"""Which columns of a text hold x, y and z, and what parts them."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from ...support.errors import QuadTerraError
from ..rasters.units import metres_in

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


class Column(NamedTuple):
    place: int
    title: str = ""
    unit: str = ""


def find_columns(path: Path, above: list[str], line: str, delimiter: str | None) -> list[Column]:
    """x, y and z, by the titles in the lines above the first point if there are any."""
    fields = fields_of(line, delimiter)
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
    fields = fields_of(line if delimiter else re.sub(r"\s+(?=[(\[])", "", line[:10_000]), delimiter)
    return [
        Column(n, field[: unit.start()], unit[1] or unit[2] or "")
        if (unit := _UNIT.search(field[:100]))
        else Column(n, field)
        for n, field in enumerate(fields)
    ]


def delimiter_of(line: str) -> str | None:
    return max(_DELIMITERS, key=lambda delimiter: count_numbers(fields_of(line, delimiter)))


def fields_of(line: str, delimiter: str | None) -> list[str]:
    line = line[:10_000].strip("\n")
    fields = next(csv.reader([line], delimiter=delimiter), []) if delimiter else line.split()
    return [field.strip().strip('"') for field in fields]


def count_numbers(fields: list[str]) -> int:
    return sum(bool(_LIKE_NUMBER.fullmatch(field[:50])) for field in fields)


def is_point(line: str) -> bool:
    """Even a damaged one, which must not pass for a title."""
    fields = fields_of(line, delimiter_of(line))
    is_comment = line.startswith(("# ", "//"))
    return not is_comment and count_numbers(fields) >= 3 - (len(fields) == 3)
