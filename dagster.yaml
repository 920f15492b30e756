# Read by `dagster dev` when DAGSTER_HOME is not set.
telemetry:
  enabled: false
nux:
  enabled: false
run_monitoring:
  enabled: true
