"""`raw_` becomes `stg_`, `err_` and `old_`: casting, validation, and merging the versions of files."""
