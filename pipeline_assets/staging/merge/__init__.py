"""Which records a later file replaces, repeats or withdraws."""
