"""The questions about how one file is to be read."""
