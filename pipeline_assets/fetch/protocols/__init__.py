"""One module for each kind of source. Each is imported only when a source of its kind is fetched."""
