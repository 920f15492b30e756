"""Keeping personal data out of what is stored."""
