"""What people ask of a warehouse: status, metrics, traces, profiles, exports and reports."""
