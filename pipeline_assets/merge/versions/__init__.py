"""A file beside its earlier version."""
