"""What people decided, kept as text in the home, and the questions that wait for them."""
