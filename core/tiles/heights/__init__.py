"""The tiler of height terrain."""
