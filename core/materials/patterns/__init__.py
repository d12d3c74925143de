"""The images of the natural materials, drawn from seeded noise."""
