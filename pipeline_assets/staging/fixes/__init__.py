"""Finding the rows that fixes are about, and giving them their values before they are validated."""
