"""Metrics, each defined once in `metrics.yml`, as SQL."""
