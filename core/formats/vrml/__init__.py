"""QuadLOD and X3D."""
