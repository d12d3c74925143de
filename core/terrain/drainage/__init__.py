"""Where water runs and where it stands, on arrays of heights."""
