"""Regions of merged quadtrees, and reading and changing their samples."""
