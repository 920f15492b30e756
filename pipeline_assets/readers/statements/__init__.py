"""Bank statements as banks send them. Each format has a module, and all read as one table."""
