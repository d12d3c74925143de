"""Terrain with one height per sample."""
