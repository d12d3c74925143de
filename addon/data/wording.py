"""What Blender's interface calls the settings, whose names in scripts are the command line's."""

import re

from ...core.formats import FORMATS
from ...core.settings import BuildSettings, ExportSettings, ReadSettings

_NAMES = {
    **{name: chosen.label for name, chosen in FORMATS.items()},
    "terrain-rgb": "Terrain-RGB",
    "us-feet": "US Feet",
    "nodata": "Missing Data",
    "nodata_height": "Missing Height",
    "nodata_value": "Missing Value",
    "crs": "CRS",
    "raw": "RAW",
    "lods": "LODs",
    "deterrace": "Smooth Steps",
    "drape": "Color Image",
    "drop_cavities": "Skip Sealed Caves",
    "fidelity": "Data Quality",
    "quantize": "Smaller Vertices",
    "textures": "Bake Textures",
    "material_map_holds": "Map Holds",
    "avoid_materials": "Not On",
    "materials": "Only On",
}
_OPTIONS = {
    option.name.replace("_", "-"): option
    for kind in (ReadSettings, BuildSettings, ExportSettings)
    for option in kind.options()
}
_FLAG = re.compile(r"(?<![^\s(])--([a-z-]+)( [a-z][a-z0-9-]*)?")


def title(word: str) -> str:
    parts = word.replace("-", "_").split("_")
    return _NAMES.get(word) or " ".join(_NAMES.get(part, part.title()) for part in parts)


def with_labels(message: str) -> str:
    """A message of the library's, with fields in place of command-line options."""

    def label(match: re.Match[str]) -> str:
        if not (option := _OPTIONS.get(match[1])):
            return match[0]
        rest = match[2] or ""
        if rest.strip() in option.choices:
            return f'"{title(option.name)}: {title(rest.strip())}"'
        return f'"{title(option.name)}"{rest}'

    return _FLAG.sub(label, message)
