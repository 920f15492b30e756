"""What runs changed: their records, the rows that differ, and the figures that moved."""
