"""Our exports, read back."""
