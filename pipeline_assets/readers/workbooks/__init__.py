"""Workbooks. Calamine reads the values of every kind; a module for each kind adds formats and formulas."""
