"""Where a figure came from: the source lines that rows of any table are made of.

A trace works back one hop at a time. `rewrite` changes a model's SELECT so that each row also carries `pointers`:
to the rows that it was joined from, to its group, and to its window frames. `follow` runs that SELECT for the rows
in hand only, and goes on from the pointers that they carry, until it reaches staged records. Nothing is stored.
"""
