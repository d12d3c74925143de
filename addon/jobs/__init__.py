"""The part of the add-on that needs no bpy, and so can run in a worker process."""
