"""The table that a PDF prints, read by the position of its words."""
