"""The warehouse on disk: connections, locks, the schema, and the only code that names the state tables."""
