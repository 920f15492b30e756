"""From a cell's text to a number, a date or a choice."""
