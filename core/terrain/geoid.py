"""The height of sea level above the WGS 84 ellipsoid, by the Earth Gravitational Model 1996.

EGM96 is the work of NASA's Goddard Space Flight Center and the US National Imagery and Mapping
Agency, and is in the public domain. egm96.xz was made of their 15′ grid, as Debian's package
proj-data 9.1.1 has it:

    metres = np.fromfile("egm96_15.gtx", ">f4", offset=40).reshape(721, 1440).astype(float)
    steps = np.diff(np.diff(np.rint(metres * 100), axis=0, prepend=0), axis=1, prepend=0)
    Path("egm96.xz").write_bytes(lzma.compress(steps.astype("<i2").tobytes()))
"""

import lzma
from functools import cache
from pathlib import Path

import numpy as np

from .storage.resampling import interpolated

_SAMPLES_PER_DEGREE = 4


def geoid_height(longitude: np.ndarray, latitude: np.ndarray) -> np.ndarray:
    """Metres, at degrees."""
    column, row = (longitude + 180) % 360, latitude + 90
    return (
        interpolated(_centimetres(), column * _SAMPLES_PER_DEGREE, row * _SAMPLES_PER_DEGREE) / 100
    )


@cache
def _centimetres() -> np.ndarray:
    """(721, 1441) int16, from the south pole and from 180° W round to it again."""
    steps = np.frombuffer(lzma.decompress(Path(__file__).with_name("egm96.xz").read_bytes()), "<i2")
    table = steps.reshape(721, 1440).cumsum(0, dtype=np.int16).cumsum(1, dtype=np.int16)
    return np.hstack([table, table[:, :1]])
