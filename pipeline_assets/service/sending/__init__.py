"""Files as the people who send them know them: where each belongs, how it fared, and its lines."""
