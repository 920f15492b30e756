"""The DuckDB warehouse: a ledger of files, staging, checks and publishing."""
