"""glTF, as one file or as 3D Tiles."""
