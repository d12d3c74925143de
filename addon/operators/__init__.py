"""Every button. An operator reads its settings, calls one function and reports."""
