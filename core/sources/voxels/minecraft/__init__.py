"""Minecraft worlds and schematics."""
