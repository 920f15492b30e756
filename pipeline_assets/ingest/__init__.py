"""A file becomes `raw_`: finding it, matching its header, and storing its records as text."""
