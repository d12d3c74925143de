"""Heights and weights for the terrain of a game engine. See docs/engine-terrain.md."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...sources.rasters.raster import MAX_SAMPLES_IN_MEMORY, check_size
from ...sources.rasters.sidecars import notes
from ...support.errors import QuadTerraError
from ...terrain.heights.natural_rules import sea_level
from ...terrain.heights.terrain import HeightTerrain
from ...terrain.storage.resampling import interpolated
from ...tree import Rect
from .encoding import ENCODERS, WHITE, coded, exr
from .sidecars import not_ours, notes_file, write_with_sidecars
from .weight_maps import Planes, file_names, mask_image, planes_of, splat_images

# Quads along a landscape, and along each of a component's 2 × 2 sections, as Epic recommends.
_UNREAL_SIZES = {126: 63, 252: 63, 504: 63, 1008: 63, 2016: 63, 4032: 63, 8128: 127}
_UNITY_SIZES = [1 << n for n in range(5, 13)]
_TERRAIN3D_TEXTURES = 32
_TERRAIN3D_HOLE = 1 << 2
_SLACK = 0.95
"""A size is large enough if it has this share of the terrain's cells."""


class Site(NamedTuple):
    """The part of a terrain that is written, on any lattice from edge to edge."""

    terrain: HeightTerrain
    rect: Rect

    @property
    def metres(self) -> np.ndarray:
        """East and north."""
        return np.subtract(self.rect.shape[::-1], 1) * self.terrain.cell_size

    def heights(self, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """[y, x], with the holes at the lowest height, and where those are."""
        heights, lattice = np.empty((rows, columns), np.float32), Rect(0, 0, columns, rows)
        for part, window, level, x, y in self._parts(lattice):
            heights[part.within(lattice)] = interpolated(self.terrain.window(window, level), x, y)
        if (holes := np.isnan(heights)).all():
            raise QuadTerraError(f"{self.terrain.name} has no ground")
        heights[holes] = np.nanmin(heights)
        return heights, holes

    def planes(self, columns: int, rows: int) -> Planes:
        """Nothing if all is bare."""

        def weights(window: Rect, level: int, x: np.ndarray, y: np.ndarray) -> Planes:
            found = self.terrain.material_weights(window, level)
            if (void := np.isnan(self.terrain.window(window, level))).any():
                # A hole is no bare ground, for which the engine would need a layer.
                filler = next(iter(found), 1)
                found[filler] = found.get(filler, 0) + void * (1 - sum(found.values()))
            return {index: interpolated(weight, x, y) for index, weight in found.items()}

        if not (self.terrain.rules or self.terrain.regions.levels("materials")):
            return {}
        lattice = Rect(0, 0, columns, rows)
        planes = planes_of(lattice, ((p[0], weights(*p[1:])) for p in self._parts(lattice)))
        return planes if any(planes) else {}

    def _parts(self, lattice: Rect) -> Iterator[tuple[Rect, Rect, int, np.ndarray, np.ndarray]]:
        """Each with the terrain's window and level under it, and its places in that window."""
        steps = np.subtract(self.rect.shape[::-1], 1) / np.subtract(lattice.shape[::-1], 1)
        level = max(int(steps.min() / 2), 1).bit_length() - 1
        for part in lattice.parts(512):
            x, y = (
                (np.arange(part[n], part[n + 2], dtype=np.float64) * steps[n] + self.rect[n])
                / 2**level
                for n in (0, 1)
            )
            window = Rect.around(np.array([[x[0], y[0]], [x[-1], y[-1]]]))
            window = window.overlap(self.rect.at_level(level))
            yield part, window, level, x[None] - window.x0, y[:, None] - window.y0


class EngineFiles(NamedTuple):
    heights: bytes
    beside: dict[str, bytes]
    """By what follows the stem in their names."""
    numbers: dict[str, str]
    """What to type into the engine, by its own labels. "{}" stands for the stem."""


def _unreal(site: Site, suffix: str) -> EngineFiles:
    cells = np.subtract(site.rect.shape[::-1], 1)
    longest = _fitting(list(_UNREAL_SIZES), cells.max())
    component = 2 * _UNREAL_SIZES[longest]
    counts = np.rint(cells / cells.max() * longest / component).clip(1).astype(np.int64)
    columns, rows = (counts * component + 1).tolist()
    heights, holes = site.heights(columns, rows)
    codes, low, step = _coded(heights)
    east, south = 100 * site.metres / (counts * component)
    planes = site.planes(columns, rows)
    names = file_names(planes, site.terrain.palette, ["holes"])
    beside = {f"_{n}.png": mask_image(p) for n, p in zip(names, planes.values(), strict=True)}
    numbers = {
        "Section Size": f"{component // 2}x{component // 2} Quads",
        "Sections Per Component": "2x2",
        "Number of Components": f"{counts[0]} x {counts[1]}",
        "Overall Resolution": f"{columns} x {rows}",
        # A code is 1/128 cm times the scale, and the code 32,768 lies at the actor's height.
        "Location": _vector(0, 0, 100 * (low + 32768 * step)),
        "Scale": _vector(east, south, 12800 * step),
        **{f"Layer {name}": f"{{}}_{name}.png" for name in names},
    }
    return _with_holes(EngineFiles(ENCODERS[suffix](codes[::-1]), beside, numbers), holes)


def _unity(site: Site, suffix: str) -> EngineFiles:
    """Its first row is the southern one, at z = 0."""
    size = _fitting(_UNITY_SIZES, max(site.rect.shape) - 1)
    heights, holes = site.heights(size + 1, size + 1)
    codes, low, step = _coded(heights)
    planes, (east, north) = site.planes(size, size), site.metres
    images = splat_images(list(planes.values())) if planes else []
    numbers = {
        "Depth": "Bit 16",
        "Resolution": str(size + 1),
        "Byte Order": "Windows",
        "Flip Vertically": "off",
        "Terrain Size": _vector(east, 65536 * step, north),
        "Position": _vector(0, low, 0),
        **({"Control Texture Resolution": str(size)} if planes else {}),
    }
    for n, name in enumerate(file_names(planes, site.terrain.palette)):
        numbers[f"Terrain Layer {n}"] = f"{name}, in {'RGBA'[n % 4]} of {{}}_splat{n // 4 + 1}.png"
    beside = {f"_splat{n}.png": image for n, image in enumerate(images, 1)}
    return _with_holes(EngineFiles(ENCODERS[suffix](codes), beside, numbers), holes)


def _terrain3d(site: Site, suffix: str) -> EngineFiles:
    """Its cells are square. A sample of the control map has two textures, and a bit for a hole."""
    spacing = min(site.terrain.cell_size)
    columns, rows = (np.rint(site.metres / spacing).astype(np.int64) + 1).tolist()
    check_size(site.terrain.name, (rows, columns), MAX_SAMPLES_IN_MEMORY)
    heights, holes = site.heights(columns, rows)
    planes = site.planes(columns, rows)
    if len(planes) > _TERRAIN3D_TEXTURES:
        found = f"{site.terrain.name} shows {len(planes)} materials"
        raise QuadTerraError(found, f"at most {_TERRAIN3D_TEXTURES}", "merge similar ones")
    first, second = np.zeros((2, rows, columns), np.uint16)
    for texture, plane in enumerate(planes.values()):
        key = plane.astype(np.uint16) << 8 | np.uint16(texture)
        first, second = np.maximum(first, key), np.maximum(second, np.minimum(first, key))
    blend = np.rint((second >> 8) * np.float32(255) / np.maximum((first >> 8) + (second >> 8), 1))
    overlay = np.where(blend, second, first) & 31
    control = holes * np.uint32(_TERRAIN3D_HOLE)
    for field, shift in (first & 31, 27), (overlay, 22), (blend, 14):
        control |= field.astype(np.uint32) << shift
    numbers = {
        "Height File Name": "{}" + suffix,
        "Control File Name": "{}_control.exr",
        "Import Scale": "1",
        "Height Offset": "0",
        "Vertex Spacing": f"{spacing:.9g}",
    }
    for n, name in enumerate(file_names(planes, site.terrain.palette)):
        numbers[f"Texture {n}"] = name
    # Godot makes one float a pixel, as Terrain3D keeps them, only of a channel named R.
    beside = {"_control.exr": exr(control.view(np.float32)[::-1], b"R")}
    return EngineFiles(exr(heights[::-1], b"R"), beside, numbers)


class EngineTerrain(NamedTuple):
    label: str
    suffixes: tuple[str, ...]
    files: Callable[[Site, str], EngineFiles]


ENGINES = {
    "unreal": EngineTerrain("Unreal Landscape", (".png", ".r16"), _unreal),
    "unity": EngineTerrain("Unity Terrain", (".raw",), _unity),
    "terrain3d": EngineTerrain("Terrain3D", (".exr",), _terrain3d),
}


def write_for_engine(terrain: HeightTerrain, path: Path, preset: str) -> list[Path]:
    """The heights, the numbers to type in, and then the other files."""
    if not (engine := ENGINES.get(preset.lower())):
        raise QuadTerraError(f"The preset is {preset!r}", ", ".join(ENGINES))
    if (suffix := path.suffix.lower()) not in engine.suffixes:
        found = f"{engine.label} does not take heights as {path.name}"
        raise QuadTerraError(found, f"a name that ends in {' or '.join(engine.suffixes)}")
    rect = terrain.bounds
    if "horizon" in terrain.defaults:  # It would leave the site a few samples.
        rect = rect.overlap(Rect(*terrain.defaults["frame"]))
    if min(rect.shape) < 2:
        raise QuadTerraError(f"{terrain.name} has no ground")
    heights, beside, numbers = engine.files(Site(terrain, rect), suffix)
    if (sea := sea_level(terrain)) is not None:
        numbers["Sea level"] = f"{sea:g} m"
    lines = [f"{label}: {value.replace('{}', path.stem)}" for label, value in numbers.items()]
    text = "\n".join([f"{engine.label}, from {path.name}", "", *lines, ""])
    beside = {"_import.txt": text.encode(), **beside}
    files = {path.with_name(path.stem + ending): data for ending, data in beside.items()}
    # Our notes on a heightmap of this stem tell which of the files beside it may be replaced.
    stems = [path.with_suffix(suffix) for each in ENGINES.values() for suffix in each.suffixes]
    ours = {name for stem in (path, *stems) for name in notes(stem).get("files", ())}
    for file in files:
        if file.exists() and file.name not in ours:
            raise not_ours(file)
    files |= notes_file(path, {"files": sorted(ours.union(file.name for file in files))})
    write_with_sidecars(path, heights, files)
    return [path, *files]


def _fitting(sizes: list[int], cells: int) -> int:
    return next((size for size in sizes if size >= _SLACK * cells), sizes[-1])


def _coded(heights: np.ndarray) -> tuple[np.ndarray, float, float]:
    """uint16, the metres of the code 0, and those from one code to the next."""
    codes, coding = coded(heights, None, 0)
    low, high = coding["height_range"]
    return codes, low, (high - low) / WHITE


def _vector(x: float, y: float, z: float) -> str:
    return f"X {x:.9g}, Y {y:.9g}, Z {z:.9g}"


def _with_holes(files: EngineFiles, holes: np.ndarray) -> EngineFiles:
    if holes.any():
        files.beside["_holes.png"] = mask_image(holes * np.uint8(255))
        files.numbers["Holes"] = "white in {}_holes.png"
    return files
