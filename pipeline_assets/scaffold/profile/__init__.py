"""Meeting an unknown file: what is in each column, and the traps. It knows no column name in advance."""
