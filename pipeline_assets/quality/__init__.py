"""Checks on a feed as a whole: row reconciliation, anomalies, freshness and the spot check."""
