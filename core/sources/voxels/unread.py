"""Voxel formats that we know of and do not read, each with a way to convert it."""

import zipfile
from pathlib import Path

from ...support.errors import QuadTerraError

_CHUNKER = "convert it to Java Edition with Chunker"
_AMULET = "import it in Amulet and export a Sponge .schem"
_VENGI = "convert it to a MagicaVoxel .vox file with vengi-voxconvert"

# By suffix, or by a word where the content tells: what it is, and what to do.
_FORMATS = {
    "bedrock": ("a world of Minecraft Bedrock Edition", _CHUNKER),
    "alpha": (
        "a Minecraft world without region files",
        "give the folder that holds its region folder, or open it once in the game",
    ),
    "zipped": ("a zipped Minecraft world", "unpack it and give its folder"),
    "teardown": ("a .vox file in Teardown's compressed form", _VENGI),
    ".mcworld": ("a world of Minecraft Bedrock Edition", _CHUNKER),
    ".mctemplate": ("a world of Minecraft Bedrock Edition", _CHUNKER),
    ".mcstructure": ("a structure of Minecraft Bedrock Edition", _AMULET),
    ".construction": ("an Amulet construction", _AMULET),
    ".bp": ("an Axiom blueprint", "export it from Axiom as a .schem"),
    ".linear": ("a region in the Linear format", "convert it with LinearRegionFileFormatTools"),
    ".gox": ("a Goxel file", "export it from Goxel as a MagicaVoxel .vox file"),
    ".mts": ("a Luanti (Minetest) schematic", _VENGI),
    ".binvox": ("a binvox file", _VENGI),
    ".vengi": ("a vengi scene", _VENGI),
    ".vmax": ("a Voxel Max scene", _VENGI),
    ".cub": ("a Cube World model", _VENGI),
    ".vxl": ("a model of Ace of Spades or Command & Conquer", _VENGI),
    **dict.fromkeys((".qbt", ".qbcl", ".qef"), ("a Qubicle file", "export it as Qubicle's .qb")),
    **dict.fromkeys((".vxm", ".vxr"), ("a VoxEdit model", _VENGI)),
    **dict.fromkeys((".kvx", ".kv6"), ("a model of the Build or Voxlap engine", _VENGI)),
}


def unread_format(path: Path) -> str | None:
    """The key for `refusal`, of a path that is no Java world with regions."""
    folder = path.parent if path.name == "level.dat" else path
    if (folder / "level.dat").is_file():
        return "bedrock" if (folder / "db").is_dir() else "alpha"
    suffix = path.suffix.lower()
    if suffix == ".cub" and path.is_file():
        with path.open("rb") as file:
            return None if b"IsisCube" in file.read(100) else suffix  # A planetary raster.
    if suffix == ".zip":
        try:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError, OSError):
            return None  # It may be meant as a heightmap, whose reader says what is wrong.
        if any(name.endswith((".mca", ".mcr")) for name in names):
            return "zipped"
        return "bedrock" if any(name.endswith("level.dat") for name in names) else None
    return suffix if suffix in _FORMATS else None


def refusal(key: str) -> QuadTerraError:
    what, advice = _FORMATS[key]
    return QuadTerraError(f"This is {what}, which QuadTerra does not read", advice=advice)
