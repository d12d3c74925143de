"""Voxel files in, voxel terrain out."""

from collections.abc import Sequence
from pathlib import Path

from ...settings import ReadSettings
from ...steps import Steps
from ...terrain.base import Terrain

SUFFIXES = (".vox", ".qb", ".grd", ".mca", ".schem")


def takes(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read(paths: Sequence[Path], settings: ReadSettings) -> Steps[Terrain]:
    raise NotImplementedError
