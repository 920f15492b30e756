"""A SELECT becomes a table: writing it whole or by day, auditing it, and Type 2 history."""
