"""The owner's page, as one file to open and as data for the app, and the accountant's workbook."""
