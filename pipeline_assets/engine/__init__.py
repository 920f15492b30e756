"""A business as a graph of steps: which are stale, and building them. Knows nothing of Dagster."""
