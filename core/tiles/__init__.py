"""From a terrain to a tree of tiles."""
