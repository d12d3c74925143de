"""Weathering an array of heights. docs/erosion.md tells the method."""
