"""RAW heightmaps, which have no header: size, type and byte order are given or worked out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from ...settings import RasterSettings
from ...support.errors import QuadTerraError
from .arrays import mapped_grid
from .raster import Raster
from .sidecars import notes

TYPES = {
    ".raw": ("uint16", "float32", "uint8"),
    ".r8": ("uint8",),
    ".r16": ("uint16",),
    ".r32": ("float32",),
}
_ORDERS = {"little": "<", "big": ">"}
_CHANNELS = {2: "grey and alpha", 3: "RGB", 4: "RGBA"}
_PROBES = 1 << 14


def open_grid(path: Path, settings: RasterSettings) -> Raster:
    size = path.stat().st_size
    noted = notes(path) if not settings.raw_size else {}
    given = settings.raw_size or RasterSettings(raw_size=noted.get("size")).raw_size
    types = [settings.raw_type] if settings.raw_type else TYPES[path.suffix.lower()]
    order = settings.byte_order or ("little" if "size" in noted else None)
    if not noted and (found := _channels(path, types, given, order, settings.band)):
        return found
    layouts = [
        (np.dtype(sign + np.dtype(name).char), shape)
        for name in types
        if (shape := _shape(size, np.dtype(name).itemsize, given))
        for sign in ([_ORDERS[order]] if order else _ORDERS.values())
    ]
    if not layouts:
        wanted = "{} × {}".format(*given) if given else "a square of"
        raise QuadTerraError(
            f"{path.name} holds {size:,} bytes",
            f"{wanted} {' or '.join(types)} samples",
            "give --raw-size and --raw-type",
        )
    dtype, shape = min(layouts, key=lambda layout: _roughness(np.memmap(path, layout[0], "r"), 1))
    if path.suffix.lower() == ".raw" and not (settings.raw_type or noted):
        dtype = _with_sign(np.memmap(path, dtype, "r"))
    if not given:
        _check_square(path, np.memmap(path, dtype, "r"))
    grid = mapped_grid(path.name, lambda: np.memmap(path, dtype, "r", shape=shape))
    if not (given and order):
        ending = "big" if dtype.str[0] == ">" else "little"
        grid.note(
            f"RAW was read as {shape[1]} × {shape[0]} {dtype.name}, {ending}-endian"
            " (see --raw-size, --raw-type, --byte-order and --row-order)."
        )
    return replace(grid, is_elevation=dtype.kind != "u")


def _channels(
    path: Path,
    types: Sequence[str],
    given: tuple[int, int] | None,
    order: str | None,
    band: int | None,
) -> Raster | None:
    """Paint programs save all of a picture's channels, pixel by pixel or one after another."""
    size = path.stat().st_size
    for name, count in product(sorted({"uint16", "uint8"} & set(types)), _CHANNELS):
        dtype = np.dtype(name)
        if not (shape := _shape(size, dtype.itemsize * count, given)):
            continue
        planes = [
            partial(_planes, path, np.dtype(sign + dtype.char), shape, count, is_planar)
            for is_planar in (False, True)[: 1 + (count == 3)]
            for sign in ([_ORDERS[order]] if order else _ORDERS.values())
        ]
        mapping = min(planes, key=lambda mapping: _disorder(mapping()))
        step = max(shape) // 128 + 1
        probes = mapping()[:, ::step, ::step].reshape(count, -1)
        is_grey = count == 2 or bool((probes[:3] == probes[0]).all())
        if count != 3 and not _has_alpha(probes, is_grey):
            continue
        layout = f"{shape[1]} × {shape[0]} {name} with {count} channels ({_CHANNELS[count]})"
        if (band or 0) > count or not (is_grey or band):
            advice = f"choose --band 1 to {count}, or give --raw-size and --raw-type"
            raise QuadTerraError(f"{path.name} seems to be {layout}", "one of grey", advice)
        grid = mapped_grid(path.name, lambda mapping=mapping: mapping()[(band or 1) - 1])
        grid.note(f"RAW was read as {layout}, and channel {band or 1} taken (see --band).")
        return replace(grid, is_elevation=False)
    return None


