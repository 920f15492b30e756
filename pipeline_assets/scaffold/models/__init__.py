"""The tables, metrics and checks that a new feed starts with."""
