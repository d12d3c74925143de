"""Terrain with a column of voxels per cell."""
