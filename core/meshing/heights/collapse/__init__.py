"""The compact height mesher."""
