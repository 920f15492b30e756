"""The statistics behind the wind tables, on arrays of readings."""
