- name: a turbine that stands still loses what its neighbour makes
  given:
    fct_turbine_daily:
      - {turbine_id: T1, farm_id: DK-01, reading_date: 2024-02-01, rated_power_kw: 2000, interval_seconds: 600}
      - {turbine_id: T2, farm_id: DK-01, reading_date: 2024-02-01, rated_power_kw: 2000, interval_seconds: 600}
    stg_scada:
      - {turbine_id: T1, reading_date: 2024-02-01, timestamp: 2024-02-01 00:00:00, power_output_kw: 0}
      - {turbine_id: T2, reading_date: 2024-02-01, timestamp: 2024-02-01 00:00:00, power_output_kw: 1000}
  expect:
    - {turbine_id: T1, judged_count: 1, lost_unlogged: 0.5, lost_scheduled: 0}
    - {turbine_id: T2, judged_count: 0, lost_unlogged: 0}
