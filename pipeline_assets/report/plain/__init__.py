"""The report of a business that has no `report.py`."""
