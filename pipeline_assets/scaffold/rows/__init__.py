"""Which of a new feed's rows count, and which are kept apart."""
