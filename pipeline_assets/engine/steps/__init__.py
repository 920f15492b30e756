"""One kind of step for each kind of asset."""
