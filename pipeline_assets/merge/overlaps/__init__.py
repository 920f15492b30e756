"""A file beside the others that may have its records."""
