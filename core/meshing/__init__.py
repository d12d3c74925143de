"""Arrays in, meshes out."""
