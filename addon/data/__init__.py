"""What the .blend keeps, and how arrays cross into and out of it."""
