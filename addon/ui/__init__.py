"""The sidebar, the menus and the toolbar."""
