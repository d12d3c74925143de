"""Seeded landscapes, for new terrain and for the horizon of a site."""
