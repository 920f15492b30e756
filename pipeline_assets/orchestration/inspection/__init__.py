"""Reading a home and its published warehouses, for what Dagster shows. Nothing here publishes."""
