"""What a file's header says of its columns: which they are, their units, and those that the feed doesn't know."""
