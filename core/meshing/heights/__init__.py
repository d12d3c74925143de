"""Meshes of heights under a true error bound."""
