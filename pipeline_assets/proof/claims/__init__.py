"""Each kind of claim, held against a file's lines."""
