"""Images that lie on a terrain: their colours, and where their pixels are."""

from pathlib import Path

import numpy as np

from ...support.errors import QuadTerraError
from ...terrain.base import Terrain
from ...terrain.georeference import Georeference
from ...tree import Rect
from .alignment import UNPLACED, Alignment, samples_within
from .datasets import Dataset
from .images import is_nodata
from .raster import shades_of
from .sidecars import crs_beside, meaning_beside, transform_beside


class Picture:
    """Pixels are counted as in the file, from its first row."""

    def __init__(self, path: Path, terrain: Terrain, frame: Rect | None = None) -> None:
        """Without coordinates on both sides it is stretched over `frame`.

        That defaults to the terrain as it was before any crop or horizon.
        """
        self.file = file = Dataset(path)
        self.nodata = meaning_beside(path, 0, file.meanings[0]).nodata
        rows, columns = file.shape
        self.rect = whole = Rect(0, 0, columns, rows)
        """The pixels that are on or near the terrain."""
        place = terrain.georeference and transform_beside(path, file.georeference)
        if not (place and terrain.georeference):
            frame = frame or Rect(*terrain.defaults.get("frame", terrain.bounds))
            self.alignment = Alignment(UNPLACED, _stretched(whole, frame))
            return
        self.alignment = Alignment(
            terrain.georeference, place._replace(crs=crs_beside(path, file.crs))
        )
        """From the terrain's samples to pixels."""
        under = samples_within(*self.alignment.hull(terrain.bounds))
        if under.grown(1).overlap(whole).is_empty:
            raise QuadTerraError(
                f"{path.name} lies outside the terrain", advice="check the coordinates of both"
            )
        self.rect = under.grown(max(under.shape) // 16 + 4).overlap(whole)

    def colors(self, rect: Rect) -> np.ndarray:
        """(rows, columns, 4) uint8, with alpha 0 for nodata."""
        file = self.file
        bands = [0, 1, 2] if len(file.roles) - ("alpha" in file.roles) >= 3 else [0]
        if {"red", "green", "blue"} <= set(file.roles):
            bands = [file.roles.index(role) for role in ("red", "green", "blue")]
        alpha = [file.roles.index("alpha")] if "alpha" in file.roles else []
        codes, hidden = file.read(rect, bands + alpha)
        if file.colors is not None:
            colors = file.colors.take(codes[0], axis=0, mode="clip")
        else:
            colors = np.full((*rect.shape, 4), 255, np.uint8)
            shades = self._shades(codes)
            for channel in range(3):
                colors[..., channel] = shades[channel % len(bands)]
            if alpha:
                colors[..., 3] = shades[-1]
        if self.nodata is not None:
            colors[is_nodata(codes[: len(bands)], self.nodata)] = 0
        if codes.dtype.kind == "f":
            colors[np.isnan(codes[0])] = 0
        if hidden is not None:
            colors[hidden] = 0
        return colors

    def bands(self, rect: Rect) -> np.ndarray:
        """(bands, rows, columns) uint8, in the file's order. Alpha is a band like the others."""
        if self.file.colors is not None:
            return np.moveaxis(self.colors(rect), 2, 0)
        codes, hidden = self.file.read(rect, range(len(self.file.roles)))
        self.file.close()
        if self.nodata is not None:
            codes[:, is_nodata(codes, self.nodata)] = 0
        return self._shades(codes if hidden is None else codes * ~hidden).astype(np.uint8)

    def _shades(self, codes: np.ndarray) -> np.ndarray:
        _, white = shades_of(codes.dtype, self.file.bits)
        if white == 255:
            return codes
        shades = np.nan_to_num(np.clip(codes.astype(np.float32), 0, white)) * (255 / white)
        return np.rint(shades).astype(np.uint8)


def _stretched(image: Rect, frame: Rect) -> Georeference:
    """A pixel for each sample if there are as many; else the edges lie on the outer samples."""
    if image.shape == frame.shape:
        return Georeference("", (1, 0, frame.x0, 0, -1, frame.y1 - 1))
    north, east = (max(n - 1, 1) / count for n, count in zip(frame.shape, image.shape, strict=True))
    return Georeference("", (east, 0, frame.x0, 0, -north, frame.y1 - 1)).moved(0.5, 0.5)
