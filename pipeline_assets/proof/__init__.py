"""Holding each file against what it says of itself: its totals, its balances, and totals from paper."""
