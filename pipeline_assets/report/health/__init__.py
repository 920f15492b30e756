"""What every page says of its own figures: what they lack, how far they are proved, and which have moved."""
