"""Given/expect tests of a business's tables, from `tests/<table>.yml`."""
