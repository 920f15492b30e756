"""The jobs by which an analyst answers, fixes and merges names."""
