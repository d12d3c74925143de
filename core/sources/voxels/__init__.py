"""Voxel files. See docs/voxel-files.md."""

SUFFIXES = (
    ".vox",
    ".qb",
    ".grd",
    ".npy",
    ".schem",
    ".schematic",
    ".litematic",
    ".nbt",
    ".mca",
    ".mcr",
)
