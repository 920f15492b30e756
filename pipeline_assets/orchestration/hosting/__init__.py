"""Running Dagster for a home: its server, its storage, and runs that died."""
