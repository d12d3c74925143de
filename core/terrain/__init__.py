"""Terrain of either kind: the interface that both share, and their stored form."""
