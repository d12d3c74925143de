"""Meshes of voxels, and their coarser levels."""
