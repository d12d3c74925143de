"""Tiles as objects in the scene, kept in step with the terrain and the view."""
