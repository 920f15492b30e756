"""How a file from elsewhere becomes a file in `materials/`."""
