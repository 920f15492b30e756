"""What a model's SQL says: its inputs, which days of them a day needs, and where each column comes from.

`inputs` needs the syntax tree alone. `binder` resolves every name in it, and gives the `relations` that
`day_safety`, `lineage` and the trace all work from.
"""
