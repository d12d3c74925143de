"""Terrain written back as a heightmap or a voxel file."""