def _has_alpha(probes: np.ndarray, is_grey: bool) -> bool:
    """Two or four channels are as large as one of a wider type. Only their alpha tells."""
    shades, alpha = probes[[0, -1]].astype(np.int64)
    white = np.iinfo(probes.dtype).max
    if len(np.unique(shades)) <= 2:
        return False
    if len(probes) == 4 and is_grey:
        return bool((alpha != shades).any())
    # The high byte of signed heights round sea level is 0 or 255 too, but makes them smoother.
    signed = shades - (white + 1) * (alpha > 0)
    is_signed = abs(np.diff(signed)).sum() < abs(np.diff(shades)).sum()
    is_mask = alpha.any() and np.isin(alpha, (0, white)).all()
    return bool(is_mask and not (is_signed and np.ptp(shades[alpha == 0])))


def _disorder(planes: np.ndarray) -> tuple[bool, float]:
    """Least for the true layout: its first channels are alike, or at least smooth."""
    first, second = planes[:2, : _PROBES // planes.shape[2] + 2].reshape(2, -1)
    return not np.array_equal(first, second), _roughness(first, 1)


def _planes(
    path: Path, dtype: np.dtype, shape: tuple[int, int], count: int, is_planar: bool
) -> np.ndarray:
    """(channels, rows, columns)."""
    codes = np.memmap(path, dtype, "r")
    return (
        codes.reshape(count, *shape)
        if is_planar
        else np.moveaxis(codes.reshape(*shape, count), 2, 0)
    )


def _shape(size: int, itemsize: int, given: tuple[int, int] | None) -> tuple[int, int] | None:
    columns, rows = given or (math.isqrt(size // itemsize),) * 2
    return (rows, columns) if size and rows * columns * itemsize == size else None


def _with_sign(codes: np.ndarray) -> np.dtype:
    """Read as unsigned, ground on both sides of sea level has only very dark and light codes."""
    if codes.dtype.char != "H":
        return codes.dtype
    probes = np.unique(codes[:: len(codes) // _PROBES + 1])
    land, between, sea = np.histogram(probes, [0, 9000, 54_000, 1 << 16])[0]
    is_signed = min(land, sea) > 8 and between <= 1 and probes[0] < 50 and probes[-1] > 65_485
    return np.dtype(codes.dtype.str.replace("u", "i")) if is_signed else codes.dtype


def _check_square(path: Path, codes: np.ndarray) -> None:
    """2048 × 512 samples are as many as 1024 × 1024, but their rows do not line up that way."""
    side = math.isqrt(len(codes))
    widths = [w for w in range(max(side // 4, 16), 4 * side + 1) if len(codes) % w == 0]
    if side < 64 or not widths:
        return
    width = min(widths, key=lambda width: _roughness(codes, width))
    # In the true layout a step north is about as large as a step east.
    if _roughness(codes, side) > 1.7 * _roughness(codes, width) and (
        0.5 < _roughness(codes, width) / (_roughness(codes, 1) or math.inf) < 2
    ):
        raise QuadTerraError(
            f"{path.name} does not look square",
            advice=f"give its size, which may be --raw-size {width} {len(codes) // width}",
        )


def _roughness(codes: np.ndarray, apart: int) -> float:
    """The mean difference between samples so far apart, as a part of their mean deviation."""
    if len(codes) <= apart:
        return 0.0
    places = np.linspace(0, len(codes) - apart - 1, _PROBES).astype(np.int64)
    with np.errstate(invalid="ignore"):
        pairs = np.array([codes[places], codes[places + apart]], np.float64)
    # Bytes that are not floats give absurd ones. NaN and the lowest float stand for nodata.
    sizes = np.abs(pairs)
    if (((sizes > 1e10) & (sizes < 1e38)) | ((sizes < 1e-30) & (sizes > 0))).mean() > 0.01:
        return math.inf
    one, other = pairs[:, (sizes < 1e10).all(axis=0)]
    if not len(one) or one.min() == one.max():
        return 0.0
    return float(np.abs(one - other).mean() / np.abs(one - one.mean()).mean())
