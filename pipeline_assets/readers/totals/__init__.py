"""Telling totals, balances and notes from records."""
