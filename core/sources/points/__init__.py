"""Lidar and other scattered points, gridded into a raster. See docs/lidar.md."""
