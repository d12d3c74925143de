"""Triangle meshes as heights or voxels."""
