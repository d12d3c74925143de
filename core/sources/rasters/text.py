"""Numbers in text files, as programs and spreadsheets write them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.georeference import Georeference
from .arrays import array_grid
from .raster import Raster
from .sidecars import Meaning, meaning_beside

MISSING = r"#?n/?a|null|none|\*|-?1\.#(?:qnan|ind)\d*"
_HEADER_LINES = 100
_BATCH_CHARACTERS = 1 << 22
_ADVICE = "save numbers in the form -1234.5"
_COMMA = re.compile(r"[\d.]*,\d[\d.,]*")
# A comma that cannot be one between thousands.
_DECIMAL_COMMA = re.compile(r",(?=\d)(?:(?!\d{3}(?!\d))|(?<=\d{4},)|(?<!\d\d,)(?<![1-9],))")


class Text:
    """An open file, of which the first lines have been read."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self.path, self._file = path, file
        self.head = list(islice(file, _HEADER_LINES))
        self._has_decimal_commas = False

    def batches(self, start: int, commas_part: bool) -> Iterator[tuple[int, str]]:
        """(number of its first line, text with decimal points), from a line of the head on."""
        first = start + 1
        rest = iter(lambda: self._file.readlines(_BATCH_CHARACTERS), [])
        for lines in chain([self.head[start:] + next(rest, [])], rest):
            text = "".join(lines).replace("−", "-")
            yield first, text if commas_part else self.with_points(text, first)
            first += len(lines)

    def with_points(self, text: str, first: int) -> str:
        """Commas are decimal once one of them can be nothing else."""
        if not self._has_decimal_commas and "," in text:
            self._has_decimal_commas = any(map(_DECIMAL_COMMA.search, (*self.head, text)))
            if not self._has_decimal_commas and (number := _COMMA.search(text)):
                line = first + text.count("\n", 0, number.start())
                raise QuadTerraError(
                    f"Line {line} of {self.path.name} has {number[0][:40]!r}, whose comma may mark"
                    " thousands or decimals",
                    advice=_ADVICE,
                )
        return text.replace(",", ".")

    def number(self, line: int, word: str) -> float:
        try:
            return float(word)
        except ValueError:
            if re.fullmatch(f"{MISSING}|", word, re.IGNORECASE):
                return np.nan
        raise QuadTerraError(f"Line {line} of {self.path.name} has {word[:40]!r}", advice=_ADVICE)

    def grid(self, heights: np.ndarray, place: Georeference, unit: str = "") -> Raster:
        _, scale, offset, unit = meaning_beside(self.path, 0, Meaning(unit=unit))
        return replace(
            array_grid(self.path.name, heights),
            scale=scale,
            offset=offset,
            unit=unit,
            shades=None,
            step=float(not (np.floor(heights) < heights).any()),
            georeference=place,
        )
