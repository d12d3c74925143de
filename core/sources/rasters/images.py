"""Heights from what GDAL reads: one band, grey stored as colour, or an RGB encoding."""

from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from ...tree import Rect
from .datasets import Dataset
from .drivers import PICTURES
from .raster import Codes, Raster, shades_of
from .sidecars import meaning_beside, transform_beside

# (scale, offset) of the code R * 65536 + G * 256 + B.
ENCODINGS = {"terrain-rgb": (0.1, -10000.0), "terrarium": (1 / 256, -32768.0)}
# The mean difference between channels that dithering and JPEG leave in grey, as a part of white.
_GREY_TOLERANCE = 1.5 / 255
_PROBED_ROWS = 32


def open_grid(path: Path, settings: RasterSettings) -> Raster:
    file = Dataset(path, settings.variable)
    is_placed = bool(transform_beside(path, file.georeference))
    is_picture = file.driver in PICTURES or not (is_placed or file.cell_size)
    # A colour table on an elevation model is only a style, unless it lists shades of grey.
    table = file.colors
    if table is not None and not is_picture:
        is_grey = not np.ptp(table[:, :3], axis=1).any()
        table = table if is_grey and file.bits <= 8 and not file.is_negative else None
    roles = file.roles if table is None else ["red", "green", "blue", "alpha"]
    dtype, bits = (file.dtype, file.bits) if table is None else (np.dtype(np.uint8), 8)
    bands = _height_bands(path.name, roles, dtype, settings)
    alpha = [roles.index("alpha")] if "alpha" in roles and roles.index("alpha") not in bands else []
    if alpha and table is None and not (is_placed or settings.encoding):
        alpha = alpha if _uses_alpha(file, bands[0], alpha[0]) else []
    band = bands[0] if table is None else 0
    nodata, scale, offset, unit = meaning_beside(path, band, file.meanings[band])
    black, white = shades = shades_of(dtype, bits)
    if is_picture and file.is_negative and table is None and dtype.kind == "u":
        shades = white, black

    def read(rect: Rect) -> Codes:
        stored, hidden = file.read(rect, bands + alpha if table is None else [0])
        codes = stored if table is None else table.T[bands + alpha].take(stored[0], 1, mode="clip")
        samples = Codes(codes[0])
        if hidden is not None:
            samples = samples.without(hidden)
        if alpha:
            samples = samples.without(codes[-1] == 0)
        if nodata is not None:
            samples = samples.without(is_nodata(stored[: len(bands)], nodata))
        if settings.encoding:
            red, green, blue = codes[:3].astype(np.int32)
            return samples._replace(codes=red << 16 | green << 8 | blue)
        if len(bands) == 3:
            check_grey(path.name, codes[:3], samples.valid, white)
        return samples

    grid = Raster(
        name=path.name,
        shape=file.shape,
        read=read,
        scale=scale,
        offset=offset,
        step=float(dtype.kind != "f"),
        shades=shades if is_picture or dtype.kind != "i" else None,
        is_elevation=dtype.kind != "u" or not is_picture or (scale, offset) != (1, 0),
        unit=unit,
        georeference=file.georeference,
        cell_size=file.cell_size,
    )
    if file.variable and not settings.variable:
        names = ", ".join(file.variables)
        grid.note(f"Of {names} in {path.name}, {file.variable} was read (see --variable).")
    if len(roles) - ("alpha" in roles) > len(bands) and not settings.band:
        grid.note(f"{path.name} has {len(roles)} bands; the first was read (see --band).")
    if file.has_control_points and not is_placed:
        grid.note(f"{path.name} is placed only by control points, which were ignored; warp it.")
    if settings.encoding:
        scale, offset = ENCODINGS[settings.encoding]
        return replace(grid, scale=scale, offset=offset, shades=None, is_elevation=True, unit="m")
    return grid


def is_nodata(bands: np.ndarray, nodata: float) -> np.ndarray:
    """A colour is nodata only if all its channels are."""
    return reduce(np.logical_and, equal(bands, nodata))


def equal(codes: np.ndarray, value: float) -> np.ndarray:
    """Where the codes are a value that may have been written down with other digits."""
    if codes.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return codes == codes.dtype.type(value)
    return codes == (int(value) if value.is_integer() and abs(value) < 2**63 else value)


def check_grey(name: str, rgb: np.ndarray, valid: np.ndarray | None, white: float) -> None:
    """Refuse (3, rows, columns) of colours, naming the encoding that they seem to be in."""
    if np.array_equal(rgb[0], rgb[1]) and np.array_equal(rgb[0], rgb[2]):
        return
    shown = np.isfinite(rgb[0]) if valid is None else valid
    spread = np.ptp(rgb, axis=0)[shown]
    # In Terrarium, a plain some 128 m high is nearly grey.
    is_plain = (rgb[0] == 128).all() and np.ptp(rgb[1]) > 0
    if not spread.size or (spread.mean() <= _GREY_TOLERANCE * white and not is_plain):
        return
    advice = "if they encode heights use --encoding terrain-rgb or terrarium, or pick one --band"
    if rgb.dtype == np.uint8 and rgb[1:].any():
        red = rgb[0][shown]
        # These reds span every height on Earth.
        if red.max() <= 2:
            advice = "it looks like Terrain-RGB, so use --encoding terrain-rgb"
        elif red.min() >= 85 and red.max() <= 162:
            advice = "it looks like Terrarium, so use --encoding terrarium"
    raise QuadTerraError(f"{name} holds colours", "grey", advice)


def _height_bands(
    name: str, roles: list[str], dtype: np.dtype, settings: RasterSettings
) -> list[int]:
    is_rgb = len(roles) >= 3 and (roles[0] == "red" or dtype == np.uint8)
    if settings.encoding:
        if not is_rgb or dtype != np.uint8:
            raise QuadTerraError(f"{name} is not 8-bit RGB", advice="leave out --encoding")
        return [0, 1, 2]
    if settings.band:
        if settings.band > len(roles):
            raise QuadTerraError(f"{name} has no band {settings.band}", f"1 to {len(roles)}")
        return [settings.band - 1]
    return [0, 1, 2] if is_rgb else [0]


def _uses_alpha(file: Dataset, band: int, alpha: int) -> bool:
    """Painting programs leave alpha at 0 all over, or keep the whole picture in it."""
    shades, opacities = set(), set()
    rows, columns = file.shape
    for y in range(0, rows, _PROBED_ROWS):
        codes, _ = file.read(Rect(0, y, columns, min(y + _PROBED_ROWS, rows)), [band, alpha])
        shades |= {codes[0].min(), codes[0].max()}
        opacities.update(np.unique(codes[1]).tolist())
        if len(shades) > 1 and any(opacities):
            break
    file.close()
    if len(shades) == 1 and len(opacities) > 2:
        raise QuadTerraError(
            f"{file.path.name} varies only in its transparency",
            advice=f"if that holds the heights, use --band {alpha + 1}",
        )
    return len(shades) == 1 or any(opacities)
