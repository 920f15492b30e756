"""The forms of sheet that have rules of their own, besides delimited text and JSON. Quick to import."""

GRID = "xlsx"
"""Every table of typed cells: workbooks of any kind, and Parquet."""
STATEMENT = "statement"
"""OFX, CAMT and MT940. Its balances come in pairs, around the entries of one account."""
PDF = "pdf"
"""One page of a printed table. A file's pages are one table."""
