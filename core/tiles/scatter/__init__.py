"""Where a scatter's instances go, and how they stand on each tile. See docs/architecture.md."""
