"""Messy exports in, a DuckDB warehouse out, with every row accounted for."""

__version__ = "0.2.0"
