"""The positions, normals, texture coordinates and normal maps of a block's tiles."""

from dataclasses import replace

import numpy as np

from ...meshing.heights.normals import frames
from ...meshing.heights.patch import GridMesh
from ...meshing.heights.skirts import Rim, snapped
from ...meshing.heights.textures import normal_map, texture_coordinates
from ...meshing.mesh import Mesh
from ...support.images import encode_image
from ...terrain.storage.resampling import interpolated
from ..content import Images, Texture
from .blocks import TileBlock
from .samples import TileSamples


def texture_of(pixels: np.ndarray, suffix: str) -> Texture:
    """From pixels with row 0 to the south."""
    return Texture(encode_image(pixels[::-1], suffix), suffix)


class ShadedBlock:
    """Normals come from the source at the tiles' own level, so neighbours share them."""

    def __init__(self, block: TileBlock, grid: GridMesh) -> None:
        self.block, self.grid = block, grid
        samples, at = block.lattice, (grid.rows, grid.columns)
        xs, ys = samples.xs[1:-1], samples.ys[1:-1]
        if own := block.own:
            x, y = self._among(own, 1)
            east, north = (interpolated(s, x, y).astype(np.float32) for s in own.slopes)
        else:
            east, north = (slope[at] for slope in samples.slopes)
        self._flat_normals, tangents = normals, tangents = frames(east, north)
        positions = np.stack([xs.take(grid.columns), ys.take(grid.rows), grid.z])
        up = np.broadcast_to([[0], [0], [1]], positions.shape)
        if samples.globe and len(grid.z):
            placed = samples.globe.place(xs, ys, at, grid.z, (east, north))
            positions, normals, tangents, up = placed
            positions = snapped(positions, samples.globe.step)
        self.positions, self.up, self._normals = map(_rows_of, (positions, up, normals))
        self._tangents = _rows_of(np.vstack([tangents, np.ones(len(grid.z), np.float32)]))
        self._maps: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def tile(
        self,
        used: np.ndarray,
        triangles: np.ndarray,
        row: int,
        column: int,
        texels: TileSamples | None,
    ) -> tuple[Mesh, Images]:
        """The mesh on the `used` vertices, with a normal map of a texel for each of `texels`."""
        mesh = Mesh(self.positions.take(used, 0), triangles, 0.0, self._normals.take(used, 0))
        if (materials := self.block.materials) is not None:
            at = self.grid.rows.take(used), self.grid.columns.take(used)
            mesh = replace(mesh, vertex_materials=materials[1:, 1:][at])
        if texels is None:
            return mesh, {}
        size = texels.size // self.block.tile_count
        if size not in self._maps:
            x, y = self._among(texels, size)
            whole = normal_map(x, y, self.grid.triangles, self._flat_normals, texels.slopes)
            self._maps[size] = x, y, whole
        x, y, whole = self._maps[size]
        pixels = whole[row * size :, column * size :][: size + 1, : size + 1]
        u = (x.take(used) - column * size) / (pixels.shape[1] - 1)
        v = (y.take(used) - row * size) / (pixels.shape[0] - 1)
        uvs, tangents = texture_coordinates(u, v, pixels.shape), self._tangents.take(used, 0)
        return replace(mesh, uvs=uvs, tangents=tangents), {"normal": texture_of(pixels, "png")}

    def rim(self, used: np.ndarray, edges: np.ndarray) -> Rim:
        """Of the tile on the `used` vertices, from (k, 2) of the block's."""
        own, globe = np.searchsorted(used, edges).astype(np.int32), self.block.lattice.globe
        return Rim(own, self.positions[edges], self.up[edges], globe.step if globe else 0.0)

    def _among(self, coarse: TileSamples, every: int) -> tuple[np.ndarray, np.ndarray]:
        """The vertices' columns and rows in other samples, spread evenly between every few."""

        def along(own: np.ndarray, other: np.ndarray, vertices: np.ndarray) -> np.ndarray:
            marks = np.append(np.arange(0, len(other) - 3, every, dtype=np.intp), len(other) - 3)
            return np.interp(own[1:-1], other[1:].take(marks), marks).take(vertices)

        lattice, grid = self.block.lattice, self.grid
        x = along(lattice.columns, coarse.columns, grid.columns)
        return x, along(lattice.rows, coarse.rows, grid.rows)


def _rows_of(vectors: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(vectors.T, np.float32)
