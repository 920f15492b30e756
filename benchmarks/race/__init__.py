"""The race against dbt and SQLMesh."""
