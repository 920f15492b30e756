"""A business's sources in Dagster."""
