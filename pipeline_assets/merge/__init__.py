"""Which records a later file replaces or withdraws. A short list of plain cases is applied, and all else asks."""
