"""The tiler of voxel terrain."""
